"""What extraction is given."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

# Enough to see the question behind a short answer, and the start of a role-play a few exchanges back.
CONTEXT_TURNS = 8


@dataclass(frozen=True, slots=True)
class Turn:
    text: str
    role: str
    speaker: str | None
    at: datetime
    """When it was said, with the speaker's own offset."""
    before: Sequence["Turn"] = ()
    """Up to `CONTEXT_TURNS` earlier turns of the session, oldest first."""
