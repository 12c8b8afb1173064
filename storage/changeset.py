"""Everything that is to be written for one scope, as plain data."""

from dataclasses import dataclass, field

from nightfold.schemas.reports import DeadLetter
from nightfold.schemas.stored import StoredMemory
from nightfold.storage.ledger_tables import Erasure, Extraction, Recording, RunPart, StoredOutcome, Tombstone


@dataclass
class ChangeSet:
    """Commands and consolidation fill it in. The worker writes it, and a preview only reads it.

    `consumers/writer.py` has the order of the writes.
    """

    saved: dict[str, StoredMemory] = field(default_factory=dict)
    deleted: dict[str, StoredMemory] = field(default_factory=dict)
    """A row that is both saved and deleted is deleted."""
    reworded: set[str] = field(default_factory=set)
    """Saved rows that need new terms and vectors."""
    same_pictures: set[str] = field(default_factory=set)
    """Reworded rows that keep their stored picture vectors, and so need no picture model."""
    new_epoch: bool = False
    """Rows may be gone that readers have cached."""
    lists_all_deletions: bool = False
    """No earlier delivery can have deleted rows that `deleted` does not name."""

    erasure: Erasure | None = None
    """With one, all else that the scope holds is removed."""
    tombstone: Tombstone | None = None
    copy_tombstones: list[Tombstone] = field(default_factory=list)
    """For the rows that go with a forgotten one, so that no replay makes them again."""
    repeats_forgotten: bool = False
    """A record may have brought forgotten words into the log again."""
    deleted_attachments: list[str] = field(default_factory=list)
    dead_letters: list[DeadLetter] = field(default_factory=list)
    deleted_letters: list[DeadLetter] = field(default_factory=list)
    run_part: RunPart | None = None
    outcomes: dict[str, StoredOutcome] = field(default_factory=dict)
    """By the record's position."""

    queued_recordings: list[Recording] = field(default_factory=list)
    finished_recordings: list[Recording] = field(default_factory=list)
    queued_extractions: list[Extraction] = field(default_factory=list)
    finished_extractions: list[Extraction] = field(default_factory=list)
    cancelled_extractions: list[Extraction] = field(default_factory=list)
    failed_extractions: list[Extraction] = field(default_factory=list)
    cleared_failures: list[Extraction] = field(default_factory=list)

    def save(self, row: StoredMemory, *, reworded: bool = False) -> None:
        self.saved[row.id] = row
        if reworded:
            self.reworded.add(row.id)

    def delete(self, row: StoredMemory) -> None:
        self.deleted[row.id] = row
        self.new_epoch = True

    def rows(self) -> list[StoredMemory]:
        """Those that are to be written."""
        return [row for row in self.saved.values() if row.id not in self.deleted]

    def reworded_rows(self) -> list[StoredMemory]:
        return [row for row in self.rows() if row.id in self.reworded]
