"""A scope as the worker sees it during a batch: the store, with the changes that are not yet written on top."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from nightfold.consolidator import statuses
from nightfold.consumers.cache import RowCache
from nightfold.consumers.decoding import Item
from nightfold.language.priority import give_way
from nightfold.schemas.base import Scope
from nightfold.schemas.errors import no_such_memory
from nightfold.schemas.events import Event
from nightfold.schemas.memories import Kind, LinkType, Status
from nightfold.schemas.receipts import OutcomeStatus
from nightfold.schemas.reports import DeadLetter
from nightfold.schemas.stored import WORKING, StoredMemory, judged_tag
from nightfold.storage.changeset import ChangeSet
from nightfold.storage.ledger_tables import ScopeState, StoredOutcome
from nightfold.storage.store import Selection, Store


@dataclass
class Draft:
    """Its reads and saves let searches go first, which spreads the worker's pauses over all of its loops."""

    store: Store
    state: ScopeState
    cache: RowCache = field(default_factory=RowCache)
    changes: ChangeSet = field(default_factory=ChangeSet)
    events: list[tuple[Item, Event]] = field(default_factory=list)
    to_judge: set[str] = field(default_factory=set)
    to_reconcile: list[StoredMemory] = field(default_factory=list)
    """Facts that came, went or changed, as they were worded at the time."""
    run_id: str | None = None
    """Of the rebuild that it is a part of."""

    @property
    def scope(self) -> Scope:
        return self.state.scope

    @property
    def rows(self) -> Mapping[str, StoredMemory]:
        return self.cache.rows

    def get(self, ids: Collection[str]) -> dict[str, StoredMemory]:
        give_way()
        if missing := [row_id for row_id in ids if row_id not in self.rows]:
            for row in self.store.get(self.scope, missing).values():
                self.cache.add(row)
        rows, deleted = self.rows, self.changes.deleted
        return {row_id: rows[row_id] for row_id in ids if row_id in rows and row_id not in deleted}

    def require(self, memory_id: str) -> StoredMemory:
        row = self.get([memory_id]).get(memory_id)
        if row is None or row.kind == WORKING:
            raise no_such_memory(memory_id)
        return row

    def stored(self, selection: Selection) -> list[StoredMemory]:
        found = (self.cache.add(row) for row in self.store.find(self.scope, selection))
        return [row for row in found if row.id not in self.changes.deleted]

    def tagged(self, tags: Collection[str]) -> list[StoredMemory]:
        if tags:
            self.stored(Selection(tags=tags))
        return self.cached(tags)

    def cached(self, tags: Collection[str]) -> list[StoredMemory]:
        """Of the rows with any of these tags, those that were read or saved already."""
        return [self.rows[row_id] for row_id in sorted(self.cache.tagged(tags).difference(self.changes.deleted))]

    def judges_of(self, ids: Collection[str]) -> list[StoredMemory]:
        """The facts that hold a judgement on any of these."""
        tags = set(map(judged_tag, ids))
        if missing := tags - self.cache.complete:
            if not self.state.empty:
                self.stored(Selection(tags=missing))
            self.cache.complete |= missing
        return self.cached(tags)

    def survivors(self, facts: Iterable[StoredMemory]) -> dict[str, StoredMemory]:
        """By id, what each was merged into in the end, or itself."""
        found, passed = {fact.id: fact for fact in facts}, set[frozenset[str]]()
        # A write that was cut off can leave two facts merged into each other.
        while (
            ids := frozenset(i for fact in found.values() for i in fact.linked(LinkType.MERGED_INTO))
        ) and ids not in passed:
            passed.add(ids)
            targets = self.get(ids)
            found = {i: targets.get(next(iter(f.linked(LinkType.MERGED_INTO)), ""), f) for i, f in found.items()}
        return found

    def save(self, *rows: StoredMemory, reworded: bool = False) -> None:
        give_way()
        for row in rows:
            self.cache.replace(row)
            self.changes.save(row, reworded=reworded)

    def delete(self, rows: Iterable[StoredMemory]) -> None:
        for row in rows:
            self.changes.delete(row)
            self.reconcile_later(row)

    def reconcile_later(self, row: StoredMemory) -> None:
        self.state.due = 0
        if row.kind == Kind.FACT and not row.key:
            self.to_reconcile.append(row.model_copy())

    def judge_later(self, fact: StoredMemory) -> None:
        self.to_judge.add(fact.id)
        self.reconcile_later(fact)

    def retire_derived(self, parts: Iterable[StoredMemory], at: datetime, by: str) -> None:
        for derived in self.get({target for part in parts for target in part.linked(LinkType.PART_OF)}).values():
            if derived.status == Status.ACTIVE:
                statuses.retire(derived, at, by)
                self.save(derived)

    def send_to_dead_letters(self, item: Item, letter: DeadLetter, code: str) -> None:
        self.changes.dead_letters.append(letter)
        self.set_outcome(item, OutcomeStatus.REJECTED, letter.reason, code)

    def set_outcome(
        self,
        item: Item,
        status: OutcomeStatus,
        reason: str | None = None,
        code: str | None = None,
        counts: Mapping[str, int] | None = None,
    ) -> None:
        self.changes.outcomes[item.position] = StoredOutcome(
            scope_key=self.scope.key,
            position=item.delivery.position,
            at=item.delivery.appended_at,
            status=status,
            reason=reason,
            code=code,
            counts=dict(counts or {}),
        )


class Step(NamedTuple):
    """Records of one scope that are written together, and the draft that they make."""

    draft: Draft
    items: Sequence[Item]

    @property
    def at(self) -> datetime:
        return self.items[-1].at

    @property
    def by(self) -> str:
        """The cause that the history gives for what is done once for all of its records."""
        return self.items[-1].name
