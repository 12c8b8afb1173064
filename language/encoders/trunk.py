"""The default checkpoint in stages, so that the reader and the judge can stand on its lower layers."""

import threading
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from cachetools import LRUCache

from nightfold.language.encoders.base import Vectors
from nightfold.language.encoders.cache import sampled_digest
from nightfold.language.encoders.checkpoint import WEIGHTS, Checkpoint, Task
from nightfold.language.encoders.compiled import GRAPH, CompiledModel, open_session
from nightfold.language.encoders.encoder import well_formed
from nightfold.language.encoders.tokens import Tokens
from nightfold.language.hub import local_folder
from nightfold.schemas.errors import SetupError
from nightfold.schemas.settings.models import DEFAULT_EMBEDDING_MODEL, ModelSettings

DEPTHS = (4, 8)
"""After how many layers the states can be had."""
KEPT_TOKENS = 16_384
"""How many tokens' states are kept (25 MB). Work that is to share a pass goes in portions well below this."""
_POOLED = -1  # In place of a depth, for a text's vector.
_GRAPHS = (GRAPH, *(f"from-{depth}.onnx" for depth in DEPTHS))
_WEIGHTS_DIGEST = "7f0f8827e136"

Ids = tuple[int, ...]


def is_default_checkpoint(model: str) -> bool:
    folder = local_folder(model)
    return sampled_digest([folder / WEIGHTS]) == _WEIGHTS_DIGEST if folder else model == DEFAULT_EMBEDDING_MODEL


def trunk_source(settings: ModelSettings) -> str:
    if settings.reader_model and not is_default_checkpoint(settings.reader_model):
        raise SetupError(
            f"NIGHTFOLD_READER_MODEL is {settings.reader_model}, which is not a folder with the weights of "
            f"{DEFAULT_EMBEDDING_MODEL}. The reader works with no others. Give such a folder, or unset it."
        )
    own_copy = not settings.embedding_url and is_default_checkpoint(settings.embedding_model)
    return settings.reader_model or (settings.embedding_model if own_copy else DEFAULT_EMBEDDING_MODEL)


class Trunk(CompiledModel):
    layout = f"split at {DEPTHS}"

    def __init__(self, source: str, settings: ModelSettings) -> None:
        super().__init__(source, Task.EMBED, settings)
        self.source = source
        self._states: LRUCache[tuple[Ids, int], Vectors] = LRUCache(KEPT_TOKENS, getsizeof=len)
        self._lock = threading.Lock()

    def ids(self, text: str) -> Ids:
        return tuple(self._tokenizer.leading_ids(well_formed(text)))

    def located(self, text: str) -> list[tuple[int, int, int]]:
        """The tokens that fit the window: each one's id, start and end."""
        return self._tokenizer.located(well_formed(text))[: self.room]

    def states(self, texts: Sequence[Ids], depth: int) -> list[Vectors]:
        """A row for each token, between those of the start and end marks. Embedding the text next will reuse them."""
        framed = [tuple(self._tokenizer.framed(list(ids))) for ids in texts]
        with self._lock:
            found = {ids: self._states[ids, depth] for ids in framed if (ids, depth) in self._states}
        new = [ids for ids in dict.fromkeys(framed) if ids not in found]
        run = partial(self._through, stage=DEPTHS.index(depth))
        found.update(zip(new, self.run_all(run, new, len, bulk=True), strict=True))
        with self._lock:
            self._states.update(((ids, depth), found[ids]) for ids in new)
        return [found[ids] for ids in framed]

    def meanings(self, texts: Sequence[Ids]) -> list[Vectors]:
        """Each text's unit vector by the default model, whichever one the store is embedded with."""
        framed = [tuple(self._tokenizer.framed(list(ids))) for ids in texts]
        pooled = self.run_all(self._pooled, framed, len, bulk=True)
        return [vector / np.linalg.norm(vector) for vector in pooled]

    def _run(self, tokens: Tokens) -> Vectors:
        ids = tuple(tokens[0])
        row = self._through(ids, len(DEPTHS))[None]
        with self._lock:
            self._states[ids, _POOLED] = row
        return row

    def _pooled(self, ids: Ids) -> Vectors:
        """A fact is mostly embedded just before the judge asks for its meaning."""
        with self._lock:
            kept = self._states.get((ids, _POOLED))
        return self._through(ids, len(DEPTHS)) if kept is None else kept[0]

    def _through(self, ids: Ids, stage: int) -> Vectors:
        """What that stage gives, from the deepest states that are kept."""
        if stage == 0:
            first: Vectors = super()._run((list(ids), [0] * len(ids)))[0]
            return first
        with self._lock:
            kept = self._states.get((ids, DEPTHS[stage - 1]))
        below = self._through(ids, stage - 1) if kept is None else kept
        rows: Vectors = self._later_stages[stage - 1].run(None, {"states": below[None]})[0][0]
        return rows

    @cached_property
    def _later_stages(self) -> list[Any]:
        return [open_session(self.folder / name) for name in _GRAPHS[1:]]

    def _write_graphs(self, checkpoint: Checkpoint, folder: Path) -> None:
        from nightfold.language.encoders.graph import write_stages

        write_stages(checkpoint, [folder / name for name in _GRAPHS], DEPTHS)
