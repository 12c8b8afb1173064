"""Typed views of the ledger: everything that Nightfold keeps outside a scope's own rows."""

from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import datetime
from typing import Any, Generic, Self
from uuid import uuid4

from pydantic import Field

from nightfold.schemas.base import ModelT, Output, Scope, digest
from nightfold.schemas.feed import ChangeItem
from nightfold.schemas.receipts import Position
from nightfold.schemas.reports import DeadLetter, Incident, Report
from nightfold.schemas.stored import episode_id
from nightfold.storage.checkpoints import Checkpoint
from nightfold.storage.store import Deletion, Document, Ledger, Revision

NEVER = 2**53
# Every search reads the scope's state, so it names few deleted rows.
_MOST_DELETED_IDS = 32


class Header(Output):
    """What the store's rows were made with."""

    format: int
    analyzer: int
    embedding_model: str
    embedding_revision: str | None = None
    """Of a model whose revision Nightfold pins."""
    edition: int = 1
    image_model: str | None = None
    reindexing_to: str | None = None


class ScopeState(Output):
    tenant: str
    user_id: str
    """Stored only while the scope holds anything."""
    hashed: str | None = None
    """The scope's key, where its user's id is left out."""
    watermark: Position | None = None
    """The last record whose writes are all confirmed."""
    watermark_at: datetime | None = None
    """When the log received the latest of those up to the watermark."""
    purged_at: datetime | None = None
    """When rows were last deleted that left no tombstones."""
    epoch: str = ""
    version: int = 0
    due: int = NEVER
    """When consolidation next has work here, in Unix seconds."""
    empty: bool = True
    deletions: list[Deletion] = Field(default_factory=list)
    """The latest few, oldest first."""

    @property
    def scope(self) -> Scope:
        return Scope(self.tenant, self.user_id)

    @property
    def revision(self) -> Revision:
        return Revision(self.epoch, self.version, tuple(self.deletions))

    @property
    def key(self) -> str:
        return self.hashed or self.scope.key

    def for_storing(self) -> Self:
        return self.model_copy(update={"user_id": "", "hashed": self.key}) if self.empty else self

    def has_applied(self, position: Position, at: datetime | None) -> bool:
        """A record that is newer than the watermark's is not applied, whatever its offset."""
        mark = self.watermark
        if mark is None or (at and self.watermark_at and at > self.watermark_at):
            return False
        return mark[:2] == position[:2] and mark.offset >= position.offset

    def advance(self, position: Position, at: datetime) -> None:
        self.watermark, self.watermark_at = position, max(at, self.watermark_at or at)

    def begin_epoch(self, deleted: Collection[str] = ()) -> None:
        """Name the deleted rows only if no others are gone."""
        before, self.epoch = self.epoch, uuid4().hex
        latest = [*self.deletions, Deletion(before=before, after=self.epoch, ids=sorted(deleted))] if deleted else []
        while sum(len(deletion.ids) for deletion in latest) > _MOST_DELETED_IDS:
            del latest[0]
        self.deletions = latest


class Erasure(Output):
    """The tombstone of a user."""

    scope_key: str
    at: datetime
    position: str | None = None
    command_ids: list[str]
    counts: dict[str, int] = Field(default_factory=dict)


class Tombstone(Output):
    """What one forgotten memory takes with it. Written before anything is deleted, and holding no text."""

    scope_key: str
    memory_id: str
    at: datetime
    memory_ids: list[str]
    spans: dict[str, list[tuple[int, int]]] = Field(default_factory=dict)
    """By episode id, in its text as it then stood."""
    padded: bool = True
    """Format 1 filled the gaps with spaces."""
    attachments: list[str] = Field(default_factory=list)
    counts: dict[str, int] = Field(default_factory=dict)


class StoredOutcome(Output):
    """The result of a command, or of an event that was not stored. A stored event needs none: its episode tells."""

    scope_key: str
    position: Position
    at: datetime
    status: str
    reason: str | None = None
    code: str | None = None
    counts: dict[str, int] = Field(default_factory=dict)


class Run(Output):
    tenant: str
    run_id: str
    at: datetime
    scopes: int
    rebuild: bool = False
    now: datetime | None = None


class RunPart(Output):
    """One user's share of a run."""

    tenant: str
    user_id: str
    """Left out once the user is erased."""
    hashed: str | None = None
    report: Report

    @property
    def key(self) -> str:
        return self.hashed or digest(self.tenant, self.report.run_id, self.user_id)

    def anonymous(self) -> Self:
        report = self.report.model_copy(update={"changes": []})
        return self.model_copy(update={"user_id": "", "hashed": self.key, "report": report})


class Extraction(Output):
    """A turn that waits for the LLM extractor, or that it failed on."""

    tenant: str
    user_id: str
    event_id: str
    at: datetime
    error: str | None = None
    run_id: str | None = None

    @property
    def scope(self) -> Scope:
        return Scope(self.tenant, self.user_id)


class Outbox(Output):
    """The changes that a batch is about to make. If it is cut off, its rows no longer tell which those were."""

    scope_key: str
    version: int
    """Of the scope's state before the batch. Once that has moved on, they are in the feed."""
    items: list[ChangeItem]


