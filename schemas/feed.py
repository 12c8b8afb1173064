"""The change feed, as callers read it."""

from datetime import datetime

from nightfold.schemas.base import Output
from nightfold.schemas.memories import Action, Kind

NOW = "now"
"""As a cursor, the feed's end."""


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
