"""A memory as the stores keep it: the public fields, and what the worker needs to carry on."""

from collections.abc import Iterable
from datetime import datetime, time, timedelta
from enum import StrEnum
from functools import lru_cache
from typing import Self

from pydantic import Field, JsonValue, model_validator

from nightfold.schemas.base import Output, Scope, digest
from nightfold.schemas.claims import Claim, Request
from nightfold.schemas.memories import Action, HistoryEntry, Kind, Link, LinkType, Memory

# Working values are rows of their own kind, so that erasure, export and backup cover them. No search returns them.
WORKING = "working"


class Relation(StrEnum):
    """How the later of two facts bears on the earlier."""

    SAME = "same"
    REPLACES = "replaces"
    PROBABLY_REPLACES = "probably_replaces"
    FORGETS = "forgets"


class Judgement(Output):
    """Kept on one of the two facts. That they are unrelated is not kept."""

    other: str
    relation: Relation
    chance: float
    judge: int


class SavedFields(Output):
    """Some fields of a row as they were before a run changed them, so that it can be undone."""

    run_id: str
    fields: dict[str, JsonValue] | None = None
    """None if the run made the row."""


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
    for_today: list[tuple[int, int]] = Field(default_factory=list)
    """In an episode: the spans of what held for that day only. They outlast the facts that were made of them."""
    authored: bool = False
    """Remembered or edited by a caller, so extraction never replaces it."""
    swept: bool = False
    """Merged by a consolidation run, not at write time."""
    dropped: bool = False
    """Withdrawn by a rebuild, whose reader finds no such fact in the turn."""
    reader: int = 0
    """Of an episode: the version of the reader that read it."""
    request: Request | None = None
    judge: int = 0
    """The version of the judge that compared it with other facts. 0 is the rules, which left no judgements."""
    judgements: list[Judgement] = Field(default_factory=list)
    before_rebuild: SavedFields | None = None
    before_run: SavedFields | None = None
    held_at: datetime | None = None
    """Restored at this time: only evidence stored later may merge, supersede or archive it."""
    archived_at: datetime | None = None
    cuts: list[str] = Field(default_factory=list)
    """The forgotten memories whose words are cut from this turn, or that this fact's span allows for."""
    temporary: bool = False
    """It has a time to live of its own, and so neither replaces a lasting fact nor takes one in."""
    undated: bool = False
    """Nobody knows when it was said: its time is that of its import."""

    @model_validator(mode="after")
    def _implied_fields(self) -> Self:
        if self.updated_at is None:
            self.updated_at = self.history[-1].at if self.history else self.created_at
        if self.project is None and isinstance(named := self.metadata.get("project"), str) and named.strip():
            self.project = named
        return self

    def public(self) -> Memory:
        return Memory.model_construct(**{name: getattr(self, name) for name in Memory.model_fields})

    @property
    def words(self) -> str:
        """Its text without the speaker's name in front."""
        return self.text.removeprefix(f"{self.speaker}: ") if self.speaker else self.text

    @property
    def order(self) -> tuple[datetime, tuple[int, int], str]:
        """Sorts facts as they were said."""
        return self.stated_at, self.claim.span if self.claim else (0, 0), self.id

    @property
    def end_of_day(self) -> datetime:
        """The speaker's midnight after it was said."""
        return datetime.combine(self.valid_from, time(), self.valid_from.tzinfo) + timedelta(days=1)

    @property
    def forgets(self) -> bool:
        return bool(self.claim and self.claim.forgets)

    def dump(self) -> str:
        return self.model_dump_json(exclude_defaults=True)

    def note(self, at: datetime, action: Action, reason: str, by: str, previous_text: str | None = None) -> None:
        self.history.append(HistoryEntry(at=at, action=action, reason=reason, by=by, previous_text=previous_text))
        self.updated_at = at

    def relink(self, link_type: LinkType, targets: Iterable[str] = ()) -> None:
        links = [link for link in self.links if link.type != link_type]
        links += [Link(type=link_type, target=target) for target in set(targets)]
        self.links = sorted(links, key=lambda link: (link.type, link.target))

    def quoted(self) -> set[str]:
        """The ids of the memories whose words a composite or pattern holds, or held before the last run."""
        earlier = (self.before_run.fields or {}).get("evidence") if self.before_run else None
        return {*self.evidence, *(map(str, earlier) if isinstance(earlier, list) else ())}

    def tags(self) -> set[str]:
        """What a `Selection` can find it by. Tags are hashes, so an index of them holds no text."""
        tags = {attachment_tag(attachment.digest) for attachment in self.attachments}
        if self.kind in (Kind.EPISODE, WORKING):
            return tags | {session_tag(self.session_id, self.kind)}
        tags.update(evidence_tag(memory_id) for memory_id in self.quoted())
        tags.update(event_tag(s.event_id) for s in self.sources if s.event_id and s.fact_id == self.id)
        tags.update(judged_tag(judgement.other) for judgement in self.judgements)
        return (
            tags | {attribute_tag(self.subject, self.attribute)} if self.kind == Kind.FACT and self.attribute else tags
        )


def session_tag(session_id: str | None, kind: str = Kind.EPISODE) -> str:
    return digest("session", kind, session_id)


def event_tag(event_id: str) -> str:
    return digest("event", event_id)


def attribute_tag(subject: str | None, attribute: str) -> str:
    return digest("attribute", subject, attribute)


@lru_cache(maxsize=2**14)
def judged_tag(memory_id: str) -> str:
    return digest("judged", memory_id)


def evidence_tag(memory_id: str) -> str:
    return digest("evidence", memory_id)


def attachment_tag(attachment_digest: str) -> str:
    return digest("attachment", attachment_digest)


def keyed_id(scope: Scope, key: str, project: str | None = None) -> str:
    return digest(*scope, "key", key, *([project] if project else []))


def working_id(scope: Scope, session_id: str, name: str) -> str:
    return digest(*scope, WORKING, session_id, name)


def episode_id(scope: Scope, event_id: str) -> str:
    return digest(*scope, "episode", event_id)
