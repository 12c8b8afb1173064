"""Fine-tuned copies of some of the checkpoint's layers. They ship as rounded differences to its own."""

from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nightfold.language.encoders.base import Vectors
from nightfold.language.encoders.cache import cached_folder, sampled_digest
from nightfold.language.encoders.checkpoint import Task, read_checkpoint
from nightfold.language.encoders.compiled import FORMAT, GRAPH, open_session
from nightfold.language.encoders.trunk import Trunk

SCALE = ":scale"


class Passage(NamedTuple):
    """The trunk's states of some tokens, and the part that each plays, as a row of the `segments` tensor."""

    states: Vectors
    segments: Sequence[int]


@cache
def tuned_layers(trunk: Trunk, weights: Path, layers: range) -> "TunedLayers":
    """One session for each process."""
    return TunedLayers(trunk, weights, layers)


class TunedLayers:
    def __init__(self, trunk: Trunk, weights: Path, layers: range) -> None:
        self._trunk, self._weights, self._layers = trunk, weights, layers
        self._segments = self._tensor("segments")
        variant = f"v{FORMAT} {layers} {sampled_digest([weights])}"
        self._folder = cached_folder(trunk.folder.parent, weights.stem, variant, self._compile)

    def scores(self, inputs: Sequence[tuple[Passage, Passage]]) -> list[Vectors]:
        """For each text with its context, a row for each token of the context and then of the text."""
        if not inputs:
            return []
        session, segments = self._session, self._segments

        def run(pair: tuple[Passage, Passage]) -> Vectors:
            states, context = ((part.states + segments[list(part.segments)])[None] for part in pair)
            scores: Vectors = session.run(None, {"states": states, "context": context})[0][0]
            return scores

        return self._trunk.run_all(run, inputs, lambda pair: len(pair[0].states), bulk=True)

    @cached_property
    def _session(self) -> Any:
        return open_session(self._folder / GRAPH)

    def _tensor(self, name: str) -> Vectors:
        with np.load(self._weights) as file:
            return np.asarray(file[name] * file.get(name + SCALE, 1), np.float32)

    def _compile(self, folder: Path) -> None:
        from nightfold.language.encoders.graph import write_tuned
        from nightfold.language.encoders.weights import TunedWeights

        with np.load(self._weights) as file:
            differences = {name: self._tensor(name) for name in file.files if not name.endswith(SCALE)}
        checkpoint = read_checkpoint(self._trunk.source, Task.EMBED)
        write_tuned(checkpoint, TunedWeights(checkpoint, differences), folder / GRAPH, self._layers)
