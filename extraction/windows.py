"""Cuts a turn into the windows that the reader sees, each with what it needs to know of the text before it.

They are the encoder's own chunks, so that one pass through the trunk serves both.
"""

import re
from collections.abc import Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np

from nightfold.extraction.labels import Segment
from nightfold.language.cues import Cue, count_cues, names_allergy
from nightfold.language.encoders.base import Vectors
from nightfold.language.encoders.chunking import SENTENCE_END, Chunk, Chunker
from nightfold.language.encoders.encoder import well_formed
from nightfold.language.encoders.trunk import Ids, Trunk
from nightfold.language.encoders.tuned import Passage

# Of a very long turn, its beginning and its end: that is where people speak for themselves around what they paste.
_USER_WINDOWS, _ASSISTANT_WINDOWS = (40, 8), (2, 1)
_WINDOWS_OF_A_PASTE, _MOST_ASIDES, _MOST_LINES = 4, 8, 10_000
_SHORT_LINE = re.compile(r"^.{1,300}$", re.MULTILINE)
_TOKENS_OF_TURN_BEFORE, _TOKENS_OF_OPENING, _TOKENS_OF_WINDOW_BEFORE = 64, 40, 40
NO_PLACE = (0, 0)

Place = tuple[int, int]


class Window(NamedTuple):
    ids: Ids
    places: list[Place]
    """Of each token in its turn."""


class Excerpt(NamedTuple):
    window: Window
    tokens: slice
    segment: Segment


class View(NamedTuple):
    """One run of the reader."""

    window: Window
    segment: Segment
    context: list[Excerpt]

    def passages(self, states: Mapping[Ids, Vectors]) -> tuple[Passage, Passage]:
        own = states[self.window.ids]
        # The context is never empty: attention needs a key.
        rows, segments = [np.zeros_like(own[:1])], [Segment.NOTHING]
        for window, tokens, segment in self.context:
            rows.append(states[window.ids][1:-1][tokens])
            segments += [segment] * len(rows[-1])
        return Passage(own, [self.segment] * len(own)), Passage(np.concatenate(rows), segments)

    def places(self, length_before: int) -> list[Place]:
        """For each row of its scores. A place in the turn before is negative, counted from that one's end."""
        places = [NO_PLACE]
        for window, tokens, segment in self.context:
            shift = -length_before - 1 if segment is Segment.TURN_BEFORE else 0
            places += [(start + shift, end + shift) for start, end in window.places[tokens]]
        return [*places, NO_PLACE, *self.window.places, NO_PLACE]


def windows_of(trunk: Trunk, text: str, by_assistant: bool) -> list[Window]:
    first, last = _ASSISTANT_WINDOWS if by_assistant else _USER_WINDOWS
    chunks = Chunker(trunk.room, lambda part: trunk.count(well_formed(part))).split(text, first, last)
    if len(chunks) > first and not by_assistant:
        start, said = chunks[first - 1]
        chunks[first:first] = _asides(text, start + len(said), chunks[first][0])
    if len(chunks) >= _WINDOWS_OF_A_PASTE and not by_assistant:
        chunks[-1:] = _closing_words_apart(*chunks[-1])
    located = ([(token, at + start, at + end) for token, start, end in trunk.located(chunk)] for at, chunk in chunks)
    return [Window(tuple(t[0] for t in tokens), [t[1:] for t in tokens]) for tokens in located if tokens]


def views_of(windows: list[Window], by_assistant: bool, before: Window | None) -> list[View]:
    """`before` is the last window of the turn before."""
    views = []
    for place, window in enumerate(windows):
        if place == 0:
            context = [Excerpt(before, slice(-_TOKENS_OF_TURN_BEFORE, None), Segment.TURN_BEFORE)] if before else []
        else:
            context = [
                Excerpt(windows[0], slice(_TOKENS_OF_OPENING), Segment.OPENING),
                Excerpt(windows[place - 1], slice(-_TOKENS_OF_WINDOW_BEFORE, None), Segment.WINDOW_BEFORE),
            ]
        views.append(View(window, Segment.ASSISTANT if by_assistant else Segment.USER, context))
    return views


def _closing_words_apart(start: int, chunk: str) -> list[Chunk]:
    """Its last line, or else its last sentence. In one window with a paste, they are taken for more of the paste."""
    cut = chunk.rfind("\n") + 1 or max((end.end() for end in SENTENCE_END.finditer(chunk[:-1])), default=0)
    return [(start, chunk[:cut]), (start + cut, chunk[cut:])]


def _asides(text: str, start: int, end: int) -> list[Chunk]:
    """Of the middle that is otherwise left unread, the first few short lines in which someone speaks of themselves."""
    lines = ((line.start(), line[0]) for line in islice(_SHORT_LINE.finditer(text, start, end), _MOST_LINES))
    own = (line for line in lines if count_cues(Cue.FIRST_PERSON, line[1], None) or names_allergy(line[1]))
    return list(islice(own, _MOST_ASIDES))
