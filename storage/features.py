"""What a row is searched by: its terms and its vectors."""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nightfold.schemas.errors import IncompatibleError
from nightfold.storage.store import Space

BM25_K1, BM25_B = 1.2, 0.75
SPACES: tuple[Space, ...] = (Space.TEXT, Space.IMAGE)
_FLOAT = np.dtype("<f4")


class Features(NamedTuple):
    terms: Sequence[str]
    vectors: Mapping[Space, NDArray[np.float32]]

    def dump(self) -> bytes:
        """A line of JSON, then little-endian floats. Stores and backups hold this: it may not change."""
        matrices = {space: np.atleast_2d(rows).astype(_FLOAT) for space, rows in self.vectors.items() if len(rows)}
        shapes = {space: matrix.shape for space, matrix in matrices.items()}
        head = json.dumps([" ".join(self.terms), shapes], ensure_ascii=False)
        return b"".join([head.encode(), b"\n", *(matrix.tobytes() for matrix in matrices.values())])

    @classmethod
    def load(cls, content: bytes) -> "Features":
        offset = content.index(b"\n") + 1
        terms, shapes = json.loads(content[:offset].decode())
        vectors = {}
        for space, shape in shapes.items():
            vectors[space] = np.ndarray(shape, _FLOAT, content, offset)
            offset += vectors[space].nbytes
        return cls(terms.split(), vectors)


def other_width() -> IncompatibleError:
    return IncompatibleError(
        "The stored vectors have another width than this model's. "
        "Set the model that made them, or run `nightfold reindex`."
    )
