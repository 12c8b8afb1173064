"""Reads and changes long-term memories. Reads go to the store, and every change goes through the log."""

from itertools import islice

from nightfold.engine.backends import Backends
from nightfold.engine.paging import Cursor, matching_rows
from nightfold.engine.pipeline import Pipeline
from nightfold.producers.prepare import clean_fact, clean_metadata, clean_text
from nightfold.schemas import commands
from nightfold.schemas.base import Scope, digest, utc_now
from nightfold.schemas.edits import Edit, NewFact
from nightfold.schemas.errors import InvalidInputError, NotFoundError, no_such_memory
from nightfold.schemas.listing import Listing
from nightfold.schemas.memories import HistoryEntry, LinkType, Memory, Page
from nightfold.schemas.reports import Effects
from nightfold.schemas.stored import WORKING, StoredMemory, keyed_id
from nightfold.storage.store import Store


def stored_row(store: Store, scope: Scope, memory_id: str, *, even_expired: bool = False) -> StoredMemory:
    row = store.get(scope, [memory_id]).get(memory_id)
    if row is None or row.kind == WORKING or (row.has_expired(utc_now()) and not even_expired):
        raise no_such_memory(memory_id)
    return row


class Memories:
    def __init__(self, backends: Backends, pipeline: Pipeline) -> None:
        self._backends, self._pipeline, self._settings = backends, pipeline, backends.settings

    def remember(self, scope: Scope, fact: NewFact) -> Memory:
        """A repeat returns the fact that it was merged into."""
        command = commands.Remember(**scope._asdict(), fact=clean_fact(fact, scope.tenant, self._settings))
        command.fact.timestamp = fact.timestamp or self._pipeline.publisher.stamps.next()
        if fact.idempotency_key:
            command.id = digest(fact.idempotency_key)
        self._pipeline.execute(command)
        row = stored_row(self._backends.store, scope, command.memory_id, even_expired=True)
        while survivors := row.linked(LinkType.MERGED_INTO):
            row = stored_row(self._backends.store, scope, survivors[0], even_expired=True)
        return row.public()

    def get(self, scope: Scope, memory_id: str) -> Memory:
        return stored_row(self._backends.store, scope, memory_id).public()

    def by_key(self, scope: Scope, key: str, project: str | None = None) -> Memory:
        for row in self._backends.store.get(scope, [keyed_id(scope, key, project)]).values():
            if not row.has_expired(utc_now()):
                return row.public()
        raise NotFoundError("This user has no fact with that key.")

    def history(self, scope: Scope, memory_id: str) -> list[HistoryEntry]:
        return stored_row(self._backends.store, scope, memory_id).history

    def update(self, scope: Scope, memory_id: str, edit: Edit) -> Memory:
        if not edit.model_dump(exclude_none=True):
            raise InvalidInputError("There is nothing to change. Give a text, a type, metadata, pinned or a ttl.")
        self._settings.check_metadata(edit.metadata)
        policy = self._settings.policies.of(scope.tenant)
        cleaned = {
            "text": edit.text and clean_text(edit.text, policy),
            "metadata": edit.metadata and clean_metadata(edit.metadata, policy),
        }
        stored_row(self._backends.store, scope, memory_id)
        self._pipeline.execute(
            commands.Update(**scope._asdict(), memory_id=memory_id, edit=edit.model_copy(update=cleaned))
        )
        return self.get(scope, memory_id)

    def restore(self, scope: Scope, memory_id: str) -> Memory:
        stored_row(self._backends.store, scope, memory_id)
        self._pipeline.execute(commands.Restore(**scope._asdict(), memory_id=memory_id))
        return self.get(scope, memory_id)

    def preview_restore(self, scope: Scope, memory_id: str) -> Effects:
        from nightfold.engine.dry_runs import of_restoring

        return of_restoring(self._backends, scope, stored_row(self._backends.store, scope, memory_id).id)

    def page(self, scope: Scope, listing: Listing, cursor: str | None, limit: int) -> Page:
        self._settings.check_metadata(listing.where)
        last = Cursor.load(cursor) if cursor else None
        after = (last.at, last.name) if last and last.at else None
        rows = list(islice(matching_rows(self._backends.store, scope, listing, after, limit + 1), limit + 1))
        more = Cursor(name=rows[limit - 1].id, at=rows[limit - 1].stated_at).dump() if len(rows) > limit else None
        return Page(items=[row.public() for row in rows[:limit]], next_cursor=more)
