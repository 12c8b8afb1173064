"""Fetches the rows that are worth scoring: by keyword from the mirror, and by vector from wherever the vectors are."""

from collections.abc import Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np

from nightfold.query.columns import NOWHERE, SUPERSEDED, Floats, Mask
from nightfold.query.mirror import Mirror
from nightfold.storage.snapshot import Scored as Scored
from nightfold.storage.store import Space

# A server takes time for each row that is named. Beyond this many, it is first tried to fetch more and drop the rest.
_FEW_ROWS = 1000
_MOST_OVERFETCH = 8


class Nominees(NamedTuple):
    keyword: Scored
    vector: Scored
    exhaustive: bool
    """The store has no more to offer."""


def nominate(mirror: Mirror, allowed: Mask, terms: Sequence[str], vector: Floats, space: Space, depth: int) -> Nominees:
    """About `depth` allowed rows by keyword and by vector, and those better than them that are not allowed."""

    def fetch(limit: int, among: Mask | None = None) -> Nominees:
        with mirror.lock:
            by_keyword = mirror.best_by_keyword(terms, limit, among)
        found = by_keyword, _nearest(mirror, vector, space, limit, among)
        for rows, _ in found:
            # Rows may have come since `allowed` was made.
            rows[rows >= len(allowed)] = NOWHERE
        return Nominees(*found, exhaustive=all(len(rows) < limit for rows, _ in found))

    count, total = int(np.count_nonzero(allowed)), len(mirror.rows)
    if total <= depth or count > min(_FEW_ROWS, total // 2):
        limit = min(round(depth * total / max(count, 1)), depth * _MOST_OVERFETCH)
        nominees = fetch(max(limit, depth) + 1)
        wanted = min(depth // 2, count)
        if all(len(rows) <= limit or np.count_nonzero(allowed[rows]) >= wanted for rows, _ in nominees[:2]):
            return nominees
    # The words of a replaced fact may be the way to the one that replaced it.
    nominees = fetch(depth, allowed | (mirror.columns.status[: len(allowed)] == SUPERSEDED))
    if nominees.exhaustive or np.count_nonzero(allowed[nominees.vector.rows]) >= min(depth // 2, count):
        return nominees
    return fetch(depth, allowed)


def _nearest(mirror: Mirror, vector: Floats, space: Space, limit: int, among: Mask | None) -> Scored:
    if mirror.store.vectors_in_memory:
        with mirror.lock:
            return mirror.best_by_vector(vector, space, limit, among)
    ids = None if among is None else [mirror.ids[row] for row in np.flatnonzero(among).tolist()]
    found = mirror.store.candidates(mirror.scope, mirror.revision, vector=vector, space=space, limit=limit, among=ids)
    # The store may be ahead of the mirror.
    rows = np.fromiter(map(mirror.rows.get, found.vector, repeat(NOWHERE)), np.intp, len(found.vector))
    return Scored(rows, np.fromiter(found.vector.values(), np.float32, len(rows)))
