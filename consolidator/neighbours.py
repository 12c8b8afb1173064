"""Finds pairs of near vectors at a cost that grows about linearly with their number."""

from collections.abc import Callable, Iterator

import numpy as np

from nightfold.language.encoders.base import Vectors

_LEAF = 512
_EXACT_UP_TO = 2048
_TREES = 6
_MOST_PER_ROW = 8


def near_pairs(
    vectors: Vectors, calibrated: Callable[[Vectors], Vectors], least: float
) -> dict[tuple[int, int], float]:
    """Row pairs (i < j) whose calibrated cosine is at least `least`.

    Small sets are compared whole. Large ones are halved along seeded random directions, several times over, and
    compared within the leaves: near rows mostly share one. The same rows always give the same pairs.
    """
    raw_least = _raw_threshold(calibrated, least)
    everything = np.arange(len(vectors))
    groups = [everything] if len(vectors) <= _EXACT_UP_TO else _leaves(vectors)
    pairs: dict[tuple[int, int], float] = {}
    for rows in groups:
        if len(rows) < 2:
            continue
        cosines = vectors[rows] @ vectors[rows].T
        np.fill_diagonal(cosines, -1)
        close = np.flatnonzero(cosines.max(axis=1) >= raw_least)
        most = min(_MOST_PER_ROW, len(rows) - 1)
        nearest = np.argpartition(-cosines[close], most - 1, axis=1)[:, :most]
        left, right = np.repeat(close, most), nearest.ravel()
        kept = cosines[left, right] >= raw_least
        left, right = left[kept], right[kept]
        ends = np.sort([rows[left], rows[right]], axis=0).tolist()
        pairs.update(zip(zip(*ends, strict=True), calibrated(cosines[left, right]).tolist(), strict=True))
    return pairs


def _raw_threshold(calibrated: Callable[[Vectors], Vectors], least: float) -> float:
    grid = np.linspace(0, 1, 2001, dtype=np.float32)
    return float(grid[min(int(np.searchsorted(calibrated(grid), least)), len(grid) - 1)])


def _leaves(vectors: Vectors) -> Iterator[np.ndarray]:
    depth = int(np.ceil(np.log2(len(vectors) / _LEAF)))
    directions = np.random.default_rng(0).standard_normal((_TREES, vectors.shape[1], depth), dtype=np.float32)
    for tree in directions:
        along, groups = vectors @ tree, [np.arange(len(vectors))]
        for level in range(depth):
            ordered = (rows[np.argsort(along[rows, level], kind="stable")] for rows in groups)
            groups = [half for rows in ordered for half in np.array_split(rows, 2)]
        yield from groups
