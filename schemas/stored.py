"""A memory as the stores keep it: the public fields, and what the worker needs to carry on."""

from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache

from pydantic import Field

from nightfold.schemas.base import Scope, digest
from nightfold.schemas.claims import Claim
from nightfold.schemas.memories import HistoryEntry, Link, LinkType, Memory, Source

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
    absorbed: list[Source] = Field(default_factory=list)
    """The evidence of the facts that were swept into this one."""
    held_at: datetime | None = None
    """Restored at this time: only evidence stored later may merge, supersede or archive it."""
    archived_at: datetime | None = None
    expires_at: datetime | None = None

    def public(self) -> Memory:
        return Memory.model_construct(**{name: getattr(self, name) for name in Memory.model_fields})

    def dump(self) -> str:
        return self.model_dump_json(exclude_defaults=True)

    def note(self, at: datetime, action: str, reason: str, by: str, previous_text: str | None = None) -> None:
        self.history.append(HistoryEntry(at=at, action=action, reason=reason, by=by, previous_text=previous_text))

    def relink(self, link_type: LinkType, targets: Iterable[str] = ()) -> None:
        links = [link for link in self.links if link.type != link_type]
        links += [Link(type=link_type, target=target) for target in set(targets)]
        self.links = sorted(links, key=lambda link: (link.type, link.target))

    def tags(self) -> set[str]:
        """What a `Selection` can find it by. Tags are hashes, so an index of them holds no text."""
        tags = {attachment_tag(attachment.digest) for attachment in self.attachments}
        if self.kind in ("episode", WORKING):
            return tags | {session_tag(self.session_id, self.kind)}
        tags.update(evidence_tag(memory_id) for memory_id in self.evidence)
        tags.update(event_tag(s.event_id) for s in self.sources if s.event_id and s.fact_id == self.id)
        return tags | self.term_tags()

    def term_tags(self) -> frozenset[str]:
        """Facts that may repeat or replace each other share one of these."""
        return _term_tags(self.claim.slot, *self.claim.terms) if self.claim and self.claim.slot else frozenset()


def session_tag(session_id: str | None, kind: str = "episode") -> str:
    return digest("session", kind, session_id)


def event_tag(event_id: str) -> str:
    return digest("event", event_id)


@lru_cache(maxsize=4096)
def _term_tags(slot: str, *terms: str) -> frozenset[str]:
    return frozenset(digest("term", slot, term) for term in terms or [""])


def evidence_tag(memory_id: str) -> str:
    return digest("evidence", memory_id)


def attachment_tag(attachment_digest: str) -> str:
    return digest("attachment", attachment_digest)


def keyed_id(scope: Scope, key: str) -> str:
    return digest(*scope, "key", key)


def working_id(scope: Scope, session_id: str, name: str) -> str:
    return digest(*scope, WORKING, session_id, name)


def episode_id(scope: Scope, event_id: str) -> str:
    return digest(*scope, "episode", event_id)
