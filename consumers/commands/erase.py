"""Erasing a user. The tombstone is written first, so that an erasure which was cut off is finished."""

import json
from collections import Counter
from datetime import datetime

from nightfold.consolidator.statuses import DERIVED
from nightfold.consumers.commands.forget import apply_tombstone, unshared_attachments
from nightfold.consumers.decoding import Item
from nightfold.consumers.dependencies import Dependencies
from nightfold.consumers.draft import Draft
from nightfold.schemas.base import Scope, digest
from nightfold.schemas.commands import Erase, ErasePart, Repair
from nightfold.schemas.edits import Part
from nightfold.schemas.receipts import OutcomeStatus
from nightfold.schemas.reports import DeadLetter
from nightfold.storage.ledger_tables import NEVER, Erasure, LedgerTables, Tombstone, tenant_key
from nightfold.storage.store import Selection, Store


def erase(deps: Dependencies, draft: Draft, item: Item, command: Erase) -> None:
    tables, scope = deps.tables, draft.scope
    earlier = tables.erasures.get(scope.key)
    if earlier and command.id in earlier.command_ids:
        if earlier.position != item.position:
            # The same command once more must not take what the user has said since.
            draft.set_outcome(item, OutcomeStatus.DUPLICATE)
            return
        erasure = earlier
    else:
        counts = Counter(row.kind for row in draft.store.find(scope, Selection()))
        counts += Counter(dead_letter=tables.dead_letters.count(scope.key), attachment=len(deps.blobs().digests(scope)))
        command_ids = [*(earlier.command_ids if earlier else []), command.id]
        erasure = Erasure(
            scope_key=scope.key, at=item.at, position=item.position, command_ids=command_ids, counts=counts
        )
    draft.changes.erasure, draft.changes.new_epoch = erasure, True
    draft.state.empty, draft.state.due = True, NEVER
    draft.state.purged_at = item.at
    draft.set_outcome(item, OutcomeStatus.STORED, counts=erasure.counts)


def remove_user(deps: Dependencies, store: Store, scope: Scope, at: datetime) -> None:
    """Once the erasure is written."""
    tables = deps.tables
    store.drop(scope)
    deps.blobs().erase(scope, at)
    jobs = tables.recordings, tables.extractions, tables.failed_extractions
    for table in tables.dead_letters, tables.tombstones, *jobs:
        table.remove_owned(scope.key)
    runs = tables.runs.find(owner=tenant_key(scope.tenant))
    parts = tables.run_parts.get_many([digest(scope.tenant, run.run_id, scope.user_id) for run in runs])
    tables.run_parts.put(*(part.anonymous() for part in parts.values()))


def erase_part(deps: Dependencies, draft: Draft, item: Item, command: ErasePart) -> None:
    name = digest(*draft.scope, "erase", command.id)
    letters = letters_in(deps.tables, draft.scope, command.part)
    if (tombstone := deps.tables.tombstones.get(name)) is None:
        tombstone = tombstone_for_part(draft, command.part, name, item.at)
        tombstone.counts |= +Counter(dead_letter=len(letters))
        draft.changes.tombstone = tombstone
    elif tombstone.at != item.at:
        return draft.set_outcome(item, OutcomeStatus.DUPLICATE)
    apply_tombstone(draft, tombstone, command.id)
    draft.changes.deleted_letters += letters
    draft.state.purged_at = item.at
    return draft.set_outcome(item, OutcomeStatus.STORED, counts=tombstone.counts)


def tombstone_for_part(draft: Draft, part: Part, name: str, at: datetime) -> Tombstone:
    rows = draft.stored(Selection())
    doomed = [
        row for row in rows if row.kind not in DERIVED and _is_in(part, row.project, row.session_id, row.stated_at)
    ]
    ids = {row.id for row in doomed}
    doomed += [row for row in rows if not ids.isdisjoint(row.quoted())]
    attachments = unshared_attachments(draft, doomed, [])
    return Tombstone(
        scope_key=draft.scope.key,
        memory_id=name,
        at=at,
        memory_ids=[row.id for row in doomed],
        attachments=attachments,
        counts=Counter(row.kind for row in doomed) + Counter(attachment=len(attachments)),
    )


def letters_in(tables: LedgerTables, scope: Scope, part: Part) -> list[DeadLetter]:
    """A broken record has no fields to go by, so it is enough that it quotes the project or session."""

    def quoted(letter: DeadLetter, name: str | None) -> str | None:
        spellings = (json.dumps(name, ensure_ascii=escaped) for escaped in (True, False))
        return name if any(spelling in letter.payload for spelling in spellings) else None

    return [
        letter
        for letter in tables.dead_letters.find(owner=scope.key)
        if _is_in(part, quoted(letter, part.project), quoted(letter, part.session_id), letter.at)
    ]


def _is_in(part: Part, project: str | None, session_id: str | None, said_at: datetime) -> bool:
    is_early = part.before is None or said_at < part.before
    return is_early and part.project in (None, project) and part.session_id in (None, session_id)


def repair(deps: Dependencies, draft: Draft, item: Item, command: Repair) -> None:
    """Undo whatever a worker wrote after it had lost the partition: it may have brought back removed rows."""
    enforce_removals(deps.tables, draft, command.id)


def enforce_removals(tables: LedgerTables, draft: Draft, by: str) -> None:
    """Carry out the scope's erasure and all its tombstones once more."""
    erasure = tables.erasures.get(draft.scope.key)
    for row in draft.stored(Selection()):
        if erasure and row.created_at < erasure.at:
            draft.delete([row])
        else:
            # The log may have lost the records whose redelivery would have finished the write.
            draft.state.empty = False
            draft.reconcile_later(row)
    for tombstone in sorted(tables.tombstones.find(owner=draft.scope.key), key=lambda tombstone: tombstone.at):
        # A key that was written again since then, or a composite that was made again, is new.
        lasting = [row.id for row in draft.get(tombstone.memory_ids).values() if row.created_at <= tombstone.at]
        apply_tombstone(draft, tombstone.model_copy(update={"memory_ids": lasting, "attachments": []}), by)
    draft.changes.new_epoch = True
