"""Tells who caused each of a batch's changes, and lists them for the feed."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from nightfold.consumers.decoding import Item
from nightfold.consumers.draft import Draft
from nightfold.schemas import commands
from nightfold.schemas.base import digest
from nightfold.schemas.feed import ChangeItem
from nightfold.schemas.memories import Action, LinkType
from nightfold.schemas.receipts import OutcomeStatus
from nightfold.schemas.stored import WORKING, StoredMemory
from nightfold.storage.shelves import Outbox, Shelves

Work = Sequence[tuple[Draft, Sequence[Item]]]

_DELETIONS: dict[type, str] = {commands.Forget: Action.FORGOTTEN, commands.ErasePart: Action.ERASED}


def name_actors(draft: Draft, items: Sequence[Item]) -> None:
    """Facts are reconciled once a batch, under its last record. The cause of a replacement is the newer fact's."""
    actors, since = {item.name: item.actor for item in items}, min(item.at for item in items)
    if run_id := getattr(items[0].body, "run_id", None):
        actors[run_id] = items[0].actor
    for row in draft.get(draft.changed).values():
        for entry in (entry for entry in row.history if entry.at >= since and entry.by in actors and not entry.actor):
            if entry.action in (Action.MERGED, Action.SUPERSEDED):
                others = draft.get(row.linked(LinkType.MERGED_INTO) + row.linked(LinkType.SUPERSEDED_BY)).values()
                causes = [fact.history[0].by for fact in (*others, row) if fact.history]
                entry.by = next((cause for cause in causes if cause in actors), entry.by)
            entry.actor = actors[entry.by]


def fill_outboxes(shelves: Shelves, work: Work) -> list[ChangeItem]:
    """Before any row is written. Returns their items: this delivery's, and those of one that was cut off."""
    earlier = shelves.outboxes.get_many([draft.scope.key for draft, _ in work])
    boxes, every = [], []
    for draft, items in work:
        left = earlier.get(draft.scope.key)
        owed = left.items if left and left.version == draft.state.version else []
        if changes := list({item.id: item for item in (*owed, *_changes(draft, items))}.values()):
            boxes.append(Outbox(scope_key=draft.scope.key, version=draft.state.version, items=changes))
            every += changes
    shelves.outboxes.put(*boxes)
    return every


def _changes(draft: Draft, items: Sequence[Item]) -> Iterator[ChangeItem]:
    first, since = items[0], min(item.at for item in items)
    if isinstance(first.body, commands.Erase):
        if draft.verdicts[first.position].status == OutcomeStatus.STORED:
            scope = draft.scope
            yield ChangeItem(
                id=digest(scope.key, first.name),
                action=Action.ERASED,
                at=first.at,
                tenant=scope.tenant,
                scope=scope.key,
            )
        return
    entries = [(row, entry) for row in draft.get(draft.changed).values() for entry in row.history if entry.at >= since]
    # What replaces a fact is told before its replacement is.
    entries.sort(key=lambda pair: (pair[1].action != Action.CREATED, pair[1].at, pair[0].stated_at, pair[0].kind))
    yield from (_item(row, entry.action, entry.at, entry.by) for row, entry in entries)
    action = _DELETIONS.get(type(first.body), Action.DELETED)
    gone = (draft.rows[row_id] for row_id in sorted(draft.deleted))
    yield from (_item(row, action, items[-1].at, items[-1].name) for row in gone if row.kind != WORKING)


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
