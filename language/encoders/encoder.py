"""What every encoder does alike, whatever runs its model: prefixes, width, chunks and calibration."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Protocol

import numpy as np

from nightfold.language.encoders.base import Vectors, unit
from nightfold.language.encoders.calibration import Calibration
from nightfold.language.encoders.chunking import Chunker
from nightfold.schemas.errors import SetupError
from nightfold.schemas.settings.models import DEFAULT_EMBEDDING_MODEL, ModelSettings

# Of a very long text, these get vectors. Keywords cover all of it.
FIRST_CHUNKS, LAST_CHUNKS = 56, 8
RETRIEVAL_INSTRUCTION = "Represent this sentence for searching relevant passages: "
# Query and passage prefixes of families that were trained with them, but whose files do not say so.
KNOWN_PREFIXES = {
    r"\be5-(small|base|large)(?!.*instruct)": ("query: ", "passage: "),
    r"\bnomic-embed-text": ("search_query: ", "search_document: "),
    r"\bbge-(small|base|large)-en|\bmxbai-embed-large": (RETRIEVAL_INSTRUCTION, ""),
}


class EmbeddingModel(Protocol):
    prompts: dict[str, str]
    """The prefixes that the model's files name, by purpose."""
    room: int
    """How many tokens of a text it reads."""

    def count(self, text: str) -> int: ...

    def embed(self, texts: Sequence[str]) -> Vectors:
        """A row of any length for each of one or more texts."""


class TextEncoder:
    def __init__(self, name: str, model: EmbeddingModel, settings: ModelSettings) -> None:
        self.name = name
        self._model = model
        self._settings = settings
        query, passage = _own_prefixes(name, model.prompts)
        self._query_prefix = query if settings.embedding_query_prefix is None else settings.embedding_query_prefix
        self._passage_prefix = (
            passage if settings.embedding_passage_prefix is None else settings.embedding_passage_prefix
        )
        room = model.room - model.count(self._passage_prefix)
        self._chunker = Chunker(room, lambda part: model.count(well_formed(part)))

    def passages(self, texts: Sequence[str]) -> Vectors:
        if not texts:
            return np.empty((0, self._width), np.float32)
        rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        vectors = self._embed([self._passage_prefix + text for text in rows])
        return vectors[[rows[text] for text in texts]]

    def query(self, text: str) -> Vectors:
        vector: Vectors = self._embed([self._query_prefix + text])[0]
        return vector

    def chunks(self, text: str) -> list[str]:
        return [chunk for _, chunk in self._chunker.split(text, FIRST_CHUNKS, LAST_CHUNKS)]

    def calibrated(self, cosines: Vectors, *, query: bool = False) -> Vectors:
        if self.name == DEFAULT_EMBEDDING_MODEL and not self._query_prefix:
            return cosines
        return self._calibration(cosines, query)

    @cached_property
    def _calibration(self) -> Calibration:
        return Calibration(self, self._settings.model_folder, f"{self._query_prefix} {self._settings.embedding_url}")

    @cached_property
    def _width(self) -> int:
        return len(self.query("width"))

    def _embed(self, texts: list[str]) -> Vectors:
        vectors = self._model.embed([well_formed(text) for text in texts])
        width = self._settings.embedding_dimensions
        if width and width > vectors.shape[1]:
            raise SetupError(
                f"{self._settings.embedding_model} gives {vectors.shape[1]} dimensions, not {width}. "
                "Lower NIGHTFOLD_EMBEDDING_DIMENSIONS or unset it."
            )
        return unit(vectors[:, :width])


def well_formed(text: str) -> str:
    """Half a surrogate pair, as left by cutting JSON in an emoji, would crash a tokenizer."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _own_prefixes(name: str, prompts: dict[str, str]) -> tuple[str, str]:
    query = prompts.get("query", "")
    passage = prompts.get("document") or prompts.get("passage") or prompts.get("corpus", "")
    if query or passage:
        return query, passage
    return next((pair for family, pair in KNOWN_PREFIXES.items() if re.search(family, name.lower())), ("", ""))
