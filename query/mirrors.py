"""The mirrors of the scopes that were searched last, each checked against the ledger before use."""

import threading
from collections import OrderedDict
from dataclasses import dataclass, field

from nightfold.query.mirror import Mirror
from nightfold.schemas.base import Scope
from nightfold.schemas.settings.combined import Settings
from nightfold.storage.shelves import Shelves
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
        revision = self._shelves.state(scope).revision
        with self._lock:
            slot = self._slots.get(scope) or self._slots.setdefault(scope, _Slot())
            self._slots.move_to_end(scope)
        with slot.loading:
            if slot.mirror is None or slot.mirror.revision != revision:
                try:
                    slot.mirror = self._refreshed(scope, slot.mirror, revision)
                finally:
                    self._weigh(scope, slot)
            return slot.mirror

    def _refreshed(self, scope: Scope, mirror: Mirror | None, revision: Revision) -> Mirror:
        if mirror and not _continues(mirror.revision, revision):
            # Another thread may have read a later state while this one waited.
            revision = self._shelves.state(scope).revision
        if mirror is None or not _continues(mirror.revision, revision):
            mirror = Mirror(scope, self._settings)
        with mirror.lock:
            if revision.version > mirror.revision.version:
                for record in self._store.scan(scope, after_version=mirror.revision.version):
                    mirror.take(record)
            mirror.revision = revision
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


def _continues(known: Revision, revision: Revision) -> bool:
    return known.epoch == revision.epoch and known.version <= revision.version
