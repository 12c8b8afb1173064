"""What was made of an event, clause by clause."""

from pydantic import Field

from nightfold.schemas.base import Output
from nightfold.schemas.memories import Memory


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
