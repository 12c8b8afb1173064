"""What `forget`, `erase`, `restore` or `undo` would do: the worker's own steps, on a draft that is never written."""

from collections import Counter
from collections.abc import Iterable, Iterator

from nightfold.consumers.commands.consolidate import undo_run
from nightfold.consumers.commands.edits import make_active
from nightfold.consumers.commands.erase import letters_in, tombstone_for_part
from nightfold.consumers.commands.forget import apply_tombstone, tombstone_for
from nightfold.consumers.draft import Draft
from nightfold.consumers.ingest.judgements import judge_and_reconcile
from nightfold.engine.backends import Backends
from nightfold.schemas.base import Scope, utc_now
from nightfold.schemas.commands import Undo
from nightfold.schemas.edits import Part
from nightfold.schemas.memories import Action, Kind, LinkType
from nightfold.schemas.reports import MOST_CHANGES, Effect, Effects, Removal
from nightfold.schemas.stored import WORKING, StoredMemory
from nightfold.storage.ledger_tables import Tombstone

_BY = "preview"


def of_forgetting(backends: Backends, scope: Scope, memory_id: str) -> Removal:
    draft = Draft(backends.store, backends.tables.state(scope))
    return _effects(backends, draft, tombstone_for(draft, draft.require(memory_id), utc_now()))


def of_erasing(backends: Backends, scope: Scope, part: Part) -> Removal:
    draft = Draft(backends.store, backends.tables.state(scope))
    removal = _effects(backends, draft, tombstone_for_part(draft, part, _BY, utc_now()))
    removal.counts |= +Counter(dead_letter=len(letters_in(backends.tables, scope, part)))
    return removal


def of_restoring(backends: Backends, scope: Scope, memory_id: str) -> Effects:
    draft = Draft(backends.store, backends.tables.state(scope))
    make_active(backends.worker_dependencies(), draft, draft.require(memory_id), utc_now(), _BY)
    items = sorted(_differences(backends, draft), key=lambda item: not item.before or item.before.id != memory_id)
    return Effects(items=items[:MOST_CHANGES], total=len(items))


def of_undoing(backends: Backends, commands: Iterable[Undo]) -> Effects:
    found = Effects()
    for command in commands:
        draft = Draft(backends.store, backends.tables.state(Scope(command.tenant, command.user_id)))
        undo_run(backends.worker_dependencies(), draft, command, utc_now())
        items = list(_differences(backends, draft))
        found.items += items[: MOST_CHANGES - len(found.items)]
        found.total += len(items)
    return found


def _differences(backends: Backends, draft: Draft) -> Iterator[Effect]:
    def look(row: StoredMemory | None) -> object:
        return row and (row.status, row.text, set(row.linked(LinkType.CONFLICTS_WITH)))

    judge_and_reconcile(backends.worker_dependencies(), [(draft, utc_now(), _BY)])
    ids = draft.changes.saved.keys() | draft.changes.deleted.keys()
    stored, drafted = backends.store.get(draft.scope, ids), draft.get(ids)
    for row in sorted((stored | drafted).values(), key=lambda row: (row.kind == Kind.EPISODE, row.stated_at, row.id)):
        if look(old := stored.get(row.id)) != look(new := drafted.get(row.id)):
            yield Effect(before=old.public() if old else None, after=new.public() if new else None)


def _effects(backends: Backends, draft: Draft, stone: Tombstone) -> Removal:
    deleted = [row.public() for row in draft.get(stone.memory_ids).values() if row.kind != WORKING][:MOST_CHANGES]
    deps = backends.worker_dependencies()
    apply_tombstone(draft, stone, _BY)
    judge_and_reconcile(deps, [(draft, stone.at, _BY)])
    changed = draft.changes.rows()
    return Removal(
        dry_run=True,
        counts=stone.counts,
        deleted=deleted,
        redacted=[row.public() for row in draft.get(stone.spans).values()],
        restored=[
            row.public() for row in changed if any((e.action, e.by) == (Action.RESTORED, _BY) for e in row.history)
        ],
    )
