"""Searches and context blocks: what is asked, and what comes back."""

from typing import Annotated, Self

from pydantic import Field, JsonValue, model_validator

from nightfold.schemas.base import Id, Input, Metadata, Output, Text
from nightfold.schemas.claims import MemoryType
from nightfold.schemas.memories import Kind, Memory
from nightfold.schemas.times import AwareMoment, LastMoment, Moment, check_period

Users = Id | Annotated[list[Id], Field(min_length=1, max_length=32)]


class _Request(Input):
    query: Text
    user_id: Users
    """One user, or several of one tenant. The first owns the conversation."""
    where: Metadata | None = None
    """Conditions on `agent_id`, `session_id`, `role`, `speaker`, `project`, a fact's `subject` or `attribute`, or
    metadata: a value, a list for any of several, or operators ($eq, $ne, $gt, $gte, $lt, $lte, $in)."""
    project: Id | None = None
    """Only this project's memories and those of no project. Left out, all."""
    rerank: bool = False
    track: bool = True
    """Count what comes back as recalled."""
    now: AwareMoment | None = None
    """Drives decay, relative dates and `expires_at`. It does not hide what was said later."""

    @property
    def user_ids(self) -> list[str]:
        return [self.user_id] if isinstance(self.user_id, str) else list(dict.fromkeys(self.user_id))


class SearchRequest(_Request):
    limit: int = Field(10, ge=1)
    kinds: list[Kind] | None = None
    types: list[MemoryType] | None = None
    since: Moment | None = None
    until: LastMoment | None = None
    as_of: LastMoment | None = None
    """Answer with what was known and current at this time."""
    min_score: float | None = Field(None, ge=0, le=1)
    archived: bool = False
    """Rank the archive like the rest. Otherwise it answers only where nothing active matches as well."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        check_period(self.since, self.until)
        return self


class Hit(Memory):
    score: float
    """Relevance × decay × heat, from 0 to 1."""
    explain: dict[str, float] = Field(default_factory=dict)
    """The factors of the score, and the signals behind its relevance."""
    reason: str = ""
    """Why it ranks where it does, in one sentence."""
    matched: list[str] = Field(default_factory=list)
    """The words of its text that match the query, as the text spells them."""
    outdated: bool = False
    """It states a value that has since been replaced, or probably has."""


class ContextRequest(_Request):
    session_id: Id | None = None
    max_tokens: int = Field(800, ge=1, le=1_000_000)
    explain: bool = False
    """List each candidate, shown or dropped, and why."""


class Candidate(Output):
    """Something that was considered for a block."""

    section: str
    """constraints, memories, working or turns."""
    memory_id: str | None = None
    """None for a working value."""
    text: str
    score: float | None = None
    shown: bool = False
    reason: str
    """Why it is shown or dropped, in one sentence."""


class ContextParts(Output):
    """All that a context block could hold, before it is cut to size."""

    constraints: list[Memory] = Field(default_factory=list)
    """The most urgent first."""
    hits: list[Hit] = Field(default_factory=list)
    """The most useful first, each with the words that the block is to show as its text."""
    rivals: list[Memory] = Field(default_factory=list)
    """The facts that those conflict with."""
    working: dict[str, JsonValue] = Field(default_factory=dict)
    turns: list[Memory] = Field(default_factory=list)
    dropped: list[Candidate] | None = None
    """With `explain`: what was found and is no use to any block."""


class Context(Output):
    text: str
    """The block, ready for a prompt."""
    memories: list[Memory]
    """The long-term memories in it, constraints first."""
    messages: list[dict[str, str]]
    """The last turns in it, as chat messages."""
    truncated: bool
    """Something was left out to fit."""
    tokens: int = 0
    candidates: list[Candidate] = Field(default_factory=list)
    """With `explain`: all that was considered, shown or dropped."""
