"""A memory as the stores keep it: the public fields, and what the worker needs to carry on."""

from datetime import datetime

from pydantic import Field

from nightfold.schemas.base import Scope, digest
from nightfold.schemas.claims import Claim
from nightfold.schemas.memories import HistoryEntry, Memory

# Working values are rows of their own kind, so that erasure, export and backup cover them. No search returns them.
WORKING = "working"


class StoredMemory(Memory):
    stated_at: datetime
    """When this row's own words were said. It orders rows; `valid_from` also takes merged evidence into account."""
    history: list[HistoryEntry] = Field(default_factory=list)
    claim: Claim | None = None
    position: str | None = None
    """The log record that made it, which tells a redelivery from a duplicate."""
    recalled_by: str | None = None
    """The last recall command that was counted."""
    spoken: int | None = None
    """In an episode that also holds tool output: how many leading characters are speech."""
    authored: bool = False
    """Remembered or edited by a caller, so extraction never replaces it."""
    swept: bool = False
    """Merged by a consolidation run, not at write time."""
    held_at: datetime | None = None
    """Restored at this time: only evidence stored later may merge, supersede or archive it."""
    archived_at: datetime | None = None
    expires_at: datetime | None = None

    def public(self) -> Memory:
        return Memory.model_construct(**{name: getattr(self, name) for name in Memory.model_fields})

    def dump(self) -> str:
        return self.model_dump_json(exclude_defaults=True)

    def tags(self) -> set[str]:
        """What a `Selection` can find it by. Tags are hashes, so an index of them holds no text."""
        if self.kind in ("episode", WORKING):
            return {session_tag(self.session_id, self.kind)}
        tags = {evidence_tag(memory_id) for memory_id in self.evidence}
        tags.update(event_tag(s.event_id) for s in self.sources if s.event_id and s.fact_id == self.id)
        if self.claim and self.claim.slot:
            tags.add(slot_tag(self.claim.slot))
        return tags


def session_tag(session_id: str | None, kind: str = "episode") -> str:
    return digest("session", kind, session_id)


def event_tag(event_id: str) -> str:
    return digest("event", event_id)


def slot_tag(slot: str) -> str:
    return digest("slot", slot)


def evidence_tag(memory_id: str) -> str:
    return digest("evidence", memory_id)


def episode_id(scope: Scope, event_id: str) -> str:
    return digest(*scope, "episode", event_id)
