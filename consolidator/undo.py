"""Takes back merges, supersessions and prunes, so that they stay taken back until there is new evidence."""

from datetime import datetime

from nightfold.consolidator.merging import collect_absorbed
from nightfold.consolidator.planning import DERIVED, Plan, settle_slots
from nightfold.schemas.stored import StoredMemory

_MOVES = ("merged", "superseded", "archived", "composed", "restored")


def bring_back(row: StoredMemory, at: datetime, reason: str, by: str) -> None:
    row.status, row.held_at = "active", at
    row.swept, row.archived_at, row.valid_until = False, None, None
    row.relink("merged_into")
    row.relink("superseded_by")
    row.note(at, "restored", reason, by)


def plan_undo(plan: Plan, undone_run_id: str) -> Plan:
    """Only rows that nothing has moved since the run are taken back. A purge cannot be."""
    for row in plan.rows.values():
        move = next((entry for entry in reversed(row.history) if entry.action in _MOVES), None)
        if move is None or move.by != undone_run_id or move.action == "restored":
            continue
        if row.kind in DERIVED:
            # Kept, out of sight, so that the next run does not make it again from the same evidence.
            row.status, row.held_at = "archived", plan.at
            row.note(plan.at, "archived", f"run {undone_run_id} was undone", plan.run_id)
        else:
            bring_back(row, plan.at, f"run {undone_run_id} was undone", plan.run_id)
        plan.touch([row])
    withdrawn = {row.id for row in plan.of_kind(*DERIVED) if row.held_at}
    for row in plan.rows.values():
        if not withdrawn.isdisjoint(wholes := row.linked("part_of")):
            row.relink("part_of", set(wholes) - withdrawn)
            plan.touch([row])
    facts = plan.of_kind("fact")
    plan.touch([*collect_absorbed(facts, plan.at, plan.run_id), *settle_slots(facts, plan.at, plan.run_id)])
    return plan
