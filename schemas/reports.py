"""What Nightfold says about its own work."""

from datetime import datetime

from pydantic import Field, JsonValue

from nightfold.schemas.base import Choice, Output
from nightfold.schemas.memories import HistoryEntry, Memory

MOST_CHANGES = 1000
COUNTS = (
    "added",
    "reworded",
    "withdrawn",
    "withheld",
    "merged",
    "superseded",
    "decayed",
    "archived",
    "purged",
    "composed",
    "restored",
)


class Change(Output):
    user_id: str
    memory_id: str
    action: str
    """One of the names of a report's counts, or conflicted."""
    reason: str
    kind: str | None = None
    """Of the memory: an archived episode leaves its facts standing."""
    target_id: str | None = None
    text: str | None = None
    """Read from the memory when the report is, so that a stored report keeps nothing that was forgotten."""
    target_text: str | None = None


class Report(Output):
    """One consolidation run or rebuild, or the undoing of one."""

    run_id: str
    at: datetime
    now: datetime | None = None
    """The time that it was run as of, where one was given."""
    user_id: str | None = None
    """Where it covered one user, who has not been erased since."""
    dry_run: bool = False
    rebuild: bool = False
    undone: bool = False
    pending: int = 0
    """Users whose part of the run is not yet applied."""
    scopes: int = 0
    merged: int = 0
    superseded: int = 0
    decayed: int = 0
    archived: int = 0
    purged: int = 0
    composed: int = 0
    restored: int = 0
    turns: int = 0
    """Read again by a rebuild. The next three count its facts."""
    added: int = 0
    reworded: int = 0
    withdrawn: int = 0
    withheld: int = 0
    """Facts that the policy deleted, and turns that it cut. No undo brings those back."""
    changes: list[Change] = Field(default_factory=list)
    """The first thousand. The counts cover all."""


class Removal(Output):
    """What `forget` or `erase` took."""

    counts: dict[str, int] = Field(default_factory=dict)
    """By kind of memory, and `attachment`, `dead_letter` and `redacted_episode`."""
    dry_run: bool = False
    deleted: list[Memory] = Field(default_factory=list)
    """Of a dry run: the first thousand memories that would go."""
    redacted: list[Memory] = Field(default_factory=list)
    """Of a dry run: the turns that would lose words, as they would then read."""
    restored: list[Memory] = Field(default_factory=list)
    """Of a dry run: the facts that would be current again."""
    mentions: list[Memory] = Field(default_factory=list)
    """Other turns and facts that speak of what was forgotten. They are kept: forget them too if they must go."""
    remains: str = ""
    """What is still held, and until when."""
    remains_until: datetime | None = None


class Effect(Output):
    before: Memory | None = None
    """None for a memory that would be made."""
    after: Memory | None = None
    """None for one that would be deleted."""


class Effects(Output):
    """The memories whose status, text or conflicts a `restore` or an `undo` would change."""

    items: list[Effect] = Field(default_factory=list)
    """The first thousand."""
    total: int = 0


OWN_FAULT = "Nightfold failed on this record"


class DeadLetter(Output):
    id: str
    at: datetime
    """When the log received it."""
    reason: str
    payload: str
    """The record, with secrets removed."""
    headers: dict[str, str] = Field(default_factory=dict)
    tenant: str | None = None
    user_id: str | None = None
    event_id: str | None = None


class ExportedMemory(Memory):
    history: list[HistoryEntry] = Field(default_factory=list)
    undated: bool = False
    temporary: bool = False
    spoken: int | None = None
    """In a turn that also holds tool output: how many leading characters are speech."""


class Export(Output):
    """Everything held about one user."""

    tenant: str
    user_id: str
    exported_at: datetime
    memories: list[ExportedMemory]
    working: dict[str, dict[str, JsonValue]] = Field(default_factory=dict)
    """By session, then by name."""
    dead_letters: list[DeadLetter] = Field(default_factory=list)
    attachments: dict[str, str] = Field(default_factory=dict)
    """Each attachment's bytes in Base64, by digest."""


class UserPage(Output):
    items: list[str]
    next_cursor: str | None = None


class IncidentKind(Choice):
    LOG_WENT_BACK = "log_went_back"
    LOG_REPLACED = "log_replaced"
    RECORDS_LOST = "records_lost"
    STORE_WENT_BACK = "store_went_back"


class Incident(Output):
    """The log and the store disagreed about the past. The pipeline is unhealthy until that is acknowledged."""

    id: str
    kind: IncidentKind | str
    partition: int
    at: datetime
    """When it was noticed."""
    since: datetime | None = None
    """The store has all that the log received up to this time."""
    records: int | None = None
    """How many are lost, where that is known."""
    acknowledged: bool = False


class PipelineStatus(Output):
    healthy: bool
    problems: list[str] = Field(default_factory=list)
    incidents: list[Incident] = Field(default_factory=list)
    log: str
    store: str
    embedding_model: str | None = None
    lag: int | None = None
    """Records that are accepted and not yet applied. None while the log cannot be reached."""
    oldest_pending_seconds: float | None = None
    workers: int | None = None
    dead_letters: int = 0
    pending_extractions: int = 0
    failed_extractions: int = 0
    last_consolidation: datetime | None = None
