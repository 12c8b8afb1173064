"""`Service`, carried out in this process: reads go to the store, and every change goes through the log."""

import json
import logging
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pydantic import JsonValue

from nightfold.engine import health, incidents, listing, removing
from nightfold.engine.backends import Backends
from nightfold.engine.pipeline import Pipeline
from nightfold.engine.runs import Runs
from nightfold.language.priority import searching
from nightfold.producers.exported import clean_memory
from nightfold.producers.prepare import (
    clean_fact,
    clean_json,
    clean_metadata,
    clean_text,
    store_attachment,
)
from nightfold.schemas import commands
from nightfold.schemas.base import Scope, digest, utc_now
from nightfold.schemas.edits import Edit, NewFact, Part, RunRequest, WorkingValue
from nightfold.schemas.errors import InvalidInputError, NotFoundError, no_such_memory
from nightfold.schemas.events import Attachment, Event
from nightfold.schemas.memories import HistoryEntry, LinkType, Memory, Page, Status
from nightfold.schemas.receipts import Outcome, Receipt
from nightfold.schemas.reports import (
    DeadLetter,
    Effects,
    Export,
    ExportedMemory,
    Incident,
    PipelineStatus,
    Removal,
    Report,
    UserPage,
)
from nightfold.schemas.search import ContextParts, ContextRequest, Hit, SearchRequest
from nightfold.schemas.settings.combined import Settings
from nightfold.schemas.steering import ChangePage, Explanation, Listing, Profile, ProfileRequest
from nightfold.schemas.stored import WORKING, StoredMemory, keyed_id, session_tag
from nightfold.storage.folders import check_writable, holds_store
from nightfold.storage.store import Selection

if TYPE_CHECKING:
    from nightfold.language.encoders.base import Vectors

logger = logging.getLogger(__name__)

_CHANGES_PAUSE = 0.1


