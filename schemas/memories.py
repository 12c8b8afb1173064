"""Memories, as callers read them."""

from datetime import datetime

from pydantic import Field, JsonValue

from nightfold.schemas.base import Choice, Output, Scope
from nightfold.schemas.claims import DateRange, MemoryType
from nightfold.schemas.events import Attachment, Role


class Kind(Choice):
    EPISODE = "episode"
    FACT = "fact"
    COMPOSITE = "composite"
    PATTERN = "pattern"


class Status(Choice):
    ACTIVE = "active"
    MERGED = "merged"
    SUPERSEDED = "superseded"
    ARCHIVED = "archived"
    WITHDRAWN = "withdrawn"


class LinkType(Choice):
    MERGED_INTO = "merged_into"
    SUPERSEDED_BY = "superseded_by"
    PART_OF = "part_of"
    CONFLICTS_WITH = "conflicts_with"
    OUTDATED_BY = "outdated_by"


class Action(Choice):
    """What happened to a memory, in its history and in the change feed."""

    CREATED = "created"
    UPDATED = "updated"
    REINFORCED = "reinforced"
    MERGED = "merged"
    SUPERSEDED = "superseded"
    CONFLICTED = "conflicted"
    ARCHIVED = "archived"
    WITHDRAWN = "withdrawn"
    RESTORED = "restored"
    REDACTED = "redacted"
    COMPOSED = "composed"
    DELETED = "deleted"
    FORGOTTEN = "forgotten"
    ERASED = "erased"


class Link(Output):
    type: LinkType | str
    target: str


class Source(Output):
    """One time that a fact was stated."""

    fact_id: str
    """The fact that this statement made. It is another's id where that one was merged in."""
    at: datetime
    event_id: str | None = None
    span: tuple[int, int] | None = None


class HistoryEntry(Output):
    at: datetime
    action: str
    """created, updated, reinforced, merged, superseded, conflicted, archived, withdrawn, restored or redacted."""
    reason: str
    by: str
    """The id of the run, event or command."""
    actor: str | None = None
    """Who was behind it: "key" and an API key's id, or "agent" and an agent's."""
    previous_text: str | None = None


class Memory(Output):
    """Kinds, types and statuses are open: a newer server may send one that is not listed here."""

    id: str
    tenant: str
    user_id: str
    text: str
    kind: Kind | str
    type: MemoryType | str | None = None
    status: Status | str = Status.ACTIVE.value
    key: str | None = None
    event_ids: list[str] = Field(default_factory=list)
    created_at: datetime
    """When it was stored."""
    updated_at: datetime | None = None
    """When its history last had an entry."""
    expires_at: datetime | None = None
    """From then on no search or block has it, and the next consolidation deletes it."""
    valid_from: datetime
    """When it was first said."""
    valid_until: datetime | None = None
    """When it was replaced."""
    access_count: int = 0
    last_accessed_at: datetime | None = None
    strength: float = 1.0
    """From 1 down to 0, as of the last consolidation."""
    pinned: bool = False
    metadata: dict[str, JsonValue] = Field(default_factory=dict)
    project: str | None = None
    session_id: str | None = None
    agent_id: str | None = None
    role: Role | str | None = None
    speaker: str | None = None
    in_play: bool = False
    """A turn that was said in a role-play."""
    language: str | None = None
    subject: str | None = None
    attribute: str | None = None
    value: str | None = None
    polarity: bool = True
    confidence: float = 1.0
    dates: list[DateRange] = Field(default_factory=list)
    sources: list[Source] = Field(default_factory=list)
    evidence: list[str] = Field(default_factory=list)
    """The ids of the memories that a composite or pattern is made from."""
    links: list[Link] = Field(default_factory=list)
    attachments: list[Attachment] = Field(default_factory=list)

    @property
    def scope(self) -> Scope:
        return Scope(self.tenant, self.user_id)

    def has_expired(self, now: datetime) -> bool:
        return self.expires_at is not None and self.expires_at <= now

    def own_sources(self) -> list[Source]:
        """Without those of the facts that were merged into it."""
        return [source for source in self.sources if source.fact_id == self.id]

    def linked(self, link_type: LinkType) -> list[str]:
        return [link.target for link in self.links if link.type == link_type]


class Page(Output):
    items: list[Memory]
    next_cursor: str | None = None
