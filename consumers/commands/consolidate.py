"""Applies a scope's share of a consolidation run, and its undoing."""

from datetime import datetime

from nightfold.consolidator.consolidate import plan_run
from nightfold.consolidator.plan import Plan
from nightfold.consolidator.undo import plan_undo
from nightfold.consumers.commands.rebuild import undo_rebuild
from nightfold.consumers.decoding import Item
from nightfold.consumers.dependencies import Dependencies
from nightfold.consumers.draft import Draft
from nightfold.language.priority import giving_way
from nightfold.schemas.base import digest
from nightfold.schemas.commands import Consolidate, Undo
from nightfold.schemas.memories import Action, Kind
from nightfold.schemas.receipts import OutcomeStatus
from nightfold.schemas.stored import attachment_tag
from nightfold.storage.ledger_tables import NEVER, RunPart, seconds
from nightfold.storage.store import Selection


def consolidate(deps: Dependencies, draft: Draft, item: Item, command: Consolidate) -> None:
    if deps.tables.run_parts.get(digest(command.tenant, command.run_id, command.user_id)):
        # A second scheduler's copy, or a delivery that was cut off before its last write.
        draft.changes.new_epoch = True
        return
    plan = Plan(draft.scope, command.run_id, command.now or item.at, item.at, changes=draft.changes)
    records = giving_way(draft.store.scan(draft.scope, vectors=True))
    plan_run(plan, records, deps.settings, lambda: (deps.encoder, deps.judge))
    draft.save(*draft.changes.rows())  # So that reads through the draft see them.
    if any(row.kind == Kind.EPISODE for row in draft.changes.deleted.values()):
        draft.state.purged_at = item.at
    draft.state.due = seconds(plan.due) if plan.due else NEVER
    if gone := {attachment.digest for row in draft.changes.deleted.values() for attachment in row.attachments}:
        kept = {tag for row in plan.rows.values() for tag in row.tags()}
        draft.changes.deleted_attachments += [d for d in gone if attachment_tag(d) not in kept]
    part = RunPart(tenant=command.tenant, user_id=command.user_id, report=plan.report())
    draft.changes.run_part = part.anonymous() if draft.state.empty else part


def undo(deps: Dependencies, draft: Draft, item: Item, command: Undo) -> None:
    restored = undo_run(deps, draft, command, item.at)
    draft.set_outcome(item, OutcomeStatus.STORED, counts={Action.RESTORED: restored})


def undo_run(deps: Dependencies, draft: Draft, command: Undo, at: datetime) -> int:
    """Return how many rows it restores."""
    part = deps.tables.run_parts.get(digest(command.tenant, command.run_id, command.user_id))
    if part and part.report.rebuild:
        restored = undo_rebuild(draft, command.run_id, at, command.id)
    else:
        rows = {row.id: row for row in draft.stored(Selection())}
        plan = plan_undo(Plan(draft.scope, command.id, at, at, rows, draft.changes), command.run_id)
        draft.save(*draft.changes.rows())
        restored = plan.report().restored
    draft.state.due = 0
    if part:
        part.report.undone = True
        draft.changes.run_part = part
    return restored
