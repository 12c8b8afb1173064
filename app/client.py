"""The Python API. It checks arguments and leaves the work to a local engine or a remote service."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from nightfold.arguments import Media, checked_count, checked_id, listed, media_bytes, media_name, read_receipt
from nightfold.producers.history import recognise
from nightfold.producers.messages import to_events
from nightfold.schemas.base import Scope, parse
from nightfold.schemas.edits import Edit, NewFact, Part, RunRequest, WorkingValue
from nightfold.schemas.errors import InvalidInputError, SetupError
from nightfold.schemas.events import Attachment, Event
from nightfold.schemas.explanations import Explanation
from nightfold.schemas.feed import ChangePage
from nightfold.schemas.listing import Listing
from nightfold.schemas.memories import HistoryEntry, Memory, Status
from nightfold.schemas.profile import Profile, ProfileRequest
from nightfold.schemas.receipts import Outcome, Receipt, Ticket
from nightfold.schemas.reports import DeadLetter, Export, PipelineStatus, Removal, Report
from nightfold.schemas.search import Context, ContextRequest, Hit, SearchRequest
from nightfold.schemas.settings.combined import Settings

if TYPE_CHECKING:
    from nightfold.engine.local import Engine
    from nightfold.remote import RemoteService

# The type checker holds both to every call that is made here.
Service: TypeAlias = "Engine | RemoteService"

logger = logging.getLogger(__name__)

_PAGE, _CHANGES_PAUSE = 500, 0.1
# An agent that never waits must not grow for ever. Older events are applied before newer ones anyway.
_MOST_TICKETS_KEPT = 100_000


class Working:
    """A conversation's named JSON values."""

    def __init__(self, service: Service, scope: Scope, session_id: str) -> None:
        self._sessions, self._scope, self._session_id = service.sessions, scope, session_id

    def set(self, name: str, value: Any, ttl: float | None = None) -> None:
        """Keep a JSON value for `ttl` seconds, or for the `working_ttl` setting."""
        fields = {"session_id": self._session_id, "name": name, "value": value, "ttl": ttl}
        self._sessions.working_set(self._scope, parse(WorkingValue, fields))

    def get(self, name: str, default: Any = None) -> Any:
        return self.items().get(name, default)

    def delete(self, name: str) -> None:
        self._sessions.working_delete(self._scope, self._session_id, checked_id("name", name))

    def items(self) -> dict[str, Any]:
        """The values that have not expired, by name."""
        return self._sessions.working_items(self._scope, self._session_id)


