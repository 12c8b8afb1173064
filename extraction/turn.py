"""What the reader is given, and what it gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from nightfold.schemas.claims import Claim, Request


@dataclass(frozen=True, slots=True)
class Turn:
    text: str
    by_assistant: bool
    speaker: str | None
    at: datetime
    """When it was said, with the speaker's own offset."""
    before: "Turn | None" = None


@dataclass(slots=True)
class Reading:
    claims: list[Claim] = field(default_factory=list)
    """What it states, if it is meant in earnest and may be remembered."""
    request: Request | None = None
    refused: Sequence[tuple[tuple[int, int], str]] = ()
    """What looked like a statement and gave no fact, with the reason."""
