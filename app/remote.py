"""The engine's groups of verbs, carried out by a Nightfold service over HTTP."""

import base64
import json
import logging
import re
import time
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, JsonValue

from nightfold.http import bodies
from nightfold.http.transport import Transport
from nightfold.producers.prepare import check_event
from nightfold.schemas.base import Scope
from nightfold.schemas.edits import Edit, NewFact, Part, RunRequest, WorkingValue
from nightfold.schemas.errors import NightfoldError, NotFoundError
from nightfold.schemas.events import Attachment, Event
from nightfold.schemas.explanations import Explanation
from nightfold.schemas.feed import ChangePage
from nightfold.schemas.listing import Listing
from nightfold.schemas.memories import HistoryEntry, Memory, Page
from nightfold.schemas.profile import Profile, ProfileRequest
from nightfold.schemas.receipts import Outcome, OutcomeStatus, Receipt, WaitTimeoutError
from nightfold.schemas.reports import DeadLetter, Export, ExportedMemory, PipelineStatus, Removal, Report, UserPage
from nightfold.schemas.search import ContextParts, ContextRequest, Hit, SearchRequest
from nightfold.schemas.settings.combined import Settings
from nightfold.schemas.settings.limits import Limits

logger = logging.getLogger(__name__)
Listed = TypeVar("Listed", bodies.ReportPage, bodies.DeadLetterPage)

# Long waits are made of short ones, which no proxy cuts off.
_LONGEST_WAIT = 20.0
_PAUSE = 0.1
_LARGEST_PAGE = 1000
_OPAQUE_ID = re.compile(r"[\w:-]{1,256}", re.ASCII)


def _segment(opaque_id: str, what: str) -> str:
    """Nightfold makes these ids itself, so one that would not fit in a path cannot exist."""
    if not _OPAQUE_ID.fullmatch(opaque_id):
        raise NotFoundError(f"There is no {what} with this id.")
    return opaque_id


def _json(model: BaseModel, **more: str) -> str:
    """Defaults are left out, so that an older service is not sent a field that it does not know."""
    if not more:
        return model.model_dump_json(exclude_defaults=True)
    return json.dumps(model.model_dump(mode="json", exclude_defaults=True) | more)


def _query(model: BaseModel) -> dict[str, Any]:
    fields = model.model_dump(mode="json", exclude_defaults=True)
    return {name: json.dumps(value) if isinstance(value, dict) else value for name, value in fields.items()}


def _arrays(documents: Sequence[str], limits: Limits) -> Iterator[str]:
    """JSON arrays of these documents, each within the limits of one request."""
    batch: list[str] = []
    room = 0
    for document in documents:
        size = len(document.encode()) + 1
        if batch and (size > room or len(batch) == limits.max_request_events):
            yield f"[{','.join(batch)}]"
            batch = []
        room = (room if batch else limits.max_request_bytes - len('{"tickets":[]}')) - size
        batch.append(document)
    if batch:
        yield f"[{','.join(batch)}]"


class _Api:
    """The connection, and what all groups of verbs need to know about the service."""

    def __init__(self, url: str, settings: Settings) -> None:
        self.settings = settings
        self._limits: Limits | None = None
        api_key = settings.api_key.get_secret_value() if settings.api_key else None
        self.http = Transport(url, api_key, settings.command_timeout + _LONGEST_WAIT + 10)

    def limits(self) -> Limits:
        """The service's own, which may differ from this process's settings."""
        self._limits = self._limits or Limits.model_validate(self.http.read(bodies.Identity, "GET /v1/me", {}).limits)
        return self._limits

    def chosen(self, tenant: str) -> str | None:
        """None unless the user chose this tenant. The key or the service then does."""
        return tenant if tenant != self.settings.tenant or "tenant" in self.settings.model_fields_set else None

    def of_tenant(self, tenant: str | None, **query: Any) -> dict[str, Any]:
        return ({"all_tenants": True} if tenant is None else {"tenant": self.chosen(tenant)}) | query

    def of_user(self, scope: Scope, **query: Any) -> dict[str, Any]:
        return self.of_tenant(scope.tenant, user_id=scope.user_id, **query)


