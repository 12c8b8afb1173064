"""Writes change sets, in the one order that is safe to cut off anywhere.

Every write can be done twice. A scope's watermark advances only after its writes, so a step that was cut off is
finished when its records are delivered again.
"""

import time
from collections.abc import Callable, Mapping, Sequence

from nightfold.consumers.change_feed import fill_outboxes
from nightfold.consumers.commands.erase import remove_user
from nightfold.consumers.dependencies import Dependencies
from nightfold.consumers.draft import Draft, Step
from nightfold.storage.changeset import ChangeSet
from nightfold.storage.ledger_tables import LedgerTables
from nightfold.storage.store import Record

Confirm = Callable[[], None]
"""Raises if the partitions have gone to another worker."""


def write(deps: Dependencies, steps: Sequence[Step], indexed: Mapping[str, Record], confirm: Confirm) -> None:
    """`indexed` has the terms and vectors of the reworded rows."""
    tables, drafts = deps.tables, [step.draft for step in steps]
    with drafts[0].store.atomic(confirm):
        feed_items = fill_outboxes(tables, steps)
        for draft in drafts:
            confirm()
            _write_tombstones(tables, draft.changes)
            _write_rows(draft, indexed, confirm)
            confirm()
            _write_the_rest(deps, draft)
        confirm()
        # Before the watermarks, which would have a redelivery skip them.
        deps.feed.write(feed_items)
        tables.outcomes.put(*(outcome for draft in drafts for outcome in draft.changes.outcomes.values()))
        for step in steps:
            _advance_state(step)
        tables.scopes.put(*(draft.state.for_storing() for draft in drafts))
        # After them, since a caller who waits for a job reads its result as soon as the job is gone.
        tables.recordings.remove(job for draft in drafts for job in draft.changes.finished_recordings)
        tables.extractions.remove(job for draft in drafts for job in draft.changes.finished_extractions)


def _write_tombstones(tables: LedgerTables, changes: ChangeSet) -> None:
    """Before any row goes: a redelivery learns from them what is left to remove."""
    if changes.erasure:
        tables.erasures.put(changes.erasure)
    # A redelivery that finds the main tombstone takes these as written.
    tables.tombstones.put(*changes.copy_tombstones)
    if changes.tombstone:
        tables.tombstones.put(changes.tombstone)


def _write_rows(draft: Draft, indexed: Mapping[str, Record], confirm: Confirm) -> None:
    state, changes = draft.state, draft.changes
    # Rises even when nothing changed now: a delivery that was cut off may have written rows of this version.
    # And by the clock, so that a store which was put back from a copy repeats no version that a reader has cached.
    state.version = max(state.version + 1, time.time_ns() // 10**6)
    if rows := sorted(changes.rows(), key=lambda row: row.id):
        state.empty = False
        records = [indexed[row.id] if row.id in changes.reworded else Record(row) for row in rows]
        confirm()
        draft.store.put(draft.scope, records, state.version)
    if changes.deleted:
        confirm()
        draft.store.delete(draft.scope, changes.deleted.keys())


def _write_the_rest(deps: Dependencies, draft: Draft) -> None:
    tables, changes = deps.tables, draft.changes
    if changes.erasure:
        remove_user(deps, draft.store, draft.scope, changes.erasure.at)
    if changes.deleted_attachments:
        deps.blobs().delete(draft.scope, changes.deleted_attachments)
    tables.dead_letters.put(*changes.dead_letters)
    tables.dead_letters.remove(changes.deleted_letters)
    tables.recordings.put(*changes.queued_recordings)
    tables.extractions.put(*changes.queued_extractions)
    tables.extractions.remove(changes.cancelled_extractions)
    tables.failed_extractions.put(*changes.failed_extractions)
    tables.failed_extractions.remove(changes.cleared_failures)
    # Last, since a redelivery that finds it takes the run as done.
    if changes.run_part:
        tables.run_parts.put(changes.run_part)


def _advance_state(step: Step) -> None:
    state, changes = step.draft.state, step.draft.changes
    if changes.new_epoch or not state.epoch:
        state.begin_epoch(changes.deleted if changes.lists_all_deletions else ())
    for item in step.items:
        state.advance(item.delivery.position, item.delivery.appended_at)
