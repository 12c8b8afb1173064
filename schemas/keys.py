"""An API key, and what it may do."""

from datetime import datetime

from nightfold.schemas.base import Choice, Id, Output, Text


class Rights(Choice):
    """Each includes those before it."""

    READ = "read"
    WRITE = "write"
    ADMIN = "admin"


def covers(held: Rights, needed: Rights) -> bool:
    return list(Rights).index(held) >= list(Rights).index(needed)


class ApiKey(Output):
    id: str
    """The part of the secret after `nf_`. It may be shown and logged."""
    tenant: Id
    user_id: Id | None = None
    project: Id | None = None
    agent_id: Id | None = None
    rights: Rights
    name: Text | None = None
    created_at: datetime
    revoked_at: datetime | None = None
