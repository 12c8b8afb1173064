"""The part of a long text that a query is about."""

import re
from collections.abc import Collection
from itertools import accumulate

from nightfold.language.analyzer import analyze

_SENTENCE_END = re.compile(r"(?<=[.!?]\s)|(?<=[。！？\n])")
GAP = "…"


def excerpt(text: str, terms: Collection[str], length: int) -> str:
    """The run of sentences, of about this many characters at most, that holds the most of the terms."""
    if len(text) <= length:
        return text
    step = length // 2
    pieces = [part[start : start + step] for part in _SENTENCE_END.split(text) for start in range(0, len(part), step)]
    wanted = set(terms)
    held = [wanted.intersection(analyze(piece)) for piece in pieces]
    ends = [0, *accumulate(map(len, pieces))]
    best, last = (-1, 0, 0, 0), 0
    for first in range(len(pieces)):
        while last < len(pieces) and ends[last + 1] - ends[first] <= length:
            last += 1
        if held[first] or not first:
            best = max(best, (len(set().union(*held[first:last])), -first, ends[first], ends[last]))
    *_, start, end = best
    return GAP * (start > 0) + text[start:end].strip() + GAP * (end < len(text))
