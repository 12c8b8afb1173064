"""Each scope's postings and vectors in memory, for the scopes that were searched last."""

import threading
from collections import OrderedDict
from collections.abc import Collection, Hashable, Sequence

import numpy as np

from nightfold.storage.features import Features
from nightfold.storage.sqlite.keywords import GrowingBM25
from nightfold.storage.sqlite.vectors import Floats, VectorIndex
from nightfold.storage.store import Candidates, Revision, Space

# What an empty index takes in memory, counted in memories.
_OVERHEAD = 2


class ScopeIndex:
    """Its user holds `lock`. A replaced or removed memory leaves a dead document behind, until `clear`."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.clear()

    def clear(self) -> None:
        self.revision: Revision | None = None
        self.fingerprints: dict[str, bytes] = {}
        self._ids: list[str] = []
        self._documents: dict[str, int] = {}
        self._alive = bytearray()
        self._facts = bytearray()
        self._keywords = GrowingBM25()
        self._spaces: dict[Space, VectorIndex] = {}

    @property
    def weight(self) -> int:
        return _OVERHEAD + max(len(self._ids), sum(map(len, self._spaces.values())))

    @property
    def mostly_dead(self) -> bool:
        return len(self._ids) > 2 * len(self._documents)

    def add(self, memory_id: str, is_fact: bool, fingerprint: bytes, features: Features) -> None:
        document = len(self._ids)
        self._ids.append(memory_id)
        self._alive.append(True)
        self._facts.append(is_fact)
        self._documents[memory_id], self.fingerprints[memory_id] = document, fingerprint
        self._keywords.add(features.terms)
        for space, chunks in features.vectors.items():
            if space not in self._spaces:
                self._spaces[space] = VectorIndex(chunks.shape[1])
            self._spaces[space].add(document, chunks)

    def remove(self, memory_id: str) -> None:
        if (document := self._documents.pop(memory_id, None)) is not None:
            del self.fingerprints[memory_id]
            self._alive[document] = False
            self._keywords.remove(document)

    def candidates(
        self,
        terms: Sequence[str],
        vector: Floats | None,
        space: Space,
        limit: int,
        among: Collection[str] | None,
        facts_only: bool,
    ) -> Candidates:
        if among is None:
            allowed = np.array(self._alive, np.bool_)
        else:
            allowed = np.zeros(len(self._ids), np.bool_)
            allowed[[self._documents[memory_id] for memory_id in among if memory_id in self._documents]] = True
        if facts_only:
            allowed &= np.array(self._facts, np.bool_)
        by_keyword, by_vector = {}, {}
        if terms:
            by_keyword = self._best(self._keywords.get_scores(terms) * allowed, 0, limit)
        if vector is not None and space in self._spaces:
            cosines = self._spaces[space].cosines(np.ascontiguousarray(vector, np.float32), allowed, limit)
            by_vector = self._best(cosines, -np.inf, limit)
        return Candidates(by_keyword, by_vector)

    def _best(self, scores: Floats, above: float, limit: int) -> dict[str, float]:
        documents = np.flatnonzero(scores > above)
        if len(documents) > limit:
            documents = np.sort(documents[np.argpartition(scores[documents], -limit)[-limit:]])
        documents = documents[np.argsort(-scores[documents], kind="stable")]
        return dict(zip([self._ids[d] for d in documents.tolist()], scores[documents].tolist(), strict=True))


class IndexCache:
    """Drops the least recently used beyond a number of memories. The last one stays, however large."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._lock = threading.Lock()
        self._entries: OrderedDict[Hashable, tuple[ScopeIndex, int]] = OrderedDict()
        self.weight = 0

    def get(self, key: Hashable) -> ScopeIndex:
        with self._lock:
            if key not in self._entries:
                self._entries[key] = (ScopeIndex(), 0)
            self._entries.move_to_end(key)
            return self._entries[key][0]

    def weigh(self, key: Hashable, index: ScopeIndex) -> None:
        """Called after an index has changed."""
        with self._lock:
            self._pop(key)
            self._entries[key] = (index, index.weight)
            self.weight += index.weight
            while self.weight > self._capacity and len(self._entries) > 1:
                self._pop(next(iter(self._entries)))

    def evict(self, key: Hashable) -> None:
        with self._lock:
            self._pop(key)

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
            self.weight = 0

    def _pop(self, key: Hashable) -> None:
        if entry := self._entries.pop(key, None):
            self.weight -= entry[1]
