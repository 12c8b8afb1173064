"""Gives stored turns and facts to the present reader and judge, and keeps what is needed to take that back."""

from collections.abc import Iterable
from datetime import datetime
from functools import partial

from nightfold.consolidator import statuses
from nightfold.consolidator.judge import VERSION
from nightfold.consumers.decoding import Item
from nightfold.consumers.dependencies import Dependencies
from nightfold.consumers.draft import Draft
from nightfold.consumers.ingest.attachments import read_again
from nightfold.consumers.ingest.episodes import is_redacted, turns_in_context
from nightfold.consumers.ingest.extraction import extract
from nightfold.consumers.ingest.facts import CLAIM_FIELDS, judge_again, remove_facts
from nightfold.consumers.ingest.policy_never import withhold_facts, withhold_from_turns
from nightfold.schemas.commands import Rebuild
from nightfold.schemas.memories import Action, Kind, LinkType, Status
from nightfold.schemas.reports import Change
from nightfold.schemas.stored import SavedFields, StoredMemory
from nightfold.storage.ledger_tables import Extraction
from nightfold.storage.store import Selection

_JUDGED = {"judge", "judgements", "reader", "request", "expires_at"}
_STATE = {"status", "valid_until", "archived_at", "swept", "dropped", "links"}
_READ = {"claim", *CLAIM_FIELDS}


def rebuild(deps: Dependencies, draft: Draft, item: Item, command: Rebuild) -> None:
    episodes = [row for row in draft.get(command.episode_ids).values() if row.kind == Kind.EPISODE]
    for episode in episodes:
        if not is_redacted(episode):
            read_again(deps, draft, episode)
    read_and_judge(deps, draft, command, item.at)
    if not deps.settings.llm_url:
        jobs = [Extraction(**draft.scope._asdict(), event_id=row.event_ids[0], at=item.at) for row in episodes]
        draft.changes.cancelled_extractions += jobs
        draft.changes.cleared_failures += jobs


def read_and_judge(deps: Dependencies, draft: Draft, command: Rebuild, at: datetime) -> None:
    draft.run_id = command.run_id or command.id
    episodes = [row for row in draft.get(command.episode_ids).values() if row.kind == Kind.EPISODE]
    withhold_from_turns(deps, draft, episodes, at, draft.run_id)
    withhold_facts(deps, draft, list(draft.get(command.policed_ids).values()), at, draft.run_id)
    _set_expiry(deps, draft, [*episodes, *draft.get(command.policed_ids).values()], at)
    extract(deps, [(draft, turns_in_context(draft, episodes, fresh=False), at)], draft.run_id)
    for fact in draft.get(command.fact_ids).values():
        if is_due(fact) or (fact.before_rebuild and fact.before_rebuild.run_id == draft.run_id):
            judge_again(draft, fact)


def _set_expiry(deps: Dependencies, draft: Draft, rows: Iterable[StoredMemory], at: datetime) -> None:
    policy = deps.settings.policies.of(draft.scope.tenant)
    for row in rows:
        ends = [
            policy.expiry(row.stated_at if row.kind == Kind.FACT else row.valid_from),
            row.temporary and row.expires_at,
        ]
        if (expires_at := min((end for end in ends if end), default=None)) != row.expires_at:
            row.expires_at, draft.state.due = expires_at, 0
            draft.save(row)
            draft.retire_derived([row], at, draft.run_id or "")


def is_due(fact: StoredMemory) -> bool:
    """Whether reading the turns has left it to an older judge, as it does with what a caller remembered."""
    return fact.judge != VERSION and not fact.key and fact.status != Status.WITHDRAWN


def save_fields(draft: Draft) -> None:
    """Of each row that the draft of a rebuild changes."""
    assert draft.run_id
    stored = draft.store.get(draft.scope, draft.changes.saved)
    for row in draft.changes.rows():
        old = stored.get(row.id)
        if not (old and old.before_rebuild and old.before_rebuild.run_id == draft.run_id):
            # A turn's words stay out of it: one of them may yet be forgotten.
            names = _STATE | _JUDGED | (_READ if row.kind == Kind.FACT else set())
            row.before_rebuild = SavedFields(
                run_id=draft.run_id, fields=old and old.model_dump(mode="json", include=names)
            )


def change_of(row: StoredMemory, run_id: str) -> Change | None:
    """What that rebuild did to the row, if anything that a caller would see."""
    if row.before_rebuild is None or row.before_rebuild.run_id != run_id or row.kind in statuses.DERIVED:
        return None
    old, targets = _as_it_was(row), row.linked(LinkType.MERGED_INTO) + row.linked(LinkType.SUPERSEDED_BY)
    change = partial(Change, user_id=row.user_id, memory_id=row.id, kind=row.kind)
    if old is None:
        return change(action="added", reason=f"a {row.type}")
    if row.status != old.status:
        action = Action.RESTORED if row.status == Status.ACTIVE else Action(row.status)
        reason = next((entry.reason for entry in reversed(row.history) if entry.action == action), "")
        return change(action=action, reason=reason, target_id=next(iter(targets), None))
    if (row.text, row.type) != (old.text, old.type):
        return change(action="reworded", reason="new words" if row.type == old.type else f"now a {row.type}")
    if row.claim and row.claim.kept and (row.attribute, row.value) != (old.attribute, old.value):
        return change(action="reworded", reason=f"now kept by the rule {row.attribute}")
    return None


def undo_rebuild(draft: Draft, run_id: str, at: datetime, by: str) -> int:
    """Return how many rows it had changed. What callers have edited, pinned or restored since stays so."""
    rows = [row for row in draft.stored(Selection()) if row.before_rebuild and row.before_rebuild.run_id == run_id]
    count, reason = sum(change_of(row, run_id) is not None for row in rows), f"run {run_id} was undone"
    earlier = {row.id: _as_it_was(row) for row in rows}
    added = [row for row in rows if earlier[row.id] is None and not (row.pinned or row.authored)]
    for row in rows:
        old, row.before_rebuild = earlier[row.id], None
        draft.save(row)
        if old is None or _was_withdrawn_since(row, run_id):
            continue
        if row.kind == Kind.FACT:
            draft.reconcile_later(row)
        if row.kind == Kind.FACT and not row.authored:
            if row.text != old.text:
                row.note(at, Action.UPDATED, reason, by, row.text)
                draft.save(row, reworded=True)
            _copy(old, row, _READ)
            row.own_sources()[0].span = row.order[1]
        if not (row.held_at and row.held_at >= max(e.at for e in row.history if e.by == run_id or e is row.history[0])):
            statuses.revert(row, old, at, reason, by)
        _copy(old, row, _JUDGED)
        draft.save(row)
    remove_facts(draft, added, at, by)
    return count


def _was_withdrawn_since(row: StoredMemory, run_id: str) -> bool:
    last = next((entry for entry in reversed(row.history) if entry.action == Action.WITHDRAWN), None)
    return row.status == Status.WITHDRAWN and last is not None and last.by != run_id


def _as_it_was(row: StoredMemory) -> StoredMemory | None:
    if row.before_rebuild is None or row.before_rebuild.fields is None:
        return None
    return StoredMemory.model_validate(
        row.model_dump(exclude={"before_rebuild", "history"}) | row.before_rebuild.fields
    )


def _copy(source: StoredMemory, target: StoredMemory, names: set[str]) -> None:
    for name in names:
        setattr(target, name, getattr(source, name))
