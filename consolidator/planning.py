"""One consolidation of one scope, as a pure plan: the worker writes it, a dry run only reports it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from nightfold.consolidator import decay
from nightfold.consolidator.composites import Derived, composites
from nightfold.consolidator.judge import Judge
from nightfold.consolidator.merging import collect_absorbed, sweep
from nightfold.consolidator.patterns import patterns
from nightfold.consolidator.timeline import claim_of, settle
from nightfold.language.encoders.base import Encoder, Vectors
from nightfold.language.priority import giving_way
from nightfold.schemas.base import Scope, digest
from nightfold.schemas.reports import MOST_CHANGES, Change, Report
from nightfold.schemas.settings.pipeline import PipelineSettings
from nightfold.schemas.stored import WORKING, StoredMemory
from nightfold.storage.store import Record

DERIVED = ("composite", "pattern")
_REPORTED = {"merged", "superseded", "conflicted", "archived", "composed", "restored"}


@dataclass
class Plan:
    """`now` drives decay and pruning, and may be any time. `at` is the real time: it stamps, and it alone purges."""

    scope: Scope
    run_id: str
    now: datetime
    at: datetime
    rows: dict[str, StoredMemory] = field(default_factory=dict)
    changed: set[str] = field(default_factory=set)
    reworded: set[str] = field(default_factory=set)
    deleted: dict[str, StoredMemory] = field(default_factory=dict)
    decayed: int = 0
    due: datetime | None = None

    def touch(self, rows: Iterable[StoredMemory]) -> None:
        self.changed.update(row.id for row in rows)

    def delete(self, row: StoredMemory) -> None:
        self.deleted[row.id] = self.rows.pop(row.id)

    def of_kind(self, *kinds: str) -> list[StoredMemory]:
        return [row for row in self.rows.values() if row.kind in kinds]

    def report(self) -> Report:
        """Read from the rows' history, so that it is whole even where the run was cut off and done again."""
        changes = [
            self._change(row, entry.action, entry.reason)
            for row in self.rows.values()
            for entry in row.history
            if entry.by == self.run_id and entry.action in _REPORTED
        ]
        purged = (row for row in self.deleted.values() if row.kind in ("fact", "episode"))
        changes += [self._change(row, "purged", "its time in the archive is over") for row in purged]
        changes.sort(key=lambda change: (change.action in ("archived", "purged"), change.action, change.memory_id))
        counts = Counter(change.action for change in changes) | Counter(decayed=self.decayed, scopes=1)
        return Report.model_validate(
            {**counts, "run_id": self.run_id, "at": self.at, "changes": changes[:MOST_CHANGES]}
        )

    def _change(self, row: StoredMemory, action: str, reason: str) -> Change:
        targets = row.linked("merged_into") + row.linked("superseded_by") + row.linked("conflicts_with")
        target = targets[0] if targets and action in ("merged", "superseded", "conflicted") else None
        return Change(
            user_id=self.scope.user_id, memory_id=row.id, kind=row.kind, action=action, reason=reason, target_id=target
        )


def plan_run(plan: Plan, records: Iterable[Record], settings: PipelineSettings, encoder: Callable[[], Encoder]) -> Plan:
    vectors: dict[str, Vectors] = {}
    terms: dict[str, str] = {}
    for record in giving_way(records):
        row = plan.rows[record.memory.id] = record.memory
        if row.kind == "fact" and record.vectors and "text" in record.vectors:
            vectors[row.id] = record.vectors["text"][0]
        elif row.kind == "episode" and row.role == "user":
            terms[row.id] = " ".join(record.terms)
    _purge(plan, settings)
    facts = {row.id: row for row in plan.of_kind("fact")}
    plan.touch(settle_slots(facts.values(), plan.at, plan.run_id))
    plan.touch(collect_absorbed(facts.values(), plan.at, plan.run_id))
    if folded := sweep(facts, vectors, Judge(encoder), plan.at, plan.run_id):
        plan.touch([*folded, *collect_absorbed(facts.values(), plan.at, plan.run_id)])
    _decay_and_prune(plan, settings)
    turns = ((row, terms[row.id].split()) for row in plan.of_kind("episode") if row.id in terms and _is_active(row))
    _derive(plan, [*composites(filter(_is_active, facts.values())), *patterns(turns)])
    plan.due = min((time for row in plan.rows.values() for time in _times_due(row, settings) if time), default=None)
    return plan


