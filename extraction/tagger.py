"""Runs the trained layers over turns, and gives each token its scores."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nightfold.extraction import labels
from nightfold.extraction.masking import without_envelopes
from nightfold.extraction.turn import Turn
from nightfold.extraction.windows import NO_PLACE, Place, View, views_of, windows_of
from nightfold.language.encoders.base import Vectors
from nightfold.language.encoders.trunk import Trunk
from nightfold.language.encoders.tuned import tuned_layers

WEIGHTS = Path(__file__).with_name("reader.npz")
# Lower layers fit the examples as well, and carry over less to what real people write.
LAYERS = range(8, 12)


class Tagged(NamedTuple):
    places: list[Place]
    scores: Vectors
    """Logits: a row for each token of the turn, with the columns of `labels`."""
    runs: list[tuple[list[Place], Vectors]]
    """For each token, all the tokens that it was read with, and their keys."""


class Tagger:
    def __init__(self, trunk: Trunk) -> None:
        self.trunk, self._layers = trunk, tuned_layers(trunk, WEIGHTS, LAYERS)

    def tag(self, turns: Sequence[Turn]) -> list[Tagged]:
        windows = cache(lambda text, by_assistant: windows_of(self.trunk, without_envelopes(text), by_assistant))
        views = []
        for turn in turns:
            before = windows(turn.before.text, turn.before.by_assistant) if turn.before else []
            own = windows(turn.text, turn.by_assistant)
            views.append(views_of(own, turn.by_assistant, before[-1] if before else None))
        every = [view for of_turn in views for view in of_turn]
        texts = [window.ids for view in every for window in (view.window, *(part.window for part in view.context))]
        states = dict(zip(texts, self.trunk.states(texts, LAYERS.start), strict=True))
        scores = iter(self._layers.scores([view.passages(states) for view in every]))
        return [
            _joined([(view, next(scores)) for view in of_turn], len(turn.before.text) if turn.before else 0)
            for turn, of_turn in zip(turns, views, strict=True)
        ]


def _joined(runs: Sequence[tuple[View, Vectors]], length_before: int) -> Tagged:
    places, rows, seen = [], [np.empty((0, labels.WIDTH), np.float32)], []
    for view, scores in runs:
        count, everywhere = len(view.window.ids), view.places(length_before)
        real = [row for row, place in enumerate(everywhere) if place != NO_PLACE]
        places += view.window.places
        rows.append(scores[-count - 1 : -1])
        seen += [([everywhere[row] for row in real], scores[real, labels.KEY])] * count
    return Tagged(places, np.concatenate(rows), seen)
