"""Listings, the profile, the change feed and explanations: what is asked, and what comes back."""

from datetime import datetime
from typing import Self

from pydantic import Field, model_validator

from nightfold.schemas.base import Id, Input, Metadata, Output
from nightfold.schemas.claims import MemoryType
from nightfold.schemas.memories import Action, Kind, Memory, Status
from nightfold.schemas.times import AwareMoment, LastMoment, Moment, check_period


class Listing(Input):
    """Which of a user's memories to list. Those that have expired by `now` never are."""

    kinds: list[Kind] | None = None
    status: Status | None = Status.ACTIVE
    """None means any."""
    types: list[MemoryType] | None = None
    project: Id | None = None
    """Only this project's memories and those of no project."""
    where: Metadata | None = None
    since: Moment | None = None
    until: LastMoment | None = None
    now: AwareMoment | None = None
    newest_first: bool = False

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        check_period(self.since, self.until)
        return self


class ProfileRequest(Input):
    project: Id | None = None
    where: Metadata | None = None
    limit: int = Field(40, ge=1, le=1000)
    """The most facts. Constraints are never left out."""
    now: AwareMoment | None = None


class Profile(Output):
    """Who a user is now."""

    facts: list[Memory]
    """Constraints first, then the user's own facts, their tastes, and their people."""
    text: str
    """A line for each, with its date and source, ready for a prompt."""
    truncated: bool = False


class ChangeItem(Output):
    """One change of one memory. It holds no text."""

    id: str
    """The same each time that this change is delivered."""
    action: Action | str
    at: datetime
    tenant: str
    scope: str
    """A hash of the tenant and the user."""
    user_id: str | None = None
    """Left out when the whole user is erased."""
    memory_id: str | None = None
    """Likewise."""
    kind: Kind | str | None = None
    project: str | None = None
    agent_id: str | None = None


class ChangePage(Output):
    items: list[ChangeItem]
    cursor: str
    """Pass it to the next call, for what follows these."""


class Clause(Output):
    text: str
    span: tuple[int, int]
    reason: str
    """Why it became a fact, or did not."""
    fact: Memory | None = None


class Explanation(Output):
    """What was made of one event."""

    event_id: str
    status: str
    """As an outcome's."""
    reason: str | None = None
    """What holds for the whole turn."""
    turn: Memory | None = None
    clauses: list[Clause] = Field(default_factory=list)
