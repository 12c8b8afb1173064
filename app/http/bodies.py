"""The bodies that exist only over HTTP. The service and its Python client share them; no web framework is loaded."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field, JsonValue

from nightfold.schemas.base import Encodable, Id, Input, Metadata, Output, Text
from nightfold.schemas.edits import NewFact, WorkingValue
from nightfold.schemas.events import Attachment, Event
from nightfold.schemas.keys import Rights
from nightfold.schemas.memories import HistoryEntry, Memory
from nightfold.schemas.receipts import Outcome, Receipt
from nightfold.schemas.reports import DeadLetter, ExportedMemory, Report
from nightfold.schemas.search import Hit, SearchRequest
from nightfold.schemas.times import Moment


class EventBatch(Input):
    events: list[Event]


class NewMessages(Input):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"user_id": "emma", "messages": [{"role": "user", "content": "I'm allergic to peanuts."}]}]
        }
    )

    user_id: Id
    messages: Annotated[str | dict[str, JsonValue] | list[str | dict[str, JsonValue]], Encodable]
    """A string, or chat messages as a model's API or an agent framework writes them."""
    session_id: Id | None = None
    agent_id: Id | None = None
    project: Id | None = None
    idempotency_key: Id | None = None
    """Sending the same key again adds nothing."""
    transcript: bool = False
    """These are the whole conversation so far: those that were sent before are duplicates. Needs a `session_id`."""
    timestamp: Moment | None = None
    metadata: Metadata | None = None
    attachments: list[Attachment] = Field(default_factory=list, max_length=100)
    """They go with the last message."""


class Published(Receipt):
    """The receipt. Post it to `/v1/events/outcomes` to learn what became of the events."""

    outcomes: list[Outcome] | None = None
    """Set when the call waited."""


class ImageSearch(SearchRequest):
    query: Text = ""
    image: str
    """The example picture, in Base64."""


class UserFact(NewFact):
    model_config = ConfigDict(json_schema_extra={"examples": [{"user_id": "emma", "text": "Emma lives in Hamburg."}]})

    user_id: Id


class UserWorkingValue(WorkingValue):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"user_id": "emma", "session_id": "s1", "name": "trip", "value": "Lisbon"}]}
    )

    user_id: Id


class ExportedMemories(Input):
    memories: list[ExportedMemory]
    """Turns before their facts, and facts before what is made of them."""


class Loaded(Output):
    stored: int
    duplicate: int
    """Held already, or forgotten."""


class Recalled(Input):
    user_id: Id
    memory_ids: list[Annotated[str, Field(max_length=64)]] = Field(max_length=10_000)


class Outcomes(Output):
    items: list[Outcome]


class Hits(Output):
    items: list[Hit]
    """Best first."""


class Turns(Output):
    items: list[Memory]
    """Oldest first."""


class History(Output):
    items: list[HistoryEntry]


class WorkingItems(Output):
    items: dict[str, JsonValue]


class ReportPage(Output):
    items: list[Report]
    next_cursor: str | None = None


class DeadLetterPage(Output):
    items: list[DeadLetter]
    next_cursor: str | None = None


class Identity(Output):
    """What the caller may do, and how much at once."""

    tenant: str
    user_id: str | None = None
    """Set for a key that is bound to one user. So are the next two."""
    project: str | None = None
    agent_id: str | None = None
    rights: Rights | str
    key_id: str | None = None
    """None for the service's own key."""
    version: str
    limits: dict[str, int]


class Health(Output):
    status: Literal["ok"] = "ok"


class ErrorDetail(Output):
    code: str
    """Stable. Programs branch on this, never on the message."""
    message: str
    retryable: bool = False
    receipt: Receipt | None = None
    """With the code `timeout`: the work goes on, and this can be waited on."""


class ErrorBody(Output):
    error: ErrorDetail
