"""Turns the scores of tokens into spans of the text."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from nightfold.extraction import labels
from nightfold.extraction.tagger import Tagged
from nightfold.extraction.windows import Place
from nightfold.language.detect import HAN
from nightfold.language.encoders.base import Vectors

# Added to each token's log-odds, so that a doubtful span is found whole, and then kept or dropped whole.
_LENIENCE = 1.3
# Neighbouring tokens repeat one opinion, so each counts for less than a boundary does.
_INSIDE_WEIGHT, _ENDS_WEIGHT = 0.4, 0.3
_SPACED_LETTER = re.compile(rf"[^\s\W{HAN}\u3040-\u30ff]")
_JOINT = re.compile(r"[-./@:'’_+]")
_CLAUSE_END = re.compile(r"[.,;:!?–—]\s|^-\s|[\n，。；！？]")
_EDGE = " \t\r\n,;:，、；：-–—*•"
_LONGEST_WORD = 100
# In tokens, and in log-odds.
_SHORTEST, _SURE, _POSSIBLE = 3, 1.0, -1.5


class Span(NamedTuple):
    tokens: slice
    place: Place
    chance: float
    means: Vectors
    """Its tokens' mean scores."""
    wholeness: float
    """From 1 down, as its first and last tokens are less sure to be a clause's."""


def chances(logits: Vectors) -> Vectors:
    found: Vectors = (1 + np.tanh(logits / 2)) / 2
    return found


def statements(tagged: Tagged, text: str) -> Iterator[Span]:
    cut = [part for tokens in _likeliest_cut(tagged.scores) for part in _parts(tagged.scores, tokens)]
    done = 0
    for tokens, following in zip_longest(cut, cut[1:]):
        # The token before the next statement joins the two.
        free = range(done, following.start - 1 if following else len(tagged.places))
        whole = _whole_clause(tagged, text, tokens, free)
        done = whole.stop
        yield span_of(tagged, whole, text)


def _parts(scores: Vectors, tokens: slice) -> Iterator[slice]:
    """Where another statement surely begins, the one before has ended. What joins the two belongs to neither."""
    start = tokens.start
    for token in range(tokens.start + _SHORTEST, tokens.stop - _SHORTEST + 1):
        # Where a subject is dropped, only the end of the statement before may show.
        follows_an_end = scores[token - 1, labels.INSIDE] < 0 and scores[token - 2, labels.LAST] > _POSSIBLE
        if (scores[token, labels.FIRST] > _SURE or follows_an_end) and token >= start + _SHORTEST:
            yield slice(start, token - int(scores[token - 1, labels.INSIDE] < _SURE))
            start = token
    yield slice(start, tokens.stop)


def _whole_clause(tagged: Tagged, text: str, tokens: slice, free: range) -> slice:
    """A span that breaks off where the reader sees no boundary goes on to the next, or to a punctuation mark."""

    def is_mark(token: int) -> bool:
        start, end = tagged.places[token]
        return bool(_CLAUSE_END.search(text[start : end + 1].ljust(end + 1 - start)))

    def is_end(token: int) -> bool:
        start, end = tagged.places[token + 1]
        if tagged.scores[token + 1, labels.INSIDE] > _SURE and not is_mark(token) and text[start:end].strip().isalnum():
            return False
        return bool(tagged.scores[token, labels.LAST] >= 0) or is_mark(token) or is_mark(token + 1)

    first, last = tokens.start, tokens.stop - 1
    while first - 1 in free and tagged.scores[first, labels.FIRST] < 0 and not is_mark(first - 1):
        first -= 1
    while last + 1 in free and not is_end(last):
        last += 1
    return slice(first, last + 1)


def span_of(tagged: Tagged, tokens: slice, text: str, column: int = labels.INSIDE) -> Span:
    scores = tagged.scores[tokens]
    place = whole_words(text, tagged.places[tokens.start][0], tagged.places[tokens.stop - 1][1])
    # The reader often sees the end a token early.
    ends = chances(scores[0, labels.FIRST]) * chances(scores[-2:, labels.LAST].max())
    return Span(tokens, place, float(chances(scores[:, column]).mean()), scores.mean(axis=0), float(ends**_ENDS_WEIGHT))


def marked(tagged: Tagged, column: int, text: str) -> Iterator[Span]:
    """The runs of tokens that have a label."""
    edges = np.flatnonzero(np.diff(tagged.scores[:, column] > -_LENIENCE, prepend=False, append=False)).tolist()
    return (span_of(tagged, slice(*run), text, column) for run in zip(edges[::2], edges[1::2], strict=True))


def mention(tagged: Tagged, span: Span) -> tuple[Place, float] | None:
    """Where the span's subject is named, and how sure that is. A place in the turn before is negative."""
    places, keys = tagged.runs[span.tokens.start]
    pointed = keys @ span.means[labels.QUERY] / labels.POINTER_WIDTH**0.5
    pointed[[start >= span.place[1] for start, _ in places]] = -np.inf
    first = last = best = int(pointed.argmax())
    if not np.isfinite(pointed[best]):
        return None
    least = min(0, pointed[best] - 1)

    def goes_on(left: int, right: int) -> bool:
        adjacent = 0 <= places[right][0] - places[left][1] <= 1 and (places[left][0] < 0) == (places[right][0] < 0)
        return adjacent and bool(min(pointed[left], pointed[right]) > least)

    while first and goes_on(first - 1, first):
        first -= 1
    while last + 1 < len(places) and goes_on(last, last + 1):
        last += 1
    return (places[first][0], places[last][1]), float(chances(pointed[best]))


def whole_words(text: str, start: int, end: int) -> Place:
    """An address or a serial number is one word, whatever its dots and dashes."""
    first, last = max(start - _LONGEST_WORD, 0), min(end + _LONGEST_WORD, len(text))
    while start < end and text[start] in _EDGE:
        start += 1
    while end > start and text[end - 1] in _EDGE:
        end -= 1
    while start > first and _splits_word(text, start):
        start -= 1
    while end < last and _splits_word(text, end):
        end += 1
    return start, end


def _splits_word(text: str, at: int) -> bool:
    def is_letter(place: int) -> bool:
        return 0 <= place < len(text) and bool(_SPACED_LETTER.match(text[place]))

    def is_in_word(place: int) -> bool:
        joint = 0 <= place < len(text) and _JOINT.match(text[place])
        return is_letter(place) or bool(joint and is_letter(place - 1) and is_letter(place + 1))

    return is_in_word(at - 1) and is_in_word(at)


def _likeliest_cut(scores: Vectors) -> list[slice]:
    """Viterbi. A token of a statement is its first or not, and its last or not, and pays for the unlikely choice."""
    first, last = (scores[:, column] for column in (labels.FIRST, labels.LAST))
    gains = _INSIDE_WEIGHT * (scores[:, labels.INSIDE] + _LENIENCE) - np.logaddexp(0, first) - np.logaddexp(0, last)
    closed: tuple[float, list[slice]] = 0.0, []
    open_score, open_at, before_open = -np.inf, 0, closed[1]
    for token, (gain, opens, closes) in enumerate(zip(gains.tolist(), first.tolist(), last.tolist(), strict=True)):
        if closed[0] + opens > open_score:
            open_score, open_at, before_open = closed[0] + opens, token, closed[1]
        open_score += gain
        if open_score + closes > closed[0]:
            closed = open_score + closes, [*before_open, slice(open_at, token + 1)]
    return closed[1]
