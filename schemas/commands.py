"""Commands: every change other than a new turn. They share the log with events, so a scope has one writer."""

from typing import Annotated, Literal
from uuid import uuid4

from pydantic import Field, PositiveInt

from nightfold.schemas.base import Id, Input, Scope, digest
from nightfold.schemas.claims import Claim
from nightfold.schemas.edits import Edit, NewFact, Part, WorkingValue
from nightfold.schemas.reports import ExportedMemory
from nightfold.schemas.stored import keyed_id
from nightfold.schemas.times import Moment

# Raise it when a worker of the last release would misread a command. That worker then stops the partition.
COMMAND_VERSION = 2


class BaseCommand(Input):
    id: Id = Field(default_factory=lambda: uuid4().hex)
    tenant: Id
    user_id: Id
    actor: str | None = None
    """Who sent it, for the history."""

    @property
    def scope(self) -> Scope:
        return Scope(self.tenant, self.user_id)


class Remember(BaseCommand):
    command: Literal["remember"] = "remember"
    fact: NewFact

    @property
    def memory_id(self) -> str:
        if self.fact.key:
            return keyed_id(self.scope, self.fact.key, self.fact.project)
        return digest(*self.scope, "remember", self.id)


class Update(BaseCommand):
    command: Literal["update"] = "update"
    memory_id: Id
    edit: Edit


class Restore(BaseCommand):
    command: Literal["restore"] = "restore"
    memory_id: Id


class Forget(BaseCommand):
    command: Literal["forget"] = "forget"
    memory_id: Id


class Erase(BaseCommand):
    command: Literal["erase"] = "erase"


class ErasePart(BaseCommand):
    command: Literal["erase_part"] = "erase_part"
    part: Part


class Recalled(BaseCommand):
    command: Literal["recalled"] = "recalled"
    counts: dict[str, PositiveInt]


class SetWorking(BaseCommand):
    command: Literal["set_working"] = "set_working"
    value: WorkingValue


class DeleteWorking(BaseCommand):
    command: Literal["delete_working"] = "delete_working"
    session_id: Id
    name: Id


class Consolidate(BaseCommand):
    command: Literal["consolidate"] = "consolidate"
    run_id: Id
    now: Moment | None = None


class Undo(BaseCommand):
    command: Literal["undo"] = "undo"
    run_id: Id


class Rebuild(BaseCommand):
    """Read these episodes again, and judge these facts again."""

    command: Literal["rebuild"] = "rebuild"
    episode_ids: list[str] = Field(default_factory=list)
    fact_ids: list[str] = Field(default_factory=list)
    policed_ids: list[str] = Field(default_factory=list)
    """Facts to which the policy is applied."""
    run_id: Id | None = None


class Extracted(BaseCommand):
    """What the LLM extractor made of a turn."""

    command: Literal["extracted"] = "extracted"
    event_id: Id
    position: str | None
    claims: list[Claim] = Field(default_factory=list)
    error: str | None = None
    run_id: Id | None = None
    """Of the rebuild that asked for it."""


class Transcribed(BaseCommand):
    """The transcript of a long recording that is attached to this memory."""

    command: Literal["heard"] = "heard"
    memory_id: Id
    digest: str | None = None
    """None if no recording was left to transcribe."""
    text: str = ""
    error: str | None = None
    pictures: bool = False
    """In place of a recording, the memory's pictures were embedded."""


class Load(BaseCommand):
    """Store these memories of an export as they are."""

    command: Literal["load"] = "load"
    memories: list[ExportedMemory]


class Repair(BaseCommand):
    """From a worker that lost its partition while writing: have the new owner set the scope right."""

    command: Literal["repair"] = "repair"


Command = Annotated[
    Remember
    | Update
    | Restore
    | Forget
    | Erase
    | ErasePart
    | Recalled
    | SetWorking
    | DeleteWorking
    | Consolidate
    | Undo
    | Rebuild
    | Extracted
    | Transcribed
    | Load
    | Repair,
    Field(discriminator="command"),
]
