"""Which of a user's memories a listing covers."""

from typing import Self

from pydantic import model_validator

from nightfold.schemas.base import Id, Input, Metadata
from nightfold.schemas.claims import MemoryType
from nightfold.schemas.memories import Kind, Status
from nightfold.schemas.times import AwareMoment, LastMoment, Moment, check_period


class Listing(Input):
    """Memories that have expired by `now` are never listed."""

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