class Client:
    """Safe across threads. Every verb takes the user; the tenant is the connection's."""

    def __init__(self, service: Service, settings: Settings) -> None:
        self._service, self.settings, self.tenant = service, settings, settings.tenant
        self._closed = False
        self._unawaited: deque[Ticket] = deque(maxlen=_MOST_TICKETS_KEPT)
        self._lock = threading.Lock()

    @property
    def service(self) -> Service:
        if self._closed:
            raise SetupError("This connection is closed. Open another with nightfold.connect().")
        return self._service

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._close(drain=kind is not KeyboardInterrupt)

    def close(self) -> None:
        """Flush recall counts. On a folder, first apply what this client published."""
        self._close(drain=True)

    def _close(self, drain: bool) -> None:
        if not self._closed:
            self._closed = True
            self._service.close(drain)

    def publish(self, events: Iterable[Event | Mapping[str, Any]] | Event | Mapping[str, Any]) -> Receipt:
        """Publish events. They are durable on return; if one is invalid, none is sent."""
        given = [events] if isinstance(events, Event | Mapping | str) else events
        receipt = self.service.events.publish([self._event(event, place) for place, event in enumerate(given)])
        with self._lock:
            self._unawaited += receipt.tickets
        return receipt

    def add(
        self,
        messages: object,
        *,
        user_id: str,
        session_id: str | None = None,
        agent_id: str | None = None,
        project: str | None = None,
        idempotency_key: str | None = None,
        transcript: bool = False,
        metadata: Mapping[str, Any] | None = None,
        timestamp: datetime | str | None = None,
        attachments: Sequence[Media | Attachment] = (),
    ) -> Receipt:
        """Publish a string, or messages as a model's API or an agent framework gives them.

        Pass only the new messages, or the whole conversation each time with `transcript=True`. A call that is repeated
        with the same `idempotency_key` adds nothing. `attachments` go with the last message.
        """
        scope = self._scope(user_id)
        events, skipped = to_events(
            messages,
            user_id=scope.user_id,
            tenant=scope.tenant,
            session_id=session_id,
            agent_id=agent_id,
            project=project,
            idempotency_key=idempotency_key,
            metadata=metadata,
            timestamp=timestamp,
            attachments=self._attached(attachments, user_id),
            local_time=True,
        )
        recognise(events, partial(self.service.sessions.turns, scope, session_id), transcript=transcript)
        return self.publish(events).model_copy(update={"skipped": skipped})

    def wait(self, receipt: Receipt | Mapping[str, Any] | str | None = None, timeout: float = 60) -> list[Outcome]:
        """Return once the events are searchable. With no receipt: all that were published since the last such call."""
        if receipt is not None:
            return self.service.events.wait(read_receipt(receipt), timeout)
        with self._lock:
            tickets = list(self._unawaited)
        outcomes = self.service.events.wait(Receipt(tickets=tickets), timeout)
        awaited = set(map(id, tickets))
        with self._lock:
            while self._unawaited and id(self._unawaited[0]) in awaited:
                self._unawaited.popleft()
        return outcomes

    def outcomes(self, receipt: Receipt | Mapping[str, Any] | str) -> list[Outcome]:
        """Each event's outcome as it stands now."""
        return self.service.events.outcomes(read_receipt(receipt))

    def outcome(self, event_id: str, *, user_id: str) -> Outcome:
        """The outcome of an event without its receipt. One that may have been erased or lost is `unknown`."""
        return self.service.events.outcome(self._scope(user_id), checked_id("event_id", event_id))

    def search(
        self,
        query: str = "",
        *,
        user_id: str | Sequence[str],
        project: str | None = None,
        limit: int = 10,
        kinds: Sequence[str] | None = None,
        types: Sequence[str] | None = None,
        where: Mapping[str, Any] | None = None,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        as_of: datetime | str | None = None,
        min_score: float | None = None,
        archived: bool = False,
        rerank: bool = False,
        track: bool = True,
        now: datetime | None = None,
        image: Media | None = None,
    ) -> list[Hit]:
        """The best memories for a query or an example picture, of one user or several."""
        request = {
            "query": query,
            "user_id": user_id,
            "project": project,
            "limit": limit,
            "kinds": listed(kinds),
            "types": listed(types),
            "where": where,
            "since": since,
            "until": until,
            "as_of": as_of,
            "min_score": min_score,
            "archived": archived,
            "rerank": rerank,
            "track": track,
            "now": now,
        }
        picture = None if image is None else media_bytes(image, self.settings)
        return self.service.recall.search(self.tenant, parse(SearchRequest, request, local_time=True), picture)

    def context(
        self,
        query: str,
        *,
        user_id: str | Sequence[str],
        session_id: str | None = None,
        project: str | None = None,
        max_tokens: int = 800,
        where: Mapping[str, Any] | None = None,
        rerank: bool = False,
        track: bool = True,
        now: datetime | None = None,
        explain: bool = False,
        template: str | None = None,
        count_tokens: Callable[[str], int] | None = None,
    ) -> Context:
        """A block for the prompt: constraints, what is relevant, working memory and the last turns."""
        from nightfold.engine.context import build_context

        fields = {"query": query, "user_id": user_id, "session_id": session_id, "max_tokens": max_tokens}
        fields |= {"project": project, "explain": explain}
        request = parse(ContextRequest, fields | {"where": where, "rerank": rerank, "track": track, "now": now})
        return build_context(self.service.recall, self.tenant, request, template, count_tokens)

    def turns(self, *, user_id: str, session_id: str | None = None, last: int = 10) -> list[Memory]:
        """A conversation's last turns, oldest first."""
        session = None if session_id is None else checked_id("session_id", session_id)
        return self.service.sessions.turns(self._scope(user_id), session, checked_count("last", last))

    def working(self, *, user_id: str, session_id: str) -> Working:
        """A conversation's named JSON values, each with a time to live."""
        return Working(self.service, self._scope(user_id), checked_id("session_id", session_id))

    def remember(
        self,
        text: str,
        *,
        user_id: str,
        type: str | None = None,
        key: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        pinned: bool | None = None,
        project: str | None = None,
        agent_id: str | None = None,
        ttl: float | None = None,
        timestamp: datetime | str | None = None,
        idempotency_key: str | None = None,
        attachments: Sequence[Media | Attachment] = (),
    ) -> Memory:
        """Store a fact as it is given. The same `key` overwrites; a repeat returns the fact that it reinforced."""
        fields: dict[str, object] = {"text": text, "type": type, "key": key, "metadata": metadata or {}}
        fields |= {"project": project, "agent_id": agent_id, "ttl": ttl, "idempotency_key": idempotency_key}
        fact = parse(NewFact, fields | {"pinned": pinned, "timestamp": timestamp}, local_time=True)
        fact.attachments = self._attached(attachments, user_id)
        return self.service.memories.remember(self._scope(user_id), fact)

    def get(self, memory_id: str, *, user_id: str) -> Memory:
        """One memory, of any status."""
        return self.service.memories.get(self._scope(user_id), checked_id("memory_id", memory_id))

    def get_by_key(self, key: str, *, user_id: str, project: str | None = None) -> Memory:
        """The fact that was remembered under this key. Each project has keys of its own."""
        return self.service.memories.by_key(
            self._scope(user_id), checked_id("key", key), parse(Part, {"project": project}).project
        )

    def history(self, memory_id: str, *, user_id: str) -> list[HistoryEntry]:
        """What happened to a memory, when and why, oldest first."""
        return self.service.memories.history(self._scope(user_id), checked_id("memory_id", memory_id))

    def update(
        self,
        memory_id: str,
        *,
        user_id: str,
        text: str | None = None,
        type: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        pinned: bool | None = None,
        ttl: float | None = None,
    ) -> Memory:
        """Change what is given, and keep the id. `ttl` renews a fact that has a time to live."""
        edit = parse(Edit, {"text": text, "type": type, "metadata": metadata, "pinned": pinned, "ttl": ttl})
        return self.service.memories.update(self._scope(user_id), checked_id("memory_id", memory_id), edit)

    def restore(self, memory_id: str, *, user_id: str) -> Memory:
        """Make an archived, merged, superseded or withdrawn memory active, until there is new evidence."""
        return self.service.memories.restore(self._scope(user_id), checked_id("memory_id", memory_id))

    def forget(self, memory_id: str, *, user_id: str, dry_run: bool = False) -> Removal:
        """Delete a memory, with its copies, its history, what was made from it and its words in the episodes."""
        return self.service.deletion.forget(self._scope(user_id), checked_id("memory_id", memory_id), dry_run)

    def memories(
        self,
        *,
        user_id: str,
        kinds: Sequence[str] | None = None,
        status: str | None = Status.ACTIVE,
        types: Sequence[str] | None = None,
        project: str | None = None,
        where: Mapping[str, Any] | None = None,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        now: datetime | None = None,
    ) -> Iterator[Memory]:
        """All of a user's memories that match, oldest first. A status of None or "any" means any."""
        sorts = {"kinds": listed(kinds), "types": listed(types), "status": None if status == "any" else status}
        filters = {"project": project, "where": where, "since": since, "until": until, "now": now}
        scope, wanted = self._scope(user_id), parse(Listing, {**sorts, **filters}, local_time=True)
        return _paged(lambda cursor: self.service.memories.page(scope, wanted, cursor, _PAGE))

    def profile(
        self,
        *,
        user_id: str,
        project: str | None = None,
        where: Mapping[str, Any] | None = None,
        limit: int = 40,
        now: datetime | None = None,
    ) -> Profile:
        """Who this is now: the lasting facts, and a text with each one's date and source."""
        request = parse(ProfileRequest, {"project": project, "where": where, "limit": limit, "now": now})
        return self.service.users.profile(self._scope(user_id), request)

    def explain(self, event_id: str, *, user_id: str) -> Explanation:
        """What was made of each clause of that turn, and why. The id of the turn, or of a fact of it, also serves."""
        return self.service.events.explain(self._scope(user_id), checked_id("event_id", event_id))

    def changes(self, cursor: str | None = None, user_id: str | None = None, wait: float = 0) -> ChangePage:
        """The tenant's changes after the cursor, from the oldest kept, or from "now". With none, `wait` for some."""
        user = None if user_id is None else checked_id("user_id", user_id)
        deadline = time.monotonic() + wait
        while True:
            page = self.service.users.changes(self.tenant, cursor, user, max(deadline - time.monotonic(), 0))
            if page.items or (left := deadline - time.monotonic()) <= 0:
                return page
            cursor = page.cursor
            time.sleep(min(left, _CHANGES_PAUSE))

    def users(self) -> Iterator[str]:
        """The ids of the tenant's users who have memories."""
        return _paged(lambda cursor: self.service.users.page(self.tenant, cursor, _PAGE))

    def export(self, *, user_id: str) -> Export:
        """Everything that is held about a user."""
        return self.service.users.export(self._scope(user_id))

    def erase(
        self,
        *,
        user_id: str,
        project: str | None = None,
        session_id: str | None = None,
        before: datetime | str | None = None,
        dry_run: bool = False,
    ) -> Removal:
        """Delete everything that is held about a user, or only what meets all of the conditions given."""
        part = parse(Part, {"project": project, "session_id": session_id, "before": before}, local_time=True)
        return self.service.deletion.erase(self._scope(user_id), part, dry_run)

    def attach(self, media: Media, *, user_id: str, caption: str | None = None) -> Attachment:
        """Store a picture or recording, from bytes or a path, for an event or fact to cite."""
        attachment = self.service.attachments.upload(
            self._scope(user_id), media_bytes(media, self.settings), media_name(media)
        )
        return parse(Attachment, attachment.model_dump() | {"caption": caption})

    def download(self, digest: str, *, user_id: str) -> bytes:
        """An attachment's bytes."""
        return self.service.attachments.download(self._scope(user_id), digest)

    def consolidate(self, user_id: str | None = None, now: datetime | None = None, dry_run: bool = False) -> Report:
        """Merge, decay and prune one user's memories, or those of everyone in the tenant who changed or is due."""
        return self.service.runs.consolidate(
            self.tenant, parse(RunRequest, {"user_id": user_id, "now": now, "dry_run": dry_run})
        )

    def runs(self, limit: int = 20) -> list[Report]:
        """The latest consolidation runs, with their counts."""
        return self.service.runs.latest(self.tenant, checked_count("limit", limit))

    def run(self, run_id: str) -> Report:
        """One run, with each change and its reason."""
        return self.service.runs.get(self.tenant, checked_id("run_id", run_id))

    def undo(self, run_id: str) -> Report:
        """Take back what a run merged, archived or composed, or all that a rebuild did."""
        return self.service.runs.undo(self.tenant, checked_id("run_id", run_id))

    def status(self) -> PipelineStatus:
        """Lag, dead letters, and what is wrong if anything is."""
        return self.service.health.status()

    def dead_letters(self, limit: int = 100, *, all_tenants: bool = False) -> list[DeadLetter]:
        """Records that were set aside, newest first. `all_tenants` includes those too broken to name one."""
        return self.service.dead_letters.latest(None if all_tenants else self.tenant, checked_count("limit", limit))

    def retry(self, letter_id: str, *, all_tenants: bool = False) -> Receipt:
        """Publish a dead letter again."""
        return self.service.dead_letters.retry(None if all_tenants else self.tenant, checked_id("letter_id", letter_id))

    def discard(self, letter_id: str, *, all_tenants: bool = False) -> None:
        """Delete a dead letter for good."""
        self.service.dead_letters.discard(None if all_tenants else self.tenant, checked_id("letter_id", letter_id))

    def _scope(self, user_id: str) -> Scope:
        return Scope(self.tenant, checked_id("user_id", user_id))

    def _event(self, given: object, place: int) -> Event:
        event = given if isinstance(given, Event) else parse(Event, given, f"Event {place}", local_time=True)
        if "tenant" not in event.model_fields_set:
            return event.model_copy(update={"tenant": self.tenant})
        if event.tenant != self.tenant and "tenant" in self.settings.model_fields_set:
            raise InvalidInputError(
                f"Event {place} is for the tenant {event.tenant!r}, and this connection for {self.tenant!r}."
            )
        return event

    def _attached(self, attachments: Sequence[Media | Attachment], user_id: str) -> list[Attachment]:
        attached = []
        for item in attachments:
            if isinstance(item, Attachment):
                attached.append(item)
                continue
            try:
                attached.append(self.attach(item, user_id=user_id))
            except InvalidInputError as error:
                logger.warning("An attachment was refused, and its text is stored without it")
                attached.append(Attachment.refused(str(error), media_name(item)))
        return attached


def _paged(fetch: Callable[[str | None], Any]) -> Iterator[Any]:
    page = fetch(None)
    yield from page.items
    while page.next_cursor:
        page = fetch(page.next_cursor)
        yield from page.items
