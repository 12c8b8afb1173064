"""Exact nearest neighbours among one scope's vectors."""

from array import array
from typing import Any

import numpy as np
import simsimd
from numpy.typing import NDArray

from nightfold.storage.features import other_width

Floats = NDArray[np.float32]

# From here on the vectors outgrow the processor's cache, and reading a quarter of the bytes pays.
SCREEN_FROM = 8192
_FLOAT_ERROR = 1e-5


class VectorIndex:
    """A row for each chunk, and the number of the document that it belongs to."""

    def __init__(self, width: int) -> None:
        self._rows: Floats = np.empty((0, width), np.float32)
        self._owners = array("i")
        self._screen = _Screen(width)

    def __len__(self) -> int:
        return len(self._owners)

    def add(self, document: int, chunks: Floats) -> None:
        self._check(chunks)
        self._rows = _appended(self._rows, len(self), chunks)
        self._owners.extend([document] * len(chunks))

    def cosines(self, query: Floats, allowed: NDArray[np.bool_], limit: int) -> Floats:
        """Each document's nearest chunk: exact for the best `limit` allowed ones, no higher for others, or -inf."""
        self._check(query)
        rows, owners = self._rows[: len(self)], np.array(self._owners, np.intp)
        wanted = allowed[owners]
        if np.count_nonzero(wanted) >= SCREEN_FROM:
            estimates, error = self._screen.estimate(rows, query)
            estimates[~wanted] = -np.inf
            last = min(limit, len(allowed))
            floor = np.partition(_best_chunks(estimates, owners, len(allowed)), -last)[-last]
            wanted &= estimates >= floor - 2 * error
        chosen = np.flatnonzero(wanted)
        # Unlike a matrix product, vecdot starts no BLAS threads, which would fight the encoder's for the cores.
        few = len(chosen) < len(rows) // 4
        exact = np.vecdot(rows[chosen], query) if few else np.vecdot(rows, query)[chosen]
        return _best_chunks(exact, owners[chosen], len(allowed))

    def _check(self, vectors: Floats) -> None:
        if vectors.shape[-1] != self._rows.shape[1]:
            raise other_width()


class _Screen:
    """An 8-bit copy of the rows. Its error has a bound, so it rules rows out without ever losing a near one."""

    def __init__(self, width: int) -> None:
        self._codes: NDArray[np.int8] = np.empty((0, width), np.int8)
        self._scales: Floats = np.empty(0, np.float32)
        self._size = 0
        self._worst_residue = 0.0

    def estimate(self, rows: Floats, query: Floats) -> tuple[Floats, float]:
        """The cosine of each row, and how far any may be off."""
        for start in range(self._size, len(rows), SCREEN_FROM):
            codes, scales, residue = _quantized(rows[start : start + SCREEN_FROM])
            self._codes, self._scales = _appended(self._codes, start, codes), _appended(self._scales, start, scales)
            self._size, self._worst_residue = start + len(codes), max(self._worst_residue, residue)
        codes, scales, residue = _quantized(query[None])
        products = np.asarray(simsimd.dot(self._codes[: self._size], codes[0]), np.float32)
        # By Cauchy-Schwarz, for unit vectors.
        error = self._worst_residue + residue * (1 + self._worst_residue) + _FLOAT_ERROR
        return products * self._scales[: self._size] * scales[0], error


def _quantized(rows: Floats) -> tuple[NDArray[np.int8], Floats, float]:
    scales = np.maximum(np.abs(rows).max(axis=1, keepdims=True), _FLOAT_ERROR) / 127
    codes = np.rint(rows / scales)
    return codes.astype(np.int8), scales[:, 0], float(np.linalg.norm(rows - codes * scales, axis=1).max())


def _best_chunks(cosines: Floats, owners: NDArray[np.intp], documents: int) -> Floats:
    best = np.full(documents, -np.inf, np.float32)
    np.maximum.at(best, owners, cosines)
    return best


def _appended(buffer: NDArray[Any], used: int, rows: NDArray[Any]) -> NDArray[Any]:
    if (needed := used + len(rows)) > len(buffer):
        larger = np.empty((needed + needed // 2, *buffer.shape[1:]), buffer.dtype)
        larger[:used] = buffer[:used]
        buffer = larger
    buffer[used:needed] = rows
    return buffer
