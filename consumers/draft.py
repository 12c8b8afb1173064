"""The changes to one scope that are not yet written. Reads through it see them."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

from nightfold.consolidator import statuses
from nightfold.consolidator.plan import Plan
from nightfold.consumers.cache import RowCache
from nightfold.consumers.decoding import Item
from nightfold.schemas.base import Scope
from nightfold.schemas.errors import no_such_memory
from nightfold.schemas.memories import Kind, LinkType, Status
from nightfold.schemas.receipts import OutcomeStatus
from nightfold.schemas.reports import DeadLetter
from nightfold.schemas.stored import WORKING, StoredMemory, judged_tag
from nightfold.storage.shelves import ScopeState, Shelves, Verdict
from nightfold.storage.store import Selection, Store


@dataclass
class Draft:
    """Written in this order: `before`, changed rows, deletions, `after`, verdicts, the scope's state, `last`.

    Every step can be done twice, so a draft that was cut off is finished when its records are delivered again.
    """

    store: Store
    state: ScopeState
    cache: RowCache = field(default_factory=RowCache)
    changed: set[str] = field(default_factory=set)
    reworded: set[str] = field(default_factory=set)
    same_pictures: set[str] = field(default_factory=set)
    """Reworded rows that keep their stored picture vectors, and so need no picture model."""
    deleted: set[str] = field(default_factory=set)
    to_reconcile: list[StoredMemory] = field(default_factory=list)
    """Facts that came, went or changed, as they were worded at the time."""
    to_judge: set[str] = field(default_factory=set)
    run_id: str | None = None
    """Of the rebuild that it is a part of."""
    before: list[Callable[[], object]] = field(default_factory=list)
    after: list[Callable[[], object]] = field(default_factory=list)
    last: list[Callable[[], object]] = field(default_factory=list)
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    new_epoch: bool = False
    """Rows may be gone that readers have cached."""
    deleted_is_all: bool = False
    """No earlier delivery can have deleted rows that `deleted` does not name."""

    @property
    def scope(self) -> Scope:
        return self.state.scope

    @property
    def rows(self) -> Mapping[str, StoredMemory]:
        return self.cache.rows

    def get(self, ids: Collection[str]) -> dict[str, StoredMemory]:
        if missing := [row_id for row_id in ids if row_id not in self.rows]:
            for row in self.store.get(self.scope, missing).values():
                self.cache.add(row)
        return {row_id: self.rows[row_id] for row_id in ids if row_id in self.rows and row_id not in self.deleted}

    def require(self, memory_id: str) -> StoredMemory:
        row = self.get([memory_id]).get(memory_id)
        if row is None or row.kind == WORKING:
            raise no_such_memory(memory_id)
        return row

    def stored(self, selection: Selection) -> list[StoredMemory]:
        found = (self.cache.add(row) for row in self.store.find(self.scope, selection))
        return [row for row in found if row.id not in self.deleted]

    def tagged(self, tags: Collection[str]) -> list[StoredMemory]:
        if tags:
            self.stored(Selection(tags=tags))
        return [self.rows[row_id] for row_id in sorted(self.cache.tagged(tags) - self.deleted)]

    def judges_of(self, ids: Collection[str]) -> list[StoredMemory]:
        """The facts that hold a judgement on any of these."""
        tags = set(map(judged_tag, ids))
        if missing := tags - self.cache.complete:
            if not self.state.empty:
                self.stored(Selection(tags=missing))
            self.cache.complete |= missing
        return [self.rows[row_id] for row_id in sorted(self.cache.tagged(tags) - self.deleted)]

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
        for row in rows:
            self.cache.replace(row)
            self.changed.add(row.id)
            if reworded:
                self.reworded.add(row.id)

    def delete(self, rows: Iterable[StoredMemory]) -> None:
        for row in rows:
            self.deleted.add(row.id)
            self.reconcile_later(row)
            self.new_epoch = True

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

    def adopt(self, plan: Plan) -> None:
        for row_id in plan.changed - plan.deleted.keys():
            self.save(plan.rows[row_id], reworded=row_id in plan.reworded)
        for row in plan.deleted.values():
            self.cache.add(row)
            self.deleted.add(row.id)
        self.new_epoch |= bool(plan.deleted)

    def send_to_dead_letters(self, shelves: Shelves, item: Item, letter: DeadLetter, code: str) -> None:
        self.after.append(partial(shelves.dead_letters.put, letter))
        self.set_outcome(item, OutcomeStatus.REJECTED, letter.reason, code)

    def set_outcome(
        self,
        item: Item,
        status: OutcomeStatus,
        reason: str | None = None,
        code: str | None = None,
        counts: Mapping[str, int] | None = None,
    ) -> None:
        self.verdicts[item.position] = Verdict(
            scope_key=self.scope.key,
            position=item.delivery.position,
            at=item.delivery.appended_at,
            status=status,
            reason=reason,
            code=code,
            counts=dict(counts or {}),
        )
