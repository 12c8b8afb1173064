"""Takes turns out of recall when their speaker asks for it, along with the replies, which tend to repeat them."""

from collections.abc import Iterable
from datetime import datetime

from nightfold.consolidator import statuses
from nightfold.consumers.draft import Draft
from nightfold.schemas.events import Role
from nightfold.schemas.memories import Status
from nightfold.schemas.stored import StoredMemory, episode_id, session_tag
from nightfold.storage.store import Selection


def withdraw_turn(draft: Draft, turn: StoredMemory, at: datetime, reason: str, by: str) -> None:
    for row in turn, *_reply(draft, turn):
        if row.status != Status.WITHDRAWN and not (row.held_at and row.held_at >= at):
            statuses.withdraw(row, at, reason if row is turn else "it answers a turn that was withdrawn", by)
            draft.save(row)
            draft.retire_derived([row], at, by)


def withdraw_turns_of(draft: Draft, facts: Iterable[StoredMemory], at: datetime, by: str) -> None:
    """Of the facts that this batch has withdrawn: a turn that was restored since an earlier one stays so."""
    for fact in facts:
        if (
            fact.status == Status.WITHDRAWN
            and not fact.dropped
            and (fact.id in draft.changes.saved or fact.history[-1].at >= at)
        ):
            for turn in turns_of(draft, fact):
                withdraw_turn(draft, turn, at, "its speaker asked to forget something that it states", by)


def restore_turn(draft: Draft, turn: StoredMemory, at: datetime, by: str) -> None:
    for row in turn, *_reply(draft, turn):
        if row.status == Status.WITHDRAWN:
            statuses.restore(row, at, "restored by a caller", by)
            draft.save(row)


def turns_of(draft: Draft, fact: StoredMemory) -> list[StoredMemory]:
    return list(draft.get([episode_id(draft.scope, event_id) for event_id in fact.event_ids]).values())


def _reply(draft: Draft, turn: StoredMemory) -> list[StoredMemory]:
    tags, place = [session_tag(turn.session_id)], (turn.stated_at, turn.id)
    draft.stored(Selection(tags=tags, after=place, limit=1))
    later = (row for row in draft.cached(tags) if (row.stated_at, row.id) > place)
    following = min(later, key=lambda row: (row.stated_at, row.id), default=None)
    return [following] if following and following.role == Role.ASSISTANT and turn.role == Role.USER else []
