"""One scope's rows in memory, numbered, with their postings and vectors."""

import threading
from collections.abc import Collection, Iterable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from nightfold.schemas.base import Scope
from nightfold.schemas.memories import Kind
from nightfold.storage.arrays import NOWHERE, Floats, Mask, Rows, grown
from nightfold.storage.bm25 import keyword_scores
from nightfold.storage.features import load_many
from nightfold.storage.paging import batched
from nightfold.storage.postings import Postings
from nightfold.storage.store import EncodedRow, Revision, Space, Store
from nightfold.storage.vectors import VectorIndex

_BYTES_A_MEMORY = 2048
# What an empty snapshot takes, counted in memories.
_OVERHEAD = 10
_TOLERATED_WASTE = 1000
_UNREAD = Revision("", -1)


class Scored(NamedTuple):
    """Best first."""

    rows: Rows
    scores: Floats


NO_ROWS = Scored(np.empty(0, np.intp), np.empty(0, np.float32))


class Snapshot:
    """Its user holds `lock`. A memory keeps its row number for good, and taking one in costs the same at any size."""

    def __init__(self, store: Store, scope: Scope) -> None:
        self.store, self.scope = store, scope
        self.lock = threading.Lock()
        self.revision = _UNREAD
        self.ids = [""]
        self.rows: dict[str, int] = {}
        self.vocabulary = Postings()
        self._bodies = [b""]
        self._feature_hashes: dict[int, int] = {}
        self._facts: Mask = np.zeros(1, np.bool_)
        self._spaces: dict[Space, VectorIndex] = {}
        self._bytes = 0
        self._waste = 0
        """How many replaced or removed rows have left something behind."""
        self._broken = False

    @property
    def weight(self) -> int:
        """In memories, with long ones counting as several."""
        chunks = sum(map(len, self._spaces.values()))
        return _OVERHEAD + max(len(self.rows), chunks, self._bytes // _BYTES_A_MEMORY)

    def body(self, row: int) -> bytes:
        """Empty for a row that was removed, or is known only from a link to it."""
        return self._bodies[row]

    def terms(self, row: int) -> list[str]:
        return self.vocabulary.keys(row)

    def can_reach(self, revision: Revision) -> bool:
        """Whether `catch_up` is possible, and better than starting over."""
        if self._broken or self._waste > len(self._feature_hashes) + _TOLERATED_WASTE:
            return False
        known = self.revision
        return known is _UNREAD or (
            known.version <= revision.version and revision.deleted_since(known.epoch) is not None
        )

    def catch_up(self, revision: Revision) -> None:
        known = Revision(revision.epoch, 0) if self.revision is _UNREAD else self.revision
        # If this is cut off, the indexes no longer agree with each other.
        self._broken = True
        for memory_id in revision.deleted_since(known.epoch) or ():
            if self._bodies[row := self.rows.get(memory_id, NOWHERE)]:
                self._remove(row)
        if revision.version > known.version:
            for page in batched(self.store.encoded_rows(self.scope, known.version)):
                self._take(page)
        self._commit()
        self.revision, self._broken = revision, False

    def best_by_keyword(self, terms: Sequence[str], limit: int, among: Mask | None = None) -> Scored:
        if not terms:
            return NO_ROWS
        scores = keyword_scores(self.vocabulary, terms, len(self.ids))
        rows = np.flatnonzero(scores > 0 if among is None else (scores > 0) & self._fitted(among))
        return _best(rows, scores[rows], limit)

    def best_by_vector(self, vector: Floats | None, space: Space, limit: int, among: Mask | None = None) -> Scored:
        """Finds nothing unless the store has `vectors_in_memory`."""
        if vector is None or space not in self._spaces:
            return NO_ROWS
        allowed = None if among is None else self._fitted(among)
        return _best(*self._spaces[space].nearest(np.ascontiguousarray(vector, np.float32), limit, allowed), limit)

    def mask_of(self, ids: Collection[str] | None, *, facts_only: bool) -> Mask:
        """Of these memories, or of all."""
        mask = np.full(len(self.ids), ids is None)
        mask[[self.rows[memory_id] for memory_id in ids or () if memory_id in self.rows]] = True
        return mask & self._fitted(self._facts) if facts_only else mask

    def by_id(self, scored: Scored) -> dict[str, float]:
        return dict(zip(map(self.ids.__getitem__, scored.rows.tolist()), scored.scores.tolist(), strict=True))

    def _fitted(self, mask: Mask) -> Mask:
        """A mask may have been made before the latest rows came."""
        return grown(mask, len(self.ids))[: len(self.ids)]

    def _numbered(self, ids: Iterable[str | None]) -> list[int]:
        """Rows arrive in any order, so a link may reserve a number before its memory is read."""
        ids = list(ids)
        new = [memory_id for memory_id in dict.fromkeys(ids) if memory_id and memory_id not in self.rows]
        self.rows.update(zip(new, range(len(self.ids), len(self.ids) + len(new)), strict=True))
        self.ids += new
        self._bodies += [b""] * len(new)
        self._facts = grown(self._facts, len(self.ids))
        return [self.rows[memory_id] if memory_id else NOWHERE for memory_id in ids]

    def _take(self, page: Sequence[EncodedRow]) -> None:
        ids, kinds, bodies, features = zip(*page, strict=True)
        rows = self._numbered(ids)
        self._facts[rows] = list(map(Kind.FACT.__eq__, kinds))
        for row, body in zip(rows, bodies, strict=True):
            self._bytes += len(body) - len(self._bodies[row])
            self._bodies[row] = body
        # Most updates, such as a recall count, leave the terms and the vectors as they are.
        hashes = dict(zip(rows, map(hash, features), strict=True))
        changed = [self._feature_hashes.get(row) != hashed for row, hashed in hashes.items()]
        rows = list(compress(rows, changed))
        for row in self._feature_hashes.keys() & rows:
            self._remove_vectors(row)
        self._feature_hashes |= hashes
        terms, spaces = load_many(rows, list(compress(features, changed)))
        self.vocabulary.replace(rows, terms)
        for space, owners, chunks in spaces:
            if space not in self._spaces:
                self._spaces[space] = VectorIndex(chunks.shape[1])
            self._spaces[space].add(owners, chunks)

    def _remove(self, row: int) -> None:
        """Its number stays reserved, for the links that lead to it."""
        self._remove_vectors(row)
        self.vocabulary.replace([row], [""])
        self._bytes -= len(self._bodies[row])
        self._bodies[row], self._facts[row] = b"", False
        del self._feature_hashes[row]

    def _remove_vectors(self, row: int) -> None:
        self._waste += 1
        for index in self._spaces.values():
            index.remove(row)

    def _commit(self) -> None:
        self.vocabulary.commit()


def _best(rows: Rows, scores: Floats, limit: int) -> Scored:
    if len(rows) > limit:
        kept = np.sort(np.argpartition(scores, -limit)[-limit:])
        rows, scores = rows[kept], scores[kept]
    order = np.argsort(-scores, kind="stable")
    return Scored(rows[order], scores[order])
