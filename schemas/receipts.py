"""What a publisher gets back, and what became of each event."""

from datetime import datetime
from typing import NamedTuple

from pydantic import Field

from nightfold.schemas.base import Choice, Output, Scope
from nightfold.schemas.errors import NightfoldError


class Position(NamedTuple):
    """A place in the log. `generation` changes when the topic or file is made anew."""

    generation: str
    partition: int
    offset: int

    def __str__(self) -> str:
        return f"{self.generation}:{self.partition}:{self.offset}"


class Ticket(Output):
    tenant: str
    user_id: str
    event_id: str
    position: Position
    at: datetime | None = None
    """When the log received it."""

    @property
    def scope(self) -> Scope:
        return Scope(self.tenant, self.user_id)


class Receipt(Output):
    """Proof that events are durable. `model_dump_json()` gives a form that any process can wait on."""

    tickets: list[Ticket] = Field(default_factory=list)
    skipped: int = 0
    """How many of the items given to `add` held nothing to keep, such as a model's reasoning."""

    @property
    def event_ids(self) -> list[str]:
        return [ticket.event_id for ticket in self.tickets]


class WaitTimeoutError(NightfoldError, TimeoutError):
    """The work is accepted but not yet applied. Nothing was cancelled: wait on `receipt` again."""

    code = "timeout"
    retryable = True

    def __init__(self, message: str, receipt: Receipt | None = None) -> None:
        super().__init__(message)
        self.receipt = receipt


class OutcomeStatus(Choice):
    PENDING = "pending"
    STORED = "stored"
    DUPLICATE = "duplicate"
    REJECTED = "rejected"
    LOST = "lost"
    UNKNOWN = "unknown"


class Outcome(Output):
    event_id: str
    user_id: str
    status: OutcomeStatus | str
    """`lost`: the log lost it before it was applied. `unknown`: it is too long ago to tell."""
    reason: str | None = None