class _Verbs:
    def __init__(self, api: _Api) -> None:
        self._api, self._http = api, api.http

    def _pages(self, model: type[Listed], route: str, query: dict[str, Any], limit: int) -> Iterator[Listed]:
        cursor = None
        while limit > 0:
            page = self._http.read(model, route, query | {"cursor": cursor, "limit": min(limit, _LARGEST_PAGE)})
            yield page
            if (cursor := page.next_cursor) is None:
                return
            limit -= len(page.items)


class _Events(_Verbs):
    def publish(self, events: Sequence[Event]) -> Receipt:
        documents = [
            event.model_dump_json(exclude_none=True, exclude=None if self._api.chosen(event.tenant) else {"tenant"})
            for event in events
        ]
        batches = self._batches(documents)
        if len(batches) > 1:
            # The service takes a request whole or not at all. Keep that promise across requests where we can.
            for event in events:
                check_event(event, self._api.limits())
        # The service holds a bulk call back until the workers have caught up.
        bulk = len(events) >= self._api.settings.batch_size
        receipts = [self._http.read(Receipt, "POST /v1/events", {}, batch, patient=bulk) for batch in batches]
        return Receipt(tickets=[ticket for receipt in receipts for ticket in receipt.tickets])

    def outcomes(self, receipt: Receipt) -> list[Outcome]:
        return [outcome for part in self._parts(receipt) for outcome in self._outcomes(part)]

    def wait(self, receipt: Receipt, timeout: float) -> list[Outcome]:
        deadline = time.monotonic() + timeout
        outcomes = []
        for part in self._parts(receipt):
            while True:
                left = max(0.0, deadline - time.monotonic())
                answer = self._outcomes(part, wait=True, timeout=min(left, _LONGEST_WAIT))
                if all(outcome.status != OutcomeStatus.PENDING for outcome in answer):
                    break
                if time.monotonic() >= deadline:
                    raise WaitTimeoutError(
                        f"The events are accepted, but not all were applied within {timeout:g} s. "
                        "Wait on the receipt again; `nightfold status` shows whether a worker runs.",
                        receipt,
                    )
                # A service that is stopping, or cut off from its store, may answer at once.
                time.sleep(_PAUSE)
            outcomes += answer
        return outcomes

    def outcome(self, scope: Scope, event_id: str) -> Outcome:
        return self._http.read(Outcome, "GET /v1/events/outcome", self._api.of_user(scope, event_id=event_id))

    def explain(self, scope: Scope, event_id: str) -> Explanation:
        return self._http.read(Explanation, "GET /v1/events/explanation", self._api.of_user(scope, event_id=event_id))

    def _batches(self, documents: Sequence[str]) -> list[str]:
        return list(_arrays(documents, self._api.limits())) if documents else []

    def _parts(self, receipt: Receipt) -> list[str]:
        tickets = [ticket.model_dump_json() for ticket in receipt.tickets]
        return [f'{{"tickets":{batch}}}' for batch in self._batches(tickets)]

    def _outcomes(self, part: str, **query: Any) -> list[Outcome]:
        return self._http.read(bodies.Outcomes, "POST /v1/events/outcomes", query, part).items


class _Recall(_Verbs):
    def search(self, tenant: str, request: SearchRequest, image: bytes | None = None) -> list[Hit]:
        if image is None:
            return self._http.read(bodies.Hits, "POST /v1/search", self._api.of_tenant(tenant), _json(request)).items
        self._api.limits().check("max_attachment_bytes", len(image), "The picture")
        body = _json(request, image=base64.b64encode(image).decode())
        return self._http.read(bodies.Hits, "POST /v1/search/image", self._api.of_tenant(tenant), body).items

    def context_parts(self, tenant: str, request: ContextRequest) -> ContextParts:
        return self._http.read(ContextParts, "POST /v1/context/parts", self._api.of_tenant(tenant), _json(request))

    def recalled(self, scope: Scope, memory_ids: Sequence[str]) -> None:
        if not memory_ids:
            return
        body = json.dumps({"user_id": scope.user_id, "memory_ids": list(memory_ids)})
        try:
            self._http.notify("POST /v1/recalls", self._api.of_tenant(scope.tenant), body)
        except NightfoldError as error:
            logger.warning("Recalls were not counted", extra={"code": error.code})


