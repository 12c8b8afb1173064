"""Caches the rows that a worker has read. As the only writer, it can keep a scope's facts from batch to batch."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from cachetools import LRUCache

from nightfold.schemas.base import Scope
from nightfold.schemas.memories import Kind
from nightfold.schemas.stored import StoredMemory
from nightfold.storage.ledger_tables import ScopeState
from nightfold.storage.store import Revision

_MOST_ROWS_KEPT = 20_000
# What an entry costs beside its rows, counted in rows.
_OVERHEAD = 5


class RowCache:
    def __init__(self) -> None:
        self.rows: dict[str, StoredMemory] = {}
        self.complete: set[str] = set()
        """Tags of which the store has no row that is not here."""
        self._tags: dict[str, set[str]] = {}
        self._by_tag: defaultdict[str, set[str]] = defaultdict(set)

    def add(self, row: StoredMemory) -> StoredMemory:
        """There is one object for each row: the one that is already here wins."""
        if row.id not in self.rows:
            self.replace(row)
        return self.rows[row.id]

    def replace(self, row: StoredMemory) -> None:
        self.remove([row.id])
        self.rows[row.id], self._tags[row.id] = row, row.tags()
        for tag in self._tags[row.id]:
            self._by_tag[tag].add(row.id)

    def remove(self, ids: Iterable[str]) -> None:
        for row_id in ids:
            self.rows.pop(row_id, None)
            for tag in self._tags.pop(row_id, ()):
                self._by_tag[tag].discard(row_id)
                if not self._by_tag[tag]:
                    del self._by_tag[tag]

    def tagged(self, tags: Collection[str]) -> set[str]:
        return {row_id for tag in tags for row_id in self._by_tag.get(tag, ())}


class ScopeCaches:
    """An entry is taken out for a batch, and comes back only once the batch is written whole."""

    def __init__(self) -> None:
        self._scopes = LRUCache[Scope, tuple[Revision, RowCache]](_MOST_ROWS_KEPT, lambda entry: _size(entry[1]))

    def take(self, state: ScopeState) -> RowCache:
        entry = self._scopes.pop(state.scope, None)
        return entry[1] if entry and entry[0] == state.revision else RowCache()

    def keep(self, state: ScopeState, cache: RowCache) -> None:
        # Only facts have the tags that are ever complete.
        cache.remove([row.id for row in cache.rows.values() if row.kind != Kind.FACT])
        if len(cache.complete) > _MOST_ROWS_KEPT * 5:
            cache.complete.clear()
        if _size(cache) <= _MOST_ROWS_KEPT:
            self._scopes[state.scope] = state.revision, cache


def _size(cache: RowCache) -> int:
    return len(cache.rows) + _OVERHEAD
