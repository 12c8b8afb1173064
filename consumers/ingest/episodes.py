"""Stores turns as episodes, and works out which turns to read for facts, and in what company."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import NamedTuple

from nightfold.consolidator.decay import strength
from nightfold.consumers.decoding import Item, dead_letter
from nightfold.consumers.dependencies import Dependencies
from nightfold.consumers.draft import Draft
from nightfold.consumers.ingest.attachments import transcripts
from nightfold.extraction.reader import VERSION
from nightfold.extraction.turn import Turn
from nightfold.language.cuts import same_words
from nightfold.language.dates import resolve_dates
from nightfold.language.detect import detect
from nightfold.producers.episode import episode_of
from nightfold.schemas.errors import ConflictError
from nightfold.schemas.events import Event, Role
from nightfold.schemas.memories import Action
from nightfold.schemas.receipts import OutcomeStatus
from nightfold.schemas.stored import StoredMemory, episode_id, session_tag
from nightfold.storage.store import Selection

_TICK = timedelta(microseconds=1)
_TIES = timedelta(milliseconds=50)
# Enough to see the question behind a short answer, and the start of a role-play a few exchanges back.
CONTEXT_TURNS = 8
SPEAKING_ROLES = (Role.USER, Role.ASSISTANT)
_CONFLICT = "Conflict: this event_id or idempotency_key was used before, for other content. Send it with a new one."
_FORGOTTEN = (
    "This event_id or idempotency_key belongs to a turn that was forgotten, in whole or in part. "
    "Nothing was stored. If this is a new turn, send it with a new one."
)


class TurnInContext(NamedTuple):
    row: StoredMemory
    before: Sequence[StoredMemory]
    """The turns of its conversation that lead up to it."""

    @property
    def turn(self) -> Turn:
        return _turn(self.row, next((_turn(row) for row in self.before[-1:] if row.role in SPEAKING_ROLES), None))


def store_episodes(deps: Dependencies, draft: Draft) -> list[StoredMemory]:
    """Return the episodes that the draft's events made, whether now or in a delivery that was cut off."""
    ids = [episode_id(draft.scope, event.event_id or "") for _, event in draft.events]
    known, forgotten = draft.get(ids), deps.tables.tombstones.get_many(ids)
    made = []
    for (item, event), row_id in zip(draft.events, ids, strict=True):
        row = known.get(row_id)
        if row_id in forgotten or (row and row.position != item.position):
            if row and not _is_same_turn(row, event):
                draft.send_to_dead_letters(
                    item, dead_letter(item.delivery, _CONFLICT, deps.settings), ConflictError.code
                )
            elif row is None or is_redacted(row):
                # Nothing is left to compare it with, and a dead letter might hold the forgotten words again.
                draft.set_outcome(item, OutcomeStatus.REJECTED, _FORGOTTEN, ConflictError.code)
                draft.changes.repeats_forgotten = True
            else:
                draft.set_outcome(item, OutcomeStatus.DUPLICATE)
            continue
        row = row or _new_episode(deps, item, event)
        if not row.text and not row.attachments:
            draft.set_outcome(item, OutcomeStatus.REJECTED, "The turn has no text of its own.")
            continue
        known[row_id] = row
        draft.save(row, reworded=True)
        draft.reconcile_later(row)
        made.append(row)
    return made


def _is_same_turn(stored: StoredMemory, event: Event) -> bool:
    """Its transcripts come on top of what was sent, and some of that may have been cut since."""
    sent = episode_of(event, stored.created_at)
    if not {item.digest for item in sent.attachments} <= {item.digest for item in stored.attachments}:
        return is_redacted(stored)
    return (bool(sent.attachments) and stored.text.startswith(sent.text[: sent.spoken])) or same_words(
        stored.text, sent.text
    )


def _new_episode(deps: Dependencies, item: Item, event: Event) -> StoredMemory:
    row = episode_of(event, item.at, transcripts(deps, event.scope, event.attachments))
    row.position, row.expires_at = item.position, deps.settings.policies.of(row.tenant).expiry(row.valid_from)
    row.language = detect(row.text)
    row.dates = resolve_dates(row.text, row.valid_from.date())
    row.strength = strength(row, deps.settings.retention_of(row), item.at)
    row.note(item.at, Action.CREATED, "said in conversation", event.event_id or "")
    return row


def turns_in_context(draft: Draft, episodes: Iterable[StoredMemory], *, fresh: bool) -> list[TurnInContext]:
    """The turns to read, each with the turns before it.

    A `fresh` turn that arrives late changes how the next few read (it may be the question to an answer), so those
    are read again, unless an older reader read them.
    """
    sessions: defaultdict[str | None, list[StoredMemory]] = defaultdict(list)
    for episode in episodes:
        sessions[episode.session_id].append(episode)
    found = []
    for given in sessions.values():
        given_ids = {episode.id for episode in given}
        others = [row for row in _surroundings(draft, given) if row.id not in given_ids]
        if fresh:
            _keep_arrival_order(given, others)
        rows, reach = sorted([*given, *others], key=lambda row: (row.stated_at, row.id)), -1
        for place, row in enumerate(rows):
            if row.id in given_ids:
                reach = place + CONTEXT_TURNS * fresh
            due = row.id in given_ids or (place <= reach and row.reader == VERSION)
            # The words of a forgotten fact are gone from their turn, and what is left is not to be read anew.
            if due and row.role in SPEAKING_ROLES and not is_redacted(row):
                found.append(TurnInContext(row, rows[max(place - CONTEXT_TURNS, 0) : place]))
    return found


def is_redacted(episode: StoredMemory) -> bool:
    return any(entry.action == Action.REDACTED for entry in episode.history)


def _turn(row: StoredMemory, before: Turn | None = None) -> Turn:
    return Turn(row.text[: row.spoken], row.role == Role.ASSISTANT, row.speaker, row.valid_from, before)


def _surroundings(draft: Draft, given: Sequence[StoredMemory]) -> list[StoredMemory]:
    tags = [session_tag(given[0].session_id)]
    first, last = (min(row.stated_at for row in given), ""), (max(row.stated_at for row in given) + _TIES, "")
    newest = draft.stored(Selection(tags=tags, newest_first=True, limit=CONTEXT_TURNS + 1))
    if len(newest) <= CONTEXT_TURNS or newest[0].stated_at < first[0]:
        return newest
    return [
        *draft.stored(Selection(tags=tags, before=first, newest_first=True, limit=CONTEXT_TURNS)),
        *draft.stored(Selection(tags=tags, after=first, before=last)),
        *draft.stored(Selection(tags=tags, after=last, limit=CONTEXT_TURNS)),
    ]


def _keep_arrival_order(new: Sequence[StoredMemory], others: Sequence[StoredMemory]) -> None:
    """Turns that carry one timestamp, as a question and its answer often do, stay in the order they came in."""
    latest = {row.valid_from: row.stated_at for row in sorted(others, key=lambda row: row.stated_at)}
    for row in new:
        if row.valid_from in latest:
            row.stated_at = latest[row.valid_from] + _TICK
        latest[row.valid_from] = row.stated_at
