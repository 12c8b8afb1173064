"""Asks the store for the rows that are worth scoring."""

from collections.abc import Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np

from nightfold.query.columns import NOWHERE, SUPERSEDED, Floats, Mask, Rows
from nightfold.query.mirror import Mirror
from nightfold.storage.store import Candidates, Space, Store

# Naming rows costs for each one named, so beyond this many it is first tried to fetch more and drop the rest.
_FEW_ROWS = 1000
_MOST_OVERFETCH = 8


class Scored(NamedTuple):
    rows: Rows
    scores: Floats


class Nominees(NamedTuple):
    keyword: Scored
    vector: Scored
    exhaustive: bool
    """The store has no more to offer."""


def nominate(
    store: Store, mirror: Mirror, allowed: Mask, terms: Sequence[str], vector: Floats, space: Space, depth: int
) -> Nominees:
    """About `depth` allowed rows by keyword and by vector, and those better than them that are not allowed."""

    def fetch(limit: int, among: list[str] | None = None) -> Nominees:
        found = store.candidates(
            mirror.scope, mirror.revision, terms=terms, vector=vector, space=space, limit=limit, among=among
        )
        return _located(found, mirror, len(allowed), limit)

    count, total = int(np.count_nonzero(allowed)), len(mirror.rows)
    if total <= depth or count > min(_FEW_ROWS, total // 2):
        limit = min(round(depth * total / max(count, 1)), depth * _MOST_OVERFETCH)
        nominees = fetch(max(limit, depth) + 1)
        wanted = min(depth // 2, count)
        if all(len(rows) <= limit or np.count_nonzero(allowed[rows]) >= wanted for rows, _ in nominees[:2]):
            return nominees
    # The words of a replaced fact may be the way to the one that replaced it.
    named = allowed | (mirror.columns.status[: len(allowed)] == SUPERSEDED)
    nominees = fetch(depth, [mirror.ids[row] for row in np.flatnonzero(named).tolist()])
    if nominees.exhaustive or np.count_nonzero(allowed[nominees.vector.rows]) >= min(depth // 2, count):
        return nominees
    return fetch(depth, [mirror.ids[row] for row in np.flatnonzero(allowed).tolist()])


def _located(found: Candidates, mirror: Mirror, capacity: int, limit: int) -> Nominees:
    def scored(scores: dict[str, float]) -> Scored:
        rows = np.fromiter(map(mirror.rows.get, scores, repeat(NOWHERE)), np.intp, len(scores))
        # The store may be ahead of the mirror.
        rows[rows >= capacity] = NOWHERE
        return Scored(rows, np.fromiter(scores.values(), np.float32, len(scores)))

    return Nominees(scored(found.keyword), scored(found.vector), max(map(len, found)) < limit)
