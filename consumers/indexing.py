"""Gives rows their terms and vectors."""

from collections.abc import Mapping, Sequence

import numpy as np

from nightfold.language.analyzer import analyze
from nightfold.language.encoders.base import Encoder, Vectors
from nightfold.schemas.events import Role
from nightfold.schemas.memories import Kind
from nightfold.schemas.stored import WORKING, StoredMemory
from nightfold.storage.store import Record, Space

# Keywords cover every word of a turn. Vectors cost far more, and are spent on what people said.
_MOST_CHUNKS_SAID = 64
_MOST_CHUNKS_OTHER = 2


class CachingEncoder:
    """Encodes no text twice. It lives for one batch, in which a turn and its fact often have the same words."""

    def __init__(self, encoder: Encoder) -> None:
        self.name, self._encoder = encoder.name, encoder
        self._known: dict[str, Vectors] = {}
        self._chunks: dict[str, list[str]] = {}

    def passages(self, texts: Sequence[str]) -> Vectors:
        if new := [text for text in dict.fromkeys(texts) if text not in self._known]:
            self._known.update(zip(new, self._encoder.passages(new), strict=True))
        return np.stack([self._known[text] for text in texts]) if texts else np.empty((0, 0), np.float32)

    def query(self, text: str) -> Vectors:
        return self._encoder.query(text)

    def chunks(self, text: str) -> list[str]:
        if text not in self._chunks:
            self._chunks[text] = self._encoder.chunks(text)
        return self._chunks[text]

    def calibrated(self, cosines: Vectors, *, query: bool = False) -> Vectors:
        return self._encoder.calibrated(cosines, query=query)

    def clear(self) -> None:
        self._known, self._chunks = {}, {}


def searchable_text(row: StoredMemory) -> str:
    if row.kind == WORKING:
        return ""
    labels = [label for item in row.attachments for label in (item.caption, item.name) if label]
    return "\n".join([row.text, *labels]).strip()


def index_rows(
    rows: Sequence[StoredMemory], encoder: Encoder, image_vectors: Mapping[str, Vectors] | None = None
) -> list[Record]:
    """`image_vectors` holds, by row id, a matrix with a row for each picture."""
    chunks = [chunks_of(row, encoder) for row in rows]
    flat = [chunk for pieces in chunks for chunk in pieces]
    encoded = encoder.passages(flat) if flat else np.empty((0, 0), np.float32)
    records, start = [], 0
    for row, pieces in zip(rows, chunks, strict=True):
        vectors: dict[Space, Vectors] = {Space.TEXT: encoded[start : start + len(pieces)]} if pieces else {}
        start += len(pieces)
        if image_vectors and row.id in image_vectors:
            vectors[Space.IMAGE] = image_vectors[row.id]
        records.append(Record(row, analyze(searchable_text(row)), vectors))
    return records


def chunks_of(row: StoredMemory, encoder: Encoder) -> list[str]:
    most = _MOST_CHUNKS_SAID if row.kind == Kind.FACT or row.role == Role.USER else _MOST_CHUNKS_OTHER
    return encoder.chunks(text)[:most] if (text := searchable_text(row)) else []