def settle_slots(facts: Iterable[StoredMemory], at: datetime, by: str) -> list[StoredMemory]:
    slots: defaultdict[str, list[StoredMemory]] = defaultdict(list)
    for fact in facts:
        if slot := claim_of(fact).slot:
            slots[slot].append(fact)
    return [changed for members in slots.values() for changed in settle(members, at, by)]


def _is_active(row: StoredMemory) -> bool:
    return row.status == "active"


def _purge(plan: Plan, settings: PipelineSettings) -> None:
    followers: defaultdict[str, list[StoredMemory]] = defaultdict(list)
    over = []
    for row in plan.rows.values():
        for target in row.linked("merged_into") + row.linked("superseded_by"):
            followers[target].append(row)
        ends = row.expires_at if row.kind == WORKING else decay.purge_time(row, settings.retention_of(row))
        if ends and ends <= plan.at:
            over.append(row)
    # What a purged fact replaced goes with it, or the older value would become current again.
    for row in over:
        plan.delete(row)
        over += followers[row.id]


def _decay_and_prune(plan: Plan, settings: PipelineSettings) -> None:
    for row in filter(_is_active, plan.of_kind("episode", "fact")):
        rule = settings.retention_of(row)
        strength = decay.strength(row, rule, plan.now)
        if abs(strength - row.strength) >= decay.STRENGTH_STEP:
            plan.decayed += strength < row.strength
            row.strength = strength
            plan.touch([row])
        if (idle_at := decay.archive_time(row, rule)) and idle_at < plan.now:
            row.status, row.archived_at = "archived", plan.at
            days = (plan.now - row.created_at).days
            row.note(plan.at, "archived", f"stored {days} days ago, recalled {row.access_count} times", plan.run_id)
            plan.touch([row])


def _times_due(row: StoredMemory, settings: PipelineSettings) -> Sequence[datetime | None]:
    if row.kind not in ("episode", "fact"):
        return [row.expires_at]
    rule = settings.retention_of(row)
    return (
        [decay.next_step(row, rule), decay.archive_time(row, rule)]
        if _is_active(row)
        else [decay.purge_time(row, rule)]
    )


def _derive(plan: Plan, wanted: Sequence[Derived]) -> None:
    stale = {row.id: row for row in plan.of_kind(*DERIVED)}
    wholes: defaultdict[str, list[str]] = defaultdict(list)
    for derived in wanted:
        row = _derived_row(plan, derived)
        old = stale.pop(row.id, None)
        if old and old.held_at and all(memory.created_at <= old.held_at for memory in derived.evidence):
            continue
        if not (old and _is_active(old) and (old.text, old.evidence) == (row.text, row.evidence)):
            if old:
                row.created_at, row.access_count = old.created_at, old.access_count
            plan.rows[row.id] = row
            plan.reworded.add(row.id)
            plan.touch([row])
        for evidence_id in row.evidence:
            wholes[evidence_id].append(row.id)
    for row in stale.values():
        plan.delete(row)
    for row in plan.of_kind("episode", "fact"):
        if sorted(wholes.get(row.id, ())) != row.linked("part_of"):
            row.relink("part_of", wholes.get(row.id, ()))
            plan.touch([row])


def _derived_row(plan: Plan, derived: Derived) -> StoredMemory:
    newest = derived.evidence[-1]
    row = StoredMemory(
        id=digest(*plan.scope, derived.kind, *derived.name),
        tenant=plan.scope.tenant,
        user_id=plan.scope.user_id,
        text=derived.text,
        kind=derived.kind,
        type="user_preference" if derived.kind == "pattern" else "user_profile",
        created_at=plan.at,
        stated_at=newest.valid_from,
        valid_from=newest.valid_from,
        language=newest.language,
        subject=derived.subject,
        attribute=derived.attribute,
        evidence=[memory.id for memory in derived.evidence],
    )
    row.note(plan.at, "composed", f"a {derived.kind} of {len(row.evidence)} memories", plan.run_id)
    return row
