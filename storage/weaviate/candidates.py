"""The keyword and the vector query of a search, under way at the same time."""

from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nightfold.schemas.memories import Kind
from nightfold.storage.features import BM25_K1
from nightfold.storage.paging import batched
from nightfold.storage.store import Candidates, Selection, Space
from nightfold.storage.weaviate.filters import Match
from nightfold.storage.weaviate.ids import memory_ids
from nightfold.storage.weaviate.rows import matching, memory_id, parts_of
from nightfold.storage.weaviate.table import MOST, Found, Table

Scores = dict[str, float]

# Its threads start on demand and are kept: gRPC's own futures would start one for each call.
_BESIDE = ThreadPoolExecutor(32, "nightfold-keywords")


def find_candidates(
    table: Table,
    terms: Sequence[str],
    vector: NDArray[np.float32] | None,
    space: Space,
    limit: int,
    among: Collection[str] | None,
    facts_only: bool,
) -> Candidates:
    kinds = [Kind.FACT] if facts_only else None
    if among is None and limit > MOST:
        among = [memory_id(found) for found in table.select(matching(Selection(kinds)), ["memory"])]
    found = Candidates({}, {})
    for ids in [None] if among is None else batched(among, MOST):
        groups = [*([] if ids is None else [parts_of(ids)]), *(matching(Selection(kinds)).groups if kinds else [])]
        where = {"filters": Match(groups).filter()} if groups else {}
        size = limit if ids is None else min(limit, len(ids))
        if vector is None:
            found.keyword.update(_by_keyword(table, terms, size, where))
        else:
            by_keyword = _BESIDE.submit(_by_keyword, table, terms, size, where)
            found.vector.update(_nearest(table, vector, space, size, where))
            found.keyword.update(by_keyword.result())
    return Candidates(_best(found.keyword.items(), limit), _best(found.vector.items(), limit))


def _by_keyword(table: Table, terms: Sequence[str], limit: int, where: dict[str, Any]) -> Scores:
    if not terms:
        return {}
    query = {"query": " ".join(terms), "properties": ["terms"]}
    matches = table.search((), {"uuid": True, "score": True}, bm25_search=query, limit=limit, **where)
    # Weaviate leaves out the formula's constant factor.
    return {key: found.metadata.score * (BM25_K1 + 1) for key, found in _by_memory(table, matches).items()}


def _nearest(table: Table, vector: NDArray[np.float32], space: Space, limit: int, where: dict[str, Any]) -> Scores:
    """Several chunks of one row may be among the nearest, so it asks for a few more, and again if that is short."""
    query = {"vectors": [{"vector_bytes": vector.astype("<f4").tobytes()}], "targets": {"target_vectors": [space]}}
    size = limit + limit // 8 + 2
    while True:
        chunks = table.search((), {"uuid": True, "distance": True}, near_vector=query, limit=size, **where)
        cosines = {key: 1 - found.metadata.distance for key, found in _by_memory(table, chunks).items()}
        if len(cosines) >= limit or len(chunks) < size or size >= 5 * MOST:
            return cosines
        size = min(3 * size, 5 * MOST)


def _by_memory(table: Table, parts: Sequence[Found]) -> dict[str, Found]:
    """Each memory's best part."""
    best: dict[str, Found] = {}
    for key, found in zip(memory_ids(table, parts), parts, strict=True):
        if key is not None:
            best.setdefault(key, found)
    return best


def _best(scores: Iterable[tuple[str, float]], limit: int) -> Scores:
    return dict(sorted(scores, key=itemgetter(1), reverse=True)[:limit])
