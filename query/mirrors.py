"""The mirrors of the scopes that were searched last, each checked against the ledger before use."""

import threading
from collections import OrderedDict
from dataclasses import dataclass, field

from nightfold.query.mirror import Mirror
from nightfold.schemas.base import Scope
from nightfold.schemas.settings.combined import Settings
from nightfold.storage.shelves import ScopeState, Shelves
from nightfold.storage.store import Revision, Store


@dataclass(slots=True)
class _Slot:
    mirror: Mirror | None = None
    weight: int = 0
    loading: threading.Lock = field(default_factory=threading.Lock)


class Mirrors:
    """Safe across threads. Beyond `cache_memories` the least recently used go; the last stays, however large."""

    def __init__(self, store: Store, shelves: Shelves, settings: Settings) -> None:
        self._store, self._shelves, self._settings = store, shelves, settings
        self._lock = threading.Lock()
        self._slots: OrderedDict[Scope, _Slot] = OrderedDict()
        self.weight = 0

    def current(self, scope: Scope) -> Mirror:
        state = self._shelves.state(scope)
        with self._lock:
            slot = self._slots.get(scope) or self._slots.setdefault(scope, _Slot())
            self._slots.move_to_end(scope)
        with slot.loading:
            if slot.mirror is None or slot.mirror.revision != state.revision:
                try:
                    slot.mirror = self._refreshed(slot.mirror, state)
                finally:
                    self._weigh(scope, slot)
            return slot.mirror

    def _refreshed(self, mirror: Mirror | None, state: ScopeState) -> Mirror:
        scope = state.scope
        if mirror and not _continues(mirror.revision, state):
            # Another thread may have read a later state while this one waited.
            state = self._shelves.state(scope)
        if mirror is None or not _continues(mirror.revision, state):
            mirror = Mirror(scope, self._settings)
        with mirror.lock:
            for memory_id in state.deleted_since(mirror.revision.epoch) or ():
                mirror.remove(memory_id)
            if state.version > mirror.revision.version:
                for record in self._store.scan(scope, after_version=mirror.revision.version):
                    mirror.take(record)
            mirror.revision = state.revision
        return mirror

    def _weigh(self, scope: Scope, slot: _Slot) -> None:
        with self._lock:
            if self._slots.get(scope) is not slot:
                return
            weight = slot.mirror.weight if slot.mirror else 1
            self.weight += weight - slot.weight
            slot.weight = weight
            self._slots.move_to_end(scope)
            while self.weight > self._settings.cache_memories and len(self._slots) > 1:
                self.weight -= self._slots.popitem(last=False)[1].weight


def _continues(known: Revision, state: ScopeState) -> bool:
    return state.deleted_since(known.epoch) is not None and known.version <= state.version
