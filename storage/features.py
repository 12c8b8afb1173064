"""What a row is searched by: its terms and its vectors."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json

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


def load_many(
    rows: Sequence[int], contents: Sequence[bytes]
) -> tuple[list[str], list[tuple[Space, list[int], NDArray[np.float32]]]]:
    """Each row's terms, joined by spaces. And for each space, the row of each chunk and a matrix of them all."""
    lines = [content[: content.index(b"\n")] for content in contents]
    heads = from_json(b"[" + b",".join(lines) + b"]")
    found: defaultdict[tuple[str, int], tuple[list[int], list[bytes]]] = defaultdict(lambda: ([], []))
    for row, content, line, (_, shapes) in zip(rows, contents, lines, heads, strict=True):
        start = len(line) + 1
        for space, (chunks, width) in shapes.items():
            owners, pieces = found[space, width]
            owners += [row] * chunks
            pieces.append(content[start : (start := start + chunks * width * _FLOAT.itemsize)])
    return [terms for terms, _ in heads], [
        (Space(space), owners, np.frombuffer(b"".join(pieces), _FLOAT).reshape(-1, width))
        for (space, width), (owners, pieces) in found.items()
    ]


def other_width() -> IncompatibleError:
    return IncompatibleError(
        "The stored vectors have another width than this model's. "
        "Set the model that made them, or run `nightfold reindex`."
    )
