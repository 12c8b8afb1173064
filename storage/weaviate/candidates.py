"""The keyword and the vector query of a search, under way at the same time."""

from collections.abc import Callable, Collection, Iterable, Sequence
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nightfold.storage.features import BM25_K1
from nightfold.storage.paging import batched
from nightfold.storage.store import Candidates, Selection, Space
from nightfold.storage.weaviate.filters import any_of
from nightfold.storage.weaviate.rows import matching, memory_id, parts_of
from nightfold.storage.weaviate.table import MOST, Table

Scores = dict[str, float]


def find_candidates(
    table: Table,
    terms: Sequence[str],
    vector: NDArray[np.float32] | None,
    space: Space,
    limit: int,
    among: Collection[str] | None,
) -> Candidates:
    if among is None and limit > MOST:
        among = [memory_id(found) for found in table.select(matching(Selection()), ["memory"])]
    found = Candidates({}, {})
    for ids in [None] if among is None else batched(among, MOST):
        where = {} if ids is None else {"filters": any_of("facets", parts_of(ids))}
        size = limit if ids is None else min(limit, len(ids))
        by_keyword = _start_keywords(table, terms, size, where) if terms else dict
        if vector is not None:
            found.vector.update(_nearest(table, vector, space, size, where))
        found.keyword.update(by_keyword())
    return Candidates(_best(found.keyword.items(), limit), _best(found.vector.items(), limit))


def _start_keywords(table: Table, terms: Sequence[str], limit: int, where: dict[str, Any]) -> Callable[[], Scores]:
    query = {"query": " ".join(terms), "properties": ["terms"]}
    wait = table.start_search(["memory"], {"score": True}, bm25_search=query, limit=limit, **where)
    # Weaviate leaves out the formula's constant factor.
    return lambda: {memory_id(found): found.metadata.score * (BM25_K1 + 1) for found in wait()}


def _nearest(table: Table, vector: NDArray[np.float32], space: Space, limit: int, where: dict[str, Any]) -> Scores:
    """Several chunks of one row may be among the nearest, so it asks for a few more, and again if that is short."""
    query = {"vectors": [{"vector_bytes": vector.astype("<f4").tobytes()}], "targets": {"target_vectors": [space]}}
    size = limit + limit // 8 + 2
    while True:
        chunks = table.start_search(["memory"], {"distance": True}, near_vector=query, limit=size, **where)()
        cosines = {memory_id(found): 1 - found.metadata.distance for found in reversed(chunks)}
        if len(cosines) >= limit or len(chunks) < size or size >= 5 * MOST:
            return cosines
        size = min(3 * size, 5 * MOST)


def _best(scores: Iterable[tuple[str, float]], limit: int) -> Scores:
    return dict(sorted(scores, key=itemgetter(1), reverse=True)[:limit])
