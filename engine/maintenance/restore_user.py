"""Joins one user's part of a backup to the store."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from itertools import chain

from nightfold.consumers.draft import Draft
from nightfold.consumers.indexing import searchable_text
from nightfold.engine.backends import Backends
from nightfold.engine.maintenance.archive import Blob, Entry, Section
from nightfold.engine.maintenance.restore_deletions import apply_removals
from nightfold.language.analyzer import analyze
from nightfold.schemas.base import Output, Scope
from nightfold.schemas.receipts import Position
from nightfold.schemas.stored import StoredMemory
from nightfold.storage.ledger_tables import Erasure, ScopeState
from nightfold.storage.paging import batched
from nightfold.storage.store import Record, Selection, Store


class RestoreSummary(Output):
    users: int = 0
    memories: int = 0
    """Written from the backup."""
    attachments: int = 0
    kept: int = 0
    """Memories that the store had already, in the same or a later state."""
    erased_users: int = 0
    """Left out, since they were erased after the backup was made."""
    forgotten: int = 0
    """Memories left out, or removed from the store, since either side had forgotten or erased them."""


def is_unknown(erasure: Erasure, known_ids: Iterable[str]) -> bool:
    """Whether the backup lacks this erasure. Told by ids, since two systems' clocks cannot be compared."""
    return not set(erasure.command_ids).issubset(known_ids)


class UserRestorer:
    def __init__(self, backends: Backends, store: Store, saved_at: datetime, *, reanalyze: bool) -> None:
        self._backends, self._store, self._saved_at, self._reanalyze = backends, store, saved_at, reanalyze
        self.summary = RestoreSummary()

    def restore(self, section: Section, content: Iterator[Entry]) -> None:
        tables, saved = self._backends.tables, section.state
        own = tables.scopes.get(saved.key)
        if saved.hashed and (own is None or own.hashed):
            return tables.scopes.put(own or saved)
        state = tables.state(own.scope if own and saved.hashed else saved.scope)
        self._store.mend(state.scope, state.version)
        erasure = tables.erasures.get(saved.key)
        # Two sets of rows that have never met are for the next consolidation run to sort out.
        state.due = saved.due if state.empty else 0
        state.version = max(state.version, saved.version) + 1
        if erasure and is_unknown(erasure, section.erased_by):
            self.summary.erased_users += 1
            content = iter(())
        elif saved.watermark and _is_further(saved.watermark, state.watermark):
            state.advance(saved.watermark, saved.watermark_at or self._saved_at)
        blobs: list[Iterable[Entry]] = []
        records = self._newer(state.scope, _records(content, blobs.append))
        unwanted = self._write(state, records, erasure)
        for blob in chain(*blobs):
            if isinstance(blob, Blob) and blob.digest not in unwanted:
                self._backends.blobs.put(state.scope, blob.data)
                self.summary.attachments += 1
        state.begin_epoch()
        state.empty = not any(self._store.find(state.scope, Selection(limit=1)))
        return tables.scopes.put(state.for_storing())

    def _write(self, state: ScopeState, batches: Iterable[list[Record]], erasure: Erasure | None) -> set[str]:
        """Returns the attachments that must not come back."""
        backends, scope, written = self._backends, state.scope, set[str]()
        unwanted: set[str] = set()
        if (stones := list(backends.tables.tombstones.find(owner=scope.key))) or erasure:
            incoming = {record.memory.id: record for batch in batches for record in batch}
            draft = Draft(self._store, state.model_copy())
            records, unwanted = apply_removals(backends, draft, incoming, stones)
            backends.blobs.delete(scope, unwanted)
            self._store.put(scope, records, state.version)
            self._store.delete(scope, draft.changes.deleted)
            self.summary.forgotten += len(draft.changes.deleted)
            written = incoming.keys() - draft.changes.deleted
        else:
            for batch in batches:
                self._store.put(scope, batch, state.version)
                written.update(record.memory.id for record in batch)
        if erasure:
            letters = backends.tables.dead_letters
            letters.remove([letter for letter in letters.find(owner=scope.key) if letter.at <= erasure.at])
        self.summary.users += bool(written)
        self.summary.memories += len(written)
        return unwanted

    def _newer(self, scope: Scope, records: Iterable[Record]) -> Iterator[list[Record]]:
        """Those that the store lacks or holds in an earlier state."""
        taken: set[str] = set()
        for batch in batched(records):
            own = self._store.get(scope, {record.memory.id for record in batch} - taken)
            newer = [r for r in batch if r.memory.id not in own or _freshness(r.memory) > _freshness(own[r.memory.id])]
            self.summary.kept += len(batch) - len(newer)
            taken.update(record.memory.id for record in newer)
            if self._reanalyze:
                newer = [Record(r.memory, analyze(searchable_text(r.memory)), r.vectors) for r in newer]
            yield newer


def _is_further(saved: Position, own: Position | None) -> bool:
    """Whether the backup's watermark replaces the target's: only a later one in the same log does."""
    return own is None or (own[:2] == saved[:2] and own.offset < saved.offset)


def _records(content: Iterator[Entry], leave: Callable[[Iterable[Entry]], None]) -> Iterator[Record]:
    """A section's rows. Its blobs follow them, and are left unread."""
    for entry in content:
        if isinstance(entry, Blob):
            leave(chain([entry], content))
            return
        if isinstance(entry, Record):
            yield entry


def _freshness(row: StoredMemory) -> tuple[datetime, datetime]:
    """When it was last changed, then when it was last recalled."""
    return max([row.created_at, *(entry.at for entry in row.history)]), row.last_accessed_at or row.created_at
