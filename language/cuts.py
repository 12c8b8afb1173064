"""Cuts words from a text, and compares texts that have such gaps."""

import re
from collections.abc import Iterable, Sequence

Span = tuple[int, int]
WITHHELD = "[withheld]"
"""Stands for what a policy does not keep."""
FORGOTTEN = "[forgotten]"
"""Stands for the words of a forgotten fact."""
_CUT = re.compile(r"\[(?:redacted|private|forgotten|withheld)\]", re.IGNORECASE)


def joined(spans: Iterable[Span]) -> list[Span]:
    """The spans in order, with those that touch or are a space apart made one."""
    found: list[Span] = []
    for start, end in sorted(spans):
        if found and start <= found[-1][1] + 1:
            start, last = found.pop()
            end = max(end, last)
        found.append((start, end))
    return found


def cut(text: str, spans: Sequence[Span], mark: str) -> str:
    """The text with the mark in place of each span. The spans are in order and do not overlap."""
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    return mark.join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def moved(place: int, spans: Sequence[Span], mark: str) -> int:
    """The place of a character after `cut`."""
    return place + sum(len(mark) - (min(end, place) - start) for start, end in spans if start < place)


def same_words(stored: str, sent: str) -> bool:
    """Whether the two can be one text. Releases differ in what they cut, so either may have the marks."""
    one, two = (" ".join(text.split()) for text in (stored, sent))
    return one == two or _fits(one, two) or _fits(two, one)


def is_partly_cut(text: str) -> bool:
    """Whether the text has both a mark and words of its own."""
    rest, cuts = _CUT.subn("", text)
    return bool(cuts) and any(map(str.isalnum, rest))


def _fits(cut: str, whole: str) -> bool:
    first, *rest = (piece.strip() for piece in _CUT.split(cut))
    if not rest or not whole.startswith(first) or not whole.endswith(rest[-1]):
        return False
    place = len(first)
    for piece in rest:
        if (place := whole.find(piece, place)) < 0:
            return False
        place += len(piece)
    return True