class Engine(Backends):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.pipeline = Pipeline(self)
        self.consolidation = Runs(self, self.pipeline)

    def open(self) -> None:
        """Refuse an unusable folder at once, and take up what an earlier process left in its log."""
        if self.settings.kafka_servers:
            return
        if not self.settings.weaviate_url and not holds_store(self.folder):
            check_writable(self.folder)
            return
        self.editions.for_reading()
        queued = self.shelves.recordings.count() or (self.settings.llm_url and self.shelves.extractions.count())
        if self.log.backlog().pending or queued:
            self.pipeline.inline.start()

    def warm(self) -> None:
        """Load what a search needs, and start the worker where this process is to run one."""
        _ = self.searcher, self.encoder()
        self.pipeline.inline.start()

    def close(self, drain: bool = True) -> None:
        self.pipeline.close(drain)
        super().close()

    def publish(self, events: Sequence[Event]) -> Receipt:
        return self.pipeline.publish(events)

    def outcomes(self, receipt: Receipt) -> list[Outcome]:
        return self.pipeline.outcomes.of(receipt)

    def wait(self, receipt: Receipt, timeout: float) -> list[Outcome]:
        self.pipeline.wait(receipt, timeout)
        return self.outcomes(receipt)

    def outcome(self, scope: Scope, event_id: str) -> Outcome:
        return self.pipeline.outcomes.of_event(scope, event_id)

    def search(self, tenant: str, request: SearchRequest, image: bytes | None = None) -> list[Hit]:
        self._check_query(request)
        self.settings.check("max_hits", request.limit, "limit")
        with searching():
            hits = self.searcher.search(tenant, request, self._image_vector(request.query, image))
        if request.track:
            for user_id in request.user_ids:
                self.recalled(Scope(tenant, user_id), [hit.id for hit in hits if hit.user_id == user_id])
        return hits

    def context_parts(self, tenant: str, request: ContextRequest) -> ContextParts:
        self._check_query(request)
        self.pipeline.let_catch_up(scope := Scope(tenant, request.user_ids[0]))
        pending = self.pipeline.unapplied_turns(scope, request.session_id)
        with searching():
            return self.searcher.context_parts(tenant, request, pending)

    def recalled(self, scope: Scope, memory_ids: Sequence[str]) -> None:
        if memory_ids:
            self.pipeline.recalls.add(scope, memory_ids)

    def turns(self, scope: Scope, session_id: str | None, last: int) -> list[Memory]:
        pending = self.pipeline.unapplied_turns(scope, session_id)
        selection = Selection(
            tags=[session_tag(session_id)], statuses=[Status.ACTIVE, Status.ARCHIVED], newest_first=True, limit=last
        )
        turns = {row.id: row.public() for row in reversed(list(self.store.find(scope, selection)))}
        stored = self.store.get(scope, [turn.id for turn in pending])
        turns.update(
            {turn.id: turn for turn in pending if turn.id not in turns and not _is_withdrawn(stored.get(turn.id))}
        )
        live = (turn for turn in turns.values() if not turn.has_expired(utc_now()))
        return sorted(live, key=lambda turn: turn.valid_from)[-last:] if last else []

    def working_items(self, scope: Scope, session_id: str) -> dict[str, JsonValue]:
        rows = self.store.find(scope, Selection(tags=[session_tag(session_id, WORKING)]))
        return {row.key or "": json.loads(row.text) for row in rows if row.expires_at and row.expires_at > utc_now()}

    def working_set(self, scope: Scope, value: WorkingValue) -> None:
        self.settings.check_ids(session_id=value.session_id, name=value.name)
        value = value.model_copy(
            update={"value": clean_json(value.value, self.settings.policies.of(scope.tenant), value.name)}
        )
        self.pipeline.execute(commands.SetWorking(**scope._asdict(), value=value))

    def working_delete(self, scope: Scope, session_id: str, name: str) -> None:
        self.pipeline.execute(commands.DeleteWorking(**scope._asdict(), session_id=session_id, name=name))

    def remember(self, scope: Scope, fact: NewFact) -> Memory:
        """A repeat returns the fact that it was merged into."""
        command = commands.Remember(**scope._asdict(), fact=clean_fact(fact, scope.tenant, self.settings))
        command.fact.timestamp = fact.timestamp or self.pipeline.now()
        if fact.idempotency_key:
            command.id = digest(fact.idempotency_key)
        self.pipeline.execute(command)
        row = self._row(scope, command.memory_id, even_expired=True)
        while survivors := row.linked(LinkType.MERGED_INTO):
            row = self._row(scope, survivors[0], even_expired=True)
        return row.public()

    def get(self, scope: Scope, memory_id: str) -> Memory:
        return self._row(scope, memory_id).public()

    def keyed(self, scope: Scope, key: str, project: str | None = None) -> Memory:
        for row in self.store.get(scope, [keyed_id(scope, key, project)]).values():
            if not row.has_expired(utc_now()):
                return row.public()
        raise NotFoundError("This user has no fact with that key.")

    def history(self, scope: Scope, memory_id: str) -> list[HistoryEntry]:
        return self._row(scope, memory_id).history

    def update(self, scope: Scope, memory_id: str, edit: Edit) -> Memory:
        if not edit.model_dump(exclude_none=True):
            raise InvalidInputError("There is nothing to change. Give a text, a type, metadata, pinned or a ttl.")
        self.settings.check_metadata(edit.metadata)
        policy = self.settings.policies.of(scope.tenant)
        cleaned = {
            "text": edit.text and clean_text(edit.text, policy),
            "metadata": edit.metadata and clean_metadata(edit.metadata, policy),
        }
        self._row(scope, memory_id)
        self.pipeline.execute(
            commands.Update(**scope._asdict(), memory_id=memory_id, edit=edit.model_copy(update=cleaned))
        )
        return self.get(scope, memory_id)

    def restore(self, scope: Scope, memory_id: str) -> Memory:
        self._row(scope, memory_id)
        self.pipeline.execute(commands.Restore(**scope._asdict(), memory_id=memory_id))
        return self.get(scope, memory_id)

    def preview_restore(self, scope: Scope, memory_id: str) -> Effects:
        from nightfold.engine.previews import of_restoring

        return of_restoring(self, scope, self._row(scope, memory_id).id)

    def forget(self, scope: Scope, memory_id: str, dry_run: bool = False) -> Removal:
        return removing.forget(self, self.pipeline, self._row(scope, memory_id, even_expired=True), dry_run)

    def erase(self, scope: Scope, part: Part, dry_run: bool = False) -> Removal:
        return removing.erase(self, self.pipeline, scope, part, dry_run)

    def page(self, scope: Scope, wanted: Listing, cursor: str | None, limit: int) -> Page:
        self.settings.check_metadata(wanted.where)
        return listing.page(self.store, scope, wanted, cursor, limit)

    def profile(self, scope: Scope, request: ProfileRequest) -> Profile:
        self.pipeline.let_catch_up(scope)
        return listing.profile(self.store, scope, request)

    def explain(self, scope: Scope, event_id: str) -> Explanation:
        from nightfold.engine.explaining import explain

        named = self.store.get(scope, [event_id]).get(event_id)
        return explain(self, scope, self.outcome(scope, named.event_ids[0] if named and named.event_ids else event_id))

    def changes(self, tenant: str, cursor: str | None, user_id: str | None, wait: float) -> ChangePage:
        key, deadline = user_id and Scope(tenant, user_id).key, time.monotonic() + wait
        while True:
            found = listing.changes(self.feed, tenant, cursor, lambda item: key in (None, item.scope))
            if found.items or (left := deadline - time.monotonic()) <= 0:
                return found
            cursor = found.cursor
            time.sleep(min(left, _CHANGES_PAUSE))

    def users(self, tenant: str, cursor: str | None, limit: int) -> UserPage:
        return listing.users(self.shelves, tenant, cursor, limit)

    def export(self, scope: Scope) -> Export:
        return listing.export(self, scope)

    def load(self, scope: Scope, memories: Sequence[ExportedMemory]) -> dict[str, int]:
        cleaned = [clean_memory(memory, scope, self.settings) for memory in memories]
        return self.pipeline.execute(commands.Load(**scope._asdict(), memories=cleaned))

    def upload(self, scope: Scope, data: bytes, name: str | None) -> Attachment:
        if self.settings.kafka_servers and not self.settings.blob_url:
            logger.warning(
                "Workers can read and erase attachments only if they share this folder: set NIGHTFOLD_BLOB_URL"
            )
        return store_attachment(self.blobs, self.settings, scope, data, name)

    def download(self, scope: Scope, digest: str) -> bytes:
        return self.blobs.get(scope, digest)

    def consolidate(self, tenant: str, request: RunRequest, wait: bool = True) -> Report:
        return self.consolidation.consolidate(tenant, request, wait=wait)

    def run(self, tenant: str, run_id: str) -> Report:
        return self.consolidation.report(tenant, run_id)

    def runs(self, tenant: str, limit: int) -> list[Report]:
        return self.consolidation.latest(tenant, limit)

    def undo(self, tenant: str, run_id: str) -> Report:
        return self.consolidation.undo(tenant, run_id)

    def preview_undo(self, tenant: str, run_id: str) -> Effects:
        return self.consolidation.preview_undo(tenant, run_id)

    def status(self) -> PipelineStatus:
        return health.pipeline_status(self, self.pipeline, self.consolidation)

    def incidents(self) -> list[Incident]:
        """Those that the workers have recorded, and nobody has acknowledged. The log is not asked."""
        return incidents.recorded(self)

    def dead_letters(self, tenant: str | None, limit: int) -> list[DeadLetter]:
        return health.dead_letters(self, tenant, limit)

    def discard(self, tenant: str | None, letter_id: str) -> None:
        health.discard(self, tenant, letter_id)

    def retry(self, tenant: str | None, letter_id: str) -> Receipt:
        return health.retry(self, self.pipeline, tenant, letter_id)

    def _row(self, scope: Scope, memory_id: str, *, even_expired: bool = False) -> StoredMemory:
        row = self.store.get(scope, [memory_id]).get(memory_id)
        if row is None or row.kind == WORKING or (row.has_expired(utc_now()) and not even_expired):
            raise no_such_memory(memory_id)
        return row

    def _check_query(self, request: SearchRequest | ContextRequest) -> None:
        self.settings.check("max_query_bytes", len(request.query.encode()), "The query")
        self.settings.check_metadata(request.where)
        for user_id in request.user_ids:
            self.settings.check_ids(user_id=user_id)

    def _image_vector(self, query: str, image: bytes | None) -> "Vectors | None":
        if image is not None:
            self.settings.check("max_attachment_bytes", len(image), "The picture")
            self.editions.check_image_model(self.senses.image_model)
            return self.senses.image_vector(image)
        # Only a store that holds pictures pays for asking whether their model reads text too.
        return self.senses.text_vector(query) if self.editions.holds_pictures else None


def _is_withdrawn(row: StoredMemory | None) -> bool:
    return row is not None and row.status == Status.WITHDRAWN
