"""A user's profile: what is asked, and what comes back."""

from pydantic import Field

from nightfold.schemas.base import Id, Input, Metadata, Output
from nightfold.schemas.memories import Memory
from nightfold.schemas.times import AwareMoment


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
