"""Exact nearest neighbours among one scope's vectors."""

import numpy as np
import simsimd
from numpy.typing import NDArray

from nightfold.storage.arrays import NOWHERE, Floats, Mask, Rows, grown
from nightfold.storage.features import other_width

# From here on the vectors outgrow the processor's cache, and reading a quarter of the bytes pays.
SCREEN_FROM = 8192
# Making the screen costs about as much as this many scans, and a hook or a command makes fewer.
SCANS_BEFORE_SCREEN = 8
_QUANTIZED_AT_ONCE = 512
_FLOAT_ERROR = 1e-5


class VectorIndex:
    """Each chunk's vector, and the row that it belongs to. A row's chunks follow each other."""

    def __init__(self, width: int) -> None:
        # Unlike an array, it grows without being copied.
        self._floats, self._width = bytearray(), width
        self._owners: Rows = np.empty(0, np.intp)
        self._size = self._scans = 0
        self._screen = _Screen(width)

    def __len__(self) -> int:
        return self._size

    def add(self, owners: list[int], chunks: Floats) -> None:
        self._check(chunks)
        start, self._size = self._size, self._size + len(chunks)
        self._floats += np.ascontiguousarray(chunks, np.float32).data
        self._owners = grown(self._owners, self._size)
        self._owners[start : self._size] = owners

    def remove(self, row: int) -> None:
        self._owners[self._owners == row] = NOWHERE

    def nearest(self, query: Floats, limit: int, allowed: Mask | None = None) -> tuple[Rows, Floats]:
        """Rows with the cosine of their nearest chunk, in no order. The best `limit` are among them, and exact."""
        self._check(query)
        chunks, owners = np.frombuffer(self._floats, np.float32).reshape(-1, self._width), self._owners[: self._size]
        wanted = owners != NOWHERE
        if allowed is not None:
            wanted &= allowed[owners]
        if np.count_nonzero(wanted) >= SCREEN_FROM:
            self._scans += 1
            if self._scans > SCANS_BEFORE_SCREEN:
                wanted &= self._screen.contenders(chunks, owners, wanted, query, limit)
        chosen = np.flatnonzero(wanted)
        # Unlike a matrix product, vecdot starts no BLAS threads, which would fight the encoder's for the cores.
        few = len(chosen) < len(chunks) // 4
        return _best_chunks(
            owners[chosen], np.vecdot(chunks[chosen], query) if few else np.vecdot(chunks, query)[chosen]
        )

    def _check(self, vectors: Floats) -> None:
        if vectors.shape[-1] != self._width:
            raise other_width()


class _Screen:
    """An 8-bit copy of the chunks. Its error has a bound, so it rules chunks out without ever losing a near one."""

    def __init__(self, width: int) -> None:
        self._codes: NDArray[np.int8] = np.empty((0, width), np.int8)
        self._scales: Floats = np.empty(0, np.float32)
        self._size = 0
        self._worst_residue = 0.0

    def contenders(self, chunks: Floats, owners: Rows, wanted: Mask, query: Floats, limit: int) -> Mask:
        """The chunks that may make their row one of the best `limit`."""
        estimates, error = self._estimate(chunks, query)
        estimates[~wanted] = -np.inf
        # Any `limit` rows give a floor. The best of a sample's worth of chunks give a high one, cheaply.
        sample = 2 * limit
        while sample < len(estimates):
            above = np.flatnonzero(estimates >= np.partition(estimates, -sample)[-sample])
            if len(best := _best_chunks(owners[above], estimates[above])[1]) >= limit:
                contending: Mask = estimates >= np.partition(best, -limit)[-limit] - 2 * error
                return contending
            sample *= 8
        return wanted

    def _estimate(self, chunks: Floats, query: Floats) -> tuple[Floats, float]:
        """The cosine of each chunk, and how far any may be off."""
        self._codes, self._scales = grown(self._codes, len(chunks)), grown(self._scales, len(chunks))
        for start in range(self._size, len(chunks), _QUANTIZED_AT_ONCE):
            end = min(start + _QUANTIZED_AT_ONCE, len(chunks))
            self._codes[start:end], self._scales[start:end], residue = _quantized(chunks[start:end])
            self._size, self._worst_residue = end, max(self._worst_residue, residue)
        codes, scales, residue = _quantized(query[None])
        products = np.asarray(simsimd.dot(self._codes[: self._size], codes[0]), np.float32)
        # By Cauchy-Schwarz, for unit vectors.
        error = self._worst_residue + residue * (1 + self._worst_residue) + _FLOAT_ERROR
        return products * self._scales[: self._size] * scales[0], error


def _quantized(chunks: Floats) -> tuple[NDArray[np.int8], Floats, float]:
    scales = np.maximum(np.abs(chunks).max(axis=1, keepdims=True), _FLOAT_ERROR) / 127
    codes = np.rint(chunks / scales)
    return codes.astype(np.int8), scales[:, 0], float(np.linalg.norm(chunks - codes * scales, axis=1).max())


def _best_chunks(owners: Rows, cosines: Floats) -> tuple[Rows, Floats]:
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    return owners[starts], np.maximum.reduceat(cosines, starts) if len(starts) else cosines
