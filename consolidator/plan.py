"""One scope during a run: its rows, the run's clocks, and the changes so far."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime

from nightfold.schemas.base import Scope
from nightfold.schemas.memories import Action, Kind, LinkType
from nightfold.schemas.reports import MOST_CHANGES, Change, Report
from nightfold.schemas.stored import StoredMemory
from nightfold.storage.changeset import ChangeSet

_REPORTED = {Action.MERGED, Action.ARCHIVED, Action.COMPOSED, Action.RESTORED}


@dataclass
class Plan:
    """`now` drives decay and pruning, and may be any time. `at` is the real time: it stamps, and it alone purges."""

    scope: Scope
    run_id: str
    now: datetime
    at: datetime
    rows: dict[str, StoredMemory] = field(default_factory=dict)
    """All of the scope's, as they will be after the run."""
    changes: ChangeSet = field(default_factory=ChangeSet)
    decayed: int = 0
    due: datetime | None = None

    def save(self, *rows: StoredMemory, reworded: bool = False) -> None:
        for row in rows:
            self.rows[row.id] = row
            self.changes.save(row, reworded=reworded)

    def delete(self, row: StoredMemory) -> None:
        self.changes.delete(self.rows.pop(row.id))

    def of_kind(self, *kinds: Kind) -> list[StoredMemory]:
        return [row for row in self.rows.values() if row.kind in kinds]

    def report(self) -> Report:
        """Read from the rows' history, so that it is whole even where the run was cut off and done again."""
        changes = [
            self._change(row, entry.action, entry.reason)
            for row in self.rows.values()
            for entry in row.history
            if entry.by == self.run_id and entry.action in _REPORTED
        ]
        purged = (row for row in self.changes.deleted.values() if row.kind in (Kind.FACT, Kind.EPISODE))
        changes += [self._change(row, "purged", "its time in the archive is over") for row in purged]
        changes.sort(key=lambda change: (change.action in (Action.ARCHIVED, "purged"), change.action, change.memory_id))
        counts = Counter(change.action for change in changes) | Counter(decayed=self.decayed, scopes=1)
        return Report.model_validate(
            {**counts, "run_id": self.run_id, "at": self.at, "changes": changes[:MOST_CHANGES]}
        )

    def _change(self, row: StoredMemory, action: str, reason: str) -> Change:
        target = next(iter(row.linked(LinkType.MERGED_INTO)), None) if action == Action.MERGED else None
        return Change(
            user_id=self.scope.user_id, memory_id=row.id, kind=row.kind, action=action, reason=reason, target_id=target
        )