class _Sessions(_Verbs):
    def turns(self, scope: Scope, session_id: str | None, last: int) -> list[Memory]:
        return self._http.read(
            bodies.Turns, "GET /v1/turns", self._api.of_user(scope, session_id=session_id, last=last)
        ).items

    def working_items(self, scope: Scope, session_id: str) -> dict[str, JsonValue]:
        return self._http.read(
            bodies.WorkingItems, "GET /v1/working", self._api.of_user(scope, session_id=session_id)
        ).items

    def working_set(self, scope: Scope, value: WorkingValue) -> None:
        self._http.send("PUT /v1/working", self._api.of_tenant(scope.tenant), _json(value, user_id=scope.user_id))

    def working_delete(self, scope: Scope, session_id: str, name: str) -> None:
        self._http.send("DELETE /v1/working", self._api.of_user(scope, session_id=session_id, name=name))


class _Memories(_Verbs):
    def remember(self, scope: Scope, fact: NewFact) -> Memory:
        return self._http.read(
            Memory, "POST /v1/memories", self._api.of_tenant(scope.tenant), _json(fact, user_id=scope.user_id)
        )

    def get(self, scope: Scope, memory_id: str) -> Memory:
        return self._http.read(Memory, f"GET /v1/memories/{_segment(memory_id, 'memory')}", self._api.of_user(scope))

    def by_key(self, scope: Scope, key: str, project: str | None = None) -> Memory:
        if found := self._http.read(Page, "GET /v1/memories", self._api.of_user(scope, key=key, project=project)).items:
            return found[0]
        raise NotFoundError("This user has no fact with this key.")

    def history(self, scope: Scope, memory_id: str) -> list[HistoryEntry]:
        route = f"GET /v1/memories/{_segment(memory_id, 'memory')}/history"
        return self._http.read(bodies.History, route, self._api.of_user(scope)).items

    def update(self, scope: Scope, memory_id: str, edit: Edit) -> Memory:
        route = f"PATCH /v1/memories/{_segment(memory_id, 'memory')}"
        return self._http.read(Memory, route, self._api.of_user(scope), _json(edit))

    def restore(self, scope: Scope, memory_id: str) -> Memory:
        return self._http.read(
            Memory, f"POST /v1/memories/{_segment(memory_id, 'memory')}/restore", self._api.of_user(scope)
        )

    def page(self, scope: Scope, wanted: Listing, cursor: str | None, limit: int) -> Page:
        query = _query(wanted) | {
            "status": wanted.status or "any",
            "cursor": cursor,
            "limit": min(limit, _LARGEST_PAGE),
        }
        return self._http.read(Page, "GET /v1/memories", self._api.of_user(scope, **query))


class _Deletion(_Verbs):
    def forget(self, scope: Scope, memory_id: str, dry_run: bool = False) -> Removal:
        route = f"DELETE /v1/memories/{_segment(memory_id, 'memory')}"
        return self._http.read(Removal, route, self._api.of_user(scope, dry_run=dry_run or None))

    def erase(self, scope: Scope, part: Part, dry_run: bool = False) -> Removal:
        query = self._api.of_user(scope, **_query(part), dry_run=dry_run or None)
        return self._http.read(Removal, "POST /v1/users/erase", query)


