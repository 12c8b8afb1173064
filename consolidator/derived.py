"""Makes a scope's composites and patterns what they should now be, and keeps what an undo needs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from nightfold.consolidator import statuses
from nightfold.consolidator.plan import Plan
from nightfold.consolidator.statuses import DERIVED
from nightfold.schemas.base import digest
from nightfold.schemas.claims import MemoryType
from nightfold.schemas.memories import Action, Kind, LinkType, Status
from nightfold.schemas.stored import SavedFields, StoredMemory

_KEPT_FOR_AN_UNDO = timedelta(days=30)


@dataclass(frozen=True)
class Derived:
    """A composite or pattern as it should now be."""

    kind: str
    name: tuple[str, ...]
    """The same from run to run, and the source of its id."""
    text: str
    evidence: Sequence[StoredMemory]
    subject: str | None = None
    attribute: str | None = None


def derive(plan: Plan, wanted: Sequence[Derived]) -> None:
    stale = {row.id: row for row in plan.of_kind(*DERIVED)}
    for derived in wanted:
        row = _derived_row(plan, derived)
        old = stale.pop(row.id, None)
        if old and old.held_at and all(memory.created_at <= old.held_at for memory in derived.evidence):
            continue
        if not (old and old.status == Status.ACTIVE and (old.text, old.evidence) == (row.text, row.evidence)):
            if old:
                row.created_at, row.access_count = old.created_at, old.access_count
            row.before_run = _saved_fields(plan, old)
            plan.save(row, reworded=True)
    for row in stale.values():
        if row.status == Status.ACTIVE:
            row.before_run = _saved_fields(plan, row)
            statuses.retire(row, plan.at, plan.run_id)
            plan.save(row)
        elif not (row.before_run and row.valid_until and plan.at < row.valid_until + _KEPT_FOR_AN_UNDO):
            plan.delete(row)
    for row in plan.of_kind(*DERIVED):
        # The words of a purged memory stay nowhere.
        if not row.quoted().isdisjoint(plan.changes.deleted):
            row.before_run = None
            plan.save(row)
            if row.status != Status.ACTIVE:
                plan.delete(row)
    link_parts(plan)


def link_parts(plan: Plan) -> None:
    part_of: defaultdict[str, list[str]] = defaultdict(list)
    for derived in plan.of_kind(*DERIVED):
        for evidence_id in derived.evidence if derived.status == Status.ACTIVE else ():
            part_of[evidence_id].append(derived.id)
    for row in plan.of_kind(Kind.EPISODE, Kind.FACT):
        if sorted(part_of.get(row.id, ())) != row.linked(LinkType.PART_OF):
            row.relink(LinkType.PART_OF, part_of.get(row.id, ()))
            plan.save(row)


def _saved_fields(plan: Plan, old: StoredMemory | None) -> SavedFields:
    fields = old.model_dump(mode="json", exclude={"before_run"}, exclude_defaults=True) if old else None
    return SavedFields(run_id=plan.run_id, fields=fields)


def _derived_row(plan: Plan, derived: Derived) -> StoredMemory:
    newest = derived.evidence[-1]
    row = StoredMemory(
        id=digest(*plan.scope, derived.kind, *derived.name),
        tenant=plan.scope.tenant,
        user_id=plan.scope.user_id,
        text=derived.text,
        kind=derived.kind,
        type=MemoryType.USER_PREFERENCE if derived.kind == Kind.PATTERN else MemoryType.USER_PROFILE,
        created_at=plan.at,
        stated_at=newest.valid_from,
        valid_from=newest.valid_from,
        expires_at=min((memory.expires_at for memory in derived.evidence if memory.expires_at), default=None),
        project=newest.project,
        language=newest.language,
        subject=derived.subject,
        attribute=derived.attribute,
        evidence=[memory.id for memory in derived.evidence],
    )
    row.note(plan.at, Action.COMPOSED, f"a {derived.kind} of {len(row.evidence)} memories", plan.run_id)
    return row
