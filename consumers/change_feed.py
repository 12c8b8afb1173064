"""Tells who caused each of a batch's changes, and lists them for the feed."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from nightfold.consumers.commands.handlers import handler_of
from nightfold.consumers.draft import Step
from nightfold.schemas.base import digest
from nightfold.schemas.feed import ChangeItem
from nightfold.schemas.memories import Action, LinkType
from nightfold.schemas.stored import WORKING, StoredMemory
from nightfold.storage.ledger_tables import LedgerTables, Outbox


def name_actors(step: Step) -> None:
    """Facts are reconciled once a batch, under its last record. The cause of a replacement is the newer fact's."""
    draft, items = step
    actors, since = {item.name: item.actor for item in items}, min(item.at for item in items)
    if run_id := getattr(items[0].body, "run_id", None):
        actors[run_id] = items[0].actor
    for row in draft.changes.rows():
        for entry in (entry for entry in row.history if entry.at >= since and entry.by in actors and not entry.actor):
            if entry.action in (Action.MERGED, Action.SUPERSEDED):
                others = draft.get(row.linked(LinkType.MERGED_INTO) + row.linked(LinkType.SUPERSEDED_BY)).values()
                causes = [fact.history[0].by for fact in (*others, row) if fact.history]
                entry.by = next((cause for cause in causes if cause in actors), entry.by)
            entry.actor = actors[entry.by]


def fill_outboxes(tables: LedgerTables, steps: Sequence[Step]) -> list[ChangeItem]:
    """Before any row is written. Returns their items: this delivery's, and those of one that was cut off."""
    earlier = tables.outboxes.get_many([draft.scope.key for draft, _ in steps])
    boxes, every = [], []
    for step in steps:
        draft = step.draft
        left = earlier.get(draft.scope.key)
        owed = left.items if left and left.version == draft.state.version else []
        if changes := list({item.id: item for item in (*owed, *_changes(step))}.values()):
            boxes.append(Outbox(scope_key=draft.scope.key, version=draft.state.version, items=changes))
            every += changes
    tables.outboxes.put(*boxes)
    return every


def _changes(step: Step) -> Iterator[ChangeItem]:
    draft, items = step
    first, since = items[0], min(item.at for item in items)
    if draft.changes.erasure:
        scope = draft.scope
        yield ChangeItem(
            id=digest(scope.key, first.name), action=Action.ERASED, at=first.at, tenant=scope.tenant, scope=scope.key
        )
    entries = [(row, entry) for row in draft.changes.rows() for entry in row.history if entry.at >= since]
    # What replaces a fact is told before its replacement is.
    entries.sort(key=lambda pair: (pair[1].action != Action.CREATED, pair[1].at, pair[0].stated_at, pair[0].kind))
    yield from (_item(row, entry.action, entry.at, entry.by) for row, entry in entries)
    action = handler_of(first).deletions_as
    gone = (row for _, row in sorted(draft.changes.deleted.items()))
    yield from (_item(row, action, step.at, step.by) for row in gone if row.kind != WORKING)


def _item(row: StoredMemory, action: str, at: datetime, by: str) -> ChangeItem:
    return ChangeItem(
        id=digest(row.id, action, at.timestamp(), by),
        action=action,
        at=at,
        tenant=row.tenant,
        scope=row.scope.key,
        user_id=row.user_id,
        memory_id=row.id,
        kind=row.kind,
        project=row.project,
        agent_id=row.agent_id,
    )
