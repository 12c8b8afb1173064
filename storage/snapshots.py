"""The snapshots of the scopes that were searched last."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from cachetools import LRUCache

from nightfold.schemas.base import Scope
from nightfold.storage.snapshot import Snapshot
from nightfold.storage.store import Revision, Store

SnapshotT = TypeVar("SnapshotT", bound=Snapshot)


class SnapshotCache(Generic[SnapshotT]):
    """Safe across threads. Beyond `capacity` memories the least recently used go; the last stays, however large."""

    def __init__(self, make: Callable[[Store, Scope], SnapshotT], capacity: int) -> None:
        self._make, self._lock = make, threading.Lock()
        self._cache: LRUCache[Scope, SnapshotT] = LRUCache(capacity, lambda snapshot: min(snapshot.weight, capacity))

    @property
    def weight(self) -> float:
        return self._cache.currsize

    def current(self, store: Store, scope: Scope, revision: Callable[[], Revision]) -> SnapshotT:
        """Brought up to the revision, with no more than the rows written since its own."""
        wanted, outdated = revision(), None
        while (snapshot := self._get(store, scope, outdated)).revision != wanted:
            with snapshot.lock:
                if not snapshot.can_reach(wanted):
                    # Another thread may have brought it to a later revision while this one waited.
                    wanted = revision()
                if snapshot.can_reach(wanted):
                    snapshot.catch_up(wanted)
                    self._weigh(snapshot)
                    break
            outdated = snapshot
        return snapshot

    def evict(self, scope: Scope) -> None:
        with self._lock:
            self._cache.pop(scope, None)

    def clear(self) -> None:
        with self._lock:
            self._cache.clear()

    def _get(self, store: Store, scope: Scope, outdated: SnapshotT | None) -> SnapshotT:
        with self._lock:
            snapshot = self._cache.get(scope)
            # Each edition of the rows is a store of its own.
            if snapshot is None or snapshot is outdated or snapshot.store is not store:
                snapshot = self._cache[scope] = self._make(store, scope)
            return snapshot

    def _weigh(self, snapshot: SnapshotT) -> None:
        with self._lock:
            if self._cache.get(snapshot.scope) is snapshot:
                del self._cache[snapshot.scope]
                self._cache[snapshot.scope] = snapshot