class Recording(Output):
    """A memory with a long recording that waits to be transcribed."""

    tenant: str
    user_id: str
    memory_id: str
    at: datetime

    @property
    def scope(self) -> Scope:
        return Scope(self.tenant, self.user_id)


class CommandKey(Output):
    secret: str = Field(repr=False)


class LedgerTable(Generic[ModelT]):
    def __init__(
        self, ledger: Ledger, name: str, model: type[ModelT], place: Callable[[ModelT], tuple[str, str, int]]
    ) -> None:
        """`place` gives an item's key, owner and rank."""
        self.name, self._ledger, self._model, self._place = name, ledger, model, place

    def get(self, key: str) -> ModelT | None:
        return self.get_many([key]).get(key)

    def get_many(self, keys: Collection[str]) -> dict[str, ModelT]:
        found = self._ledger.get(self.name, keys) if keys else {}
        return {key: self._model.model_validate_json(document.body) for key, document in found.items()}

    def put(self, *items: ModelT) -> None:
        documents = []
        for item in items:
            key, owner, rank = self._place(item)
            documents.append(Document(key, item.model_dump_json(exclude_defaults=True), owner, rank))
        if documents:
            self._ledger.put(self.name, documents)

    def remove(self, items: Iterable[ModelT]) -> int:
        if keys := [self._place(item)[0] for item in items]:
            self._ledger.delete(self.name, keys)
        return len(keys)

    def remove_owned(self, owner: str) -> int:
        return self.remove(list(self.find(owner=owner)))

    def remove_up_to(self, rank: int) -> int:
        return self.remove(list(self.find(max_rank=rank)))

    def find(self, **conditions: Any) -> Iterator[ModelT]:
        """Takes the conditions of `Ledger.find`."""
        return (self._model.model_validate_json(found.body) for found in self._ledger.find(self.name, **conditions))

    def count(self, owner: str | None = None) -> int:
        return self._ledger.count(self.name, owner=owner)


def seconds(moment: datetime) -> int:
    return int(moment.timestamp())


def tenant_key(tenant: str) -> str:
    return digest(tenant)


def _letter_place(letter: DeadLetter) -> tuple[str, str, int]:
    owner = Scope(letter.tenant, letter.user_id).key if letter.tenant and letter.user_id else ""
    return letter.id, owner, seconds(letter.at)


def _extraction_place(job: Extraction) -> tuple[str, str, int]:
    return episode_id(job.scope, job.event_id), job.scope.key, seconds(job.at)


class LedgerTables:
    def __init__(self, ledger: Ledger) -> None:
        self.mending = ledger.mending
        self.header = LedgerTable(ledger, "header", Header, lambda _: ("header", "", 0))
        self.scopes = LedgerTable(ledger, "scope", ScopeState, lambda s: (s.key, tenant_key(s.tenant), s.due))
        self.erasures = LedgerTable(ledger, "erasure", Erasure, lambda e: (e.scope_key, e.scope_key, seconds(e.at)))
        self.tombstones = LedgerTable(
            ledger, "tombstone", Tombstone, lambda t: (t.memory_id, t.scope_key, seconds(t.at))
        )
        self.outcomes = LedgerTable(
            ledger, "verdict", StoredOutcome, lambda o: (str(o.position), o.scope_key, seconds(o.at))
        )
        self.dead_letters = LedgerTable(ledger, "dead_letter", DeadLetter, _letter_place)
        self.runs = LedgerTable(
            ledger,
            "run",
            Run,
            lambda r: (digest(r.tenant, r.run_id), tenant_key(r.tenant), int(r.at.timestamp() * 1000)),
        )
        self.run_parts = LedgerTable(
            ledger,
            "run_part",
            RunPart,
            lambda p: (p.key, digest(p.tenant, p.report.run_id), 0),
        )
        self.checkpoints = LedgerTable(ledger, "checkpoint", Checkpoint, lambda c: (str(c.partition), "", c.partition))
        self.incidents = LedgerTable(ledger, "incident", Incident, lambda i: (i.id, "", seconds(i.at)))
        self.outboxes = LedgerTable(ledger, "outbox", Outbox, lambda o: (o.scope_key, o.scope_key, 0))
        self.command_keys = LedgerTable(ledger, "command_key", CommandKey, lambda k: (digest(k.secret), "", 0))
        self.recordings = LedgerTable(
            ledger, "recording", Recording, lambda r: (r.memory_id, r.scope.key, seconds(r.at))
        )
        self.extractions = LedgerTable(ledger, "extraction", Extraction, _extraction_place)
        self.failed_extractions = LedgerTable(ledger, "failed_extraction", Extraction, _extraction_place)

    def state(self, scope: Scope) -> ScopeState:
        return self.states([scope])[scope]

    def states(self, scopes: Collection[Scope]) -> dict[Scope, ScopeState]:
        keys = {scope: scope.key for scope in scopes}
        stored = self.scopes.get_many(keys.values())
        states = {scope: stored.get(key) or ScopeState(**scope._asdict()) for scope, key in keys.items()}
        for scope, state in states.items():
            state.user_id, state.hashed = scope.user_id, None
        return states