class _Users(_Verbs):
    def page(self, tenant: str, cursor: str | None, limit: int) -> UserPage:
        query = self._api.of_tenant(tenant, cursor=cursor, limit=min(limit, _LARGEST_PAGE))
        return self._http.read(UserPage, "GET /v1/users", query)

    def profile(self, scope: Scope, request: ProfileRequest) -> Profile:
        return self._http.read(Profile, "GET /v1/profile", self._api.of_user(scope, **_query(request)))

    def changes(self, tenant: str, cursor: str | None, user_id: str | None, wait: float) -> ChangePage:
        query = self._api.of_tenant(tenant, cursor=cursor, user_id=user_id, wait=min(wait, _LONGEST_WAIT))
        return self._http.read(ChangePage, "GET /v1/changes", query)

    def export(self, scope: Scope) -> Export:
        return self._http.read(Export, "GET /v1/users/export", self._api.of_user(scope), patient=True)

    def load(self, scope: Scope, memories: Sequence[ExportedMemory]) -> dict[str, int]:
        body = _json(bodies.ExportedMemories(memories=list(memories)))
        return self._http.read(bodies.Loaded, "POST /v1/users/import", self._api.of_user(scope), body).model_dump()


class _Attachments(_Verbs):
    def upload(self, scope: Scope, data: bytes, name: str | None) -> Attachment:
        self._api.limits().check("max_attachment_bytes", len(data), "The file")
        return self._http.read(Attachment, "POST /v1/attachments", self._api.of_user(scope, name=name), data)

    def download(self, scope: Scope, digest: str) -> bytes:
        return self._http.send(f"GET /v1/attachments/{_segment(digest, 'attachment')}", self._api.of_user(scope))


class _Runs(_Verbs):
    def consolidate(self, tenant: str, request: RunRequest, *, wait: bool = True) -> Report:
        query = self._api.of_tenant(tenant, wait=wait)
        return self._http.read(Report, "POST /v1/consolidations", query, _json(request), patient=True)

    def get(self, tenant: str, run_id: str) -> Report:
        return self._http.read(Report, f"GET /v1/consolidations/{_segment(run_id, 'run')}", self._api.of_tenant(tenant))

    def latest(self, tenant: str, limit: int) -> list[Report]:
        pages = self._pages(bodies.ReportPage, "GET /v1/consolidations", self._api.of_tenant(tenant), limit)
        return [report for page in pages for report in page.items]

    def undo(self, tenant: str, run_id: str) -> Report:
        route = f"POST /v1/consolidations/{_segment(run_id, 'run')}/undo"
        return self._http.read(Report, route, self._api.of_tenant(tenant), patient=True)


class _DeadLetters(_Verbs):
    def latest(self, tenant: str | None, limit: int) -> list[DeadLetter]:
        pages = self._pages(bodies.DeadLetterPage, "GET /v1/dead-letters", self._api.of_tenant(tenant), limit)
        return [letter for page in pages for letter in page.items]

    def discard(self, tenant: str | None, letter_id: str) -> None:
        self._http.send(f"DELETE /v1/dead-letters/{_segment(letter_id, 'dead letter')}", self._api.of_tenant(tenant))

    def retry(self, tenant: str | None, letter_id: str) -> Receipt:
        route = f"POST /v1/dead-letters/{_segment(letter_id, 'dead letter')}/retry"
        return self._http.read(Receipt, route, self._api.of_tenant(tenant))


class _Health(_Verbs):
    def status(self) -> PipelineStatus:
        return self._http.read(PipelineStatus, "GET /v1/status", {})


class RemoteService:
    """It connects on first use."""

    def __init__(self, url: str, settings: Settings) -> None:
        self._api = api = _Api(url, settings)
        self.events, self.recall, self.sessions = _Events(api), _Recall(api), _Sessions(api)
        self.memories, self.deletion, self.users = _Memories(api), _Deletion(api), _Users(api)
        self.attachments, self.runs = _Attachments(api), _Runs(api)
        self.dead_letters, self.health = _DeadLetters(api), _Health(api)

    def close(self, drain: bool = True) -> None:
        """There is nothing to drain: the service goes on with what it accepted."""
        self._api.http.close()
