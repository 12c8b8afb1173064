"""Takes back a run's merges, prunes and composites, so that they stay taken back until there is new evidence."""

from nightfold.consolidator import statuses
from nightfold.consolidator.derived import link_parts
from nightfold.consolidator.plan import Plan
from nightfold.consolidator.sources import gather_sources
from nightfold.consolidator.statuses import DERIVED
from nightfold.schemas.memories import Action, Kind, Status
from nightfold.schemas.stored import StoredMemory

_MOVES = (Action.MERGED, Action.SUPERSEDED, Action.ARCHIVED, Action.WITHDRAWN, Action.COMPOSED, Action.RESTORED)


def plan_undo(plan: Plan, undone_run_id: str) -> Plan:
    """Only rows that nothing has moved since the run are taken back. A purge cannot be."""
    reason = f"run {undone_run_id} was undone"
    for row in plan.of_kind(Kind.EPISODE, Kind.FACT):
        if _was_last_moved_by(row, undone_run_id):
            statuses.restore(row, plan.at, reason, plan.run_id)
            plan.save(row)
        if row.before_run and row.before_run.run_id == undone_run_id:
            row.strength, row.before_run = _as_it_was(row).strength, None
            plan.save(row)
    for derived in plan.of_kind(*DERIVED):
        if _was_last_moved_by(derived, undone_run_id):
            _undo_derived(plan, derived, reason)
    link_parts(plan)
    plan.save(*gather_sources(plan.of_kind(Kind.FACT), plan.at, plan.run_id))
    return plan


def _undo_derived(plan: Plan, derived: StoredMemory, reason: str) -> None:
    old = _as_it_was(derived)
    parts = [plan.rows.get(evidence_id) for evidence_id in old.evidence]
    still_true = all(part and part.status == Status.ACTIVE and not _was_edited_since(part, old) for part in parts)
    if old is not derived and (still_true or old.status != Status.ACTIVE):
        old.held_at, old.access_count = plan.at, derived.access_count
        plan.save(old, reworded=True)
    else:
        statuses.archive_undone(derived, plan.at, reason, plan.run_id)
        plan.save(derived)


def _was_last_moved_by(row: StoredMemory, run_id: str) -> bool:
    move = next((entry for entry in reversed(row.history) if entry.action in _MOVES), None)
    return move is not None and move.by == run_id and move.action != Action.RESTORED


def _was_edited_since(part: StoredMemory, derived: StoredMemory) -> bool:
    return derived.kind == Kind.COMPOSITE and part.text not in derived.text


def _as_it_was(row: StoredMemory) -> StoredMemory:
    if row.before_run is None or row.before_run.fields is None:
        return row
    return StoredMemory.model_validate(({} if row.kind in DERIVED else row.model_dump()) | row.before_run.fields)
