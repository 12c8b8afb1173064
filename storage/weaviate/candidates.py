"""Weaviate's keyword and vector queries, by memory."""

from collections.abc import Collection, Sequence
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
        found.keyword.update(_by_keyword(table, terms, size, where))
        if vector is not None:
            found.vector.update(_nearest(table, vector, space, size, where))
    return Candidates(_best(found.keyword, limit), _best(found.vector, limit))


def _by_keyword(table: Table, terms: Sequence[str], limit: int, where: dict[str, Any]) -> Scores:
    if not terms:
        return {}
    query = {"query": " ".join(terms), "properties": ["terms"]}
    matches = table.search((), {"uuid": True, "score": True}, bm25_search=query, limit=limit, **where)
    # Weaviate leaves out the formula's constant factor.
    return {key: found.score * (BM25_K1 + 1) for key, found in _by_memory(table, matches).items()}


def _nearest(table: Table, vector: NDArray[np.float32], space: Space, limit: int, where: dict[str, Any]) -> Scores:
    """Several chunks of one row may be among the nearest, so it asks for a few more, and again if that is short."""
    query = {"vectors": [{"vector_bytes": vector.astype("<f4").tobytes()}], "targets": {"target_vectors": [space]}}
    size = limit + limit // 8 + 2
    while True:
        chunks = table.search((), {"uuid": True, "distance": True}, near_vector=query, limit=size, **where)
        cosines = {key: 1 - found.distance for key, found in _by_memory(table, chunks).items()}
        if len(cosines) >= limit or len(chunks) < size or size >= 5 * MOST:
            return cosines
        size = min(3 * size, 5 * MOST)


def _by_memory(table: Table, parts: Sequence[Found]) -> dict[str, Any]:
    """The metadata of each memory's best part, which comes first."""
    metadata, best = [found.metadata for found in parts], dict[str, Any]()
    for key, each in zip(memory_ids(table, [each.id for each in metadata]), metadata, strict=True):
        if key is not None:
            best.setdefault(key, each)
    return best


def _best(scores: Scores, limit: int) -> Scores:
    return dict(sorted(scores.items(), key=itemgetter(1), reverse=True)[:limit])
