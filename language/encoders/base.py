"""What the rest of Nightfold expects of a text model."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]


class Encoder(Protocol):
    """Turns text into unit vectors. Safe to share between threads."""

    name: str
    """What a store records: encoders of equal name give comparable vectors."""

    def passages(self, texts: Sequence[str]) -> Vectors:
        """One row for each text. What lies beyond the model's window is not read: see `chunks`."""

    def query(self, text: str) -> Vectors: ...

    def chunks(self, text: str) -> list[str]:
        """Pieces that each fit the model's window, cut at sentence ends. A very long text's middle is left out."""

    def calibrated(self, cosines: Vectors, *, query: bool = False) -> Vectors:
        """Cosines between two statements, or a query and a passage, on the scale of the default model."""


class Reranker(Protocol):
    """Reads a query together with each passage. Safe to share between threads."""

    languages: frozenset[str] | None
    """The languages that it understands, or None for any."""

    def scores(self, query: str, passages: Sequence[str]) -> Vectors:
        """One logit for each passage."""

    def for_other_languages(self) -> "Reranker | None":
        """The model that takes the languages that this one does not understand. It is loaded by the first call."""


def unit(vectors: Vectors) -> Vectors:
    lengths = np.sqrt(np.square(vectors).sum(axis=-1, keepdims=True))
    return np.asarray(vectors / np.maximum(lengths, 1e-12), np.float32)
