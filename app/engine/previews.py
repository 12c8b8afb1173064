"""What a `forget` or an `erase` would do: the worker's own steps, on a draft that is never written."""

from collections import Counter

from nightfold.consumers.draft import Draft
from nightfold.consumers.erasing import letters_in, tombstone_for_part
from nightfold.consumers.forgetting import carry_out
from nightfold.consumers.judging import judge_and_settle
from nightfold.consumers.traces import tombstone_for
from nightfold.engine.backends import Backends
from nightfold.schemas.base import Scope, utc_now
from nightfold.schemas.edits import Part
from nightfold.schemas.reports import MOST_CHANGES, Removal
from nightfold.schemas.stored import WORKING
from nightfold.storage.shelves import Tombstone

_BY = "preview"


def of_forgetting(backends: Backends, scope: Scope, memory_id: str) -> Removal:
    draft = Draft(backends.store, backends.shelves.state(scope))
    return _effects(backends, draft, tombstone_for(draft, draft.require(memory_id), utc_now()))


def of_erasing(backends: Backends, scope: Scope, part: Part) -> Removal:
    draft = Draft(backends.store, backends.shelves.state(scope))
    removal = _effects(backends, draft, tombstone_for_part(draft, part, _BY, utc_now()))
    removal.counts |= +Counter(dead_letter=len(letters_in(backends.shelves, scope, part)))
    return removal


def _effects(backends: Backends, draft: Draft, stone: Tombstone) -> Removal:
    deleted = [row.public() for row in draft.get(stone.memory_ids).values() if row.kind != WORKING][:MOST_CHANGES]
    kit = backends.toolkit()
    carry_out(kit, draft, stone, _BY)
    judge_and_settle(kit, [(draft, stone.at, _BY)])
    changed = draft.get(draft.changed).values()
    return Removal(
        dry_run=True,
        counts=stone.counts,
        deleted=deleted,
        redacted=[row.public() for row in draft.get(stone.spans).values()],
        restored=[row.public() for row in changed if any((e.action, e.by) == ("restored", _BY) for e in row.history)],
    )
