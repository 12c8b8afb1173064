"""Applies a batch of records to the store, scope by scope and in the log's order."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from itertools import groupby, zip_longest
from typing import Any

from nightfold.consumers.change_feed import fill_outboxes, name_actors
from nightfold.consumers.commands import (
    consolidate,
    edits,
    erase,
    forget,
    llm_extraction,
    rebuild,
    transcription,
    working,
)
from nightfold.consumers.commands.load import load
from nightfold.consumers.decoding import Item, dead_letter
from nightfold.consumers.dependencies import Dependencies
from nightfold.consumers.draft import Draft
from nightfold.consumers.indexing import index_rows
from nightfold.consumers.ingest.attachments import picture_vectors, stored_picture_vectors
from nightfold.consumers.ingest.episodes import store_episodes, turns_in_context
from nightfold.consumers.ingest.extraction import extract
from nightfold.consumers.ingest.judgements import judge_and_reconcile
from nightfold.consumers.ingest.policy_never import withhold_from_turns
from nightfold.schemas import commands, metrics
from nightfold.schemas.base import Scope, utc_now
from nightfold.schemas.errors import InvalidInputError, LimitError, NotFoundError
from nightfold.schemas.events import Event
from nightfold.schemas.receipts import OutcomeStatus
from nightfold.schemas.reports import DeadLetter
from nightfold.schemas.stored import WORKING
from nightfold.storage.shelves import ScopeState
from nightfold.storage.store import Record, Store

_HANDLERS: Mapping[type, Callable[[Dependencies, Draft, Item, Any], None]] = {
    commands.Remember: edits.remember,
    commands.Update: edits.update,
    commands.Restore: edits.restore,
    commands.Recalled: edits.recalled,
    commands.SetWorking: working.set_working,
    commands.DeleteWorking: working.delete_working,
    commands.Forget: forget.forget,
    commands.Erase: erase.erase,
    commands.ErasePart: erase.erase_part,
    commands.Repair: erase.repair,
    commands.Consolidate: consolidate.consolidate,
    commands.Undo: consolidate.undo,
    commands.Rebuild: rebuild.rebuild,
    commands.Extracted: llm_extraction.store_llm_facts,
    commands.Heard: transcription.add_transcript,
    commands.Load: load,
}
# These only add, so a run of them can be written as one. Any other command is written before the next is read.
_ADDING = (Event, DeadLetter, commands.Remember)
_CONFIRMED_SECONDS = 0.1
_WHOLE_SCOPE = (commands.Consolidate, commands.Undo, commands.Repair, commands.Load)


class Applier:
    def __init__(self, deps: Dependencies, confirm: Callable[[], None], begun: Collection[Scope | None] = ()) -> None:
        """`confirm` is called before each write, and raises if the partitions have gone to another worker.

        `begun` has the scopes in which a write of these records may have been cut off.
        """
        self._deps, self._confirm, self._begun = deps, confirm, begun
        self._confirmed_at = float("-inf")
        self.written: set[Scope] = set()

    def apply(self, items: Sequence[Item]) -> None:
        deps, store = self._deps, self._deps.editions.for_writing()
        by_scope: defaultdict[Scope, list[Item]] = defaultdict(list)
        strays, nameless = [], []
        for item in items:
            if item.scope is None:
                nameless += [item.body] if isinstance(item.body, DeadLetter) else []
            elif deps.log.home(item.scope.user_id) != item.delivery.position.partition:
                strays.append(item)
            else:
                by_scope[item.scope].append(item)
        nameless += self._forward(strays)
        deps.shelves.dead_letters.put(*nameless)
        if nameless:
            metrics.OUTCOMES.labels(OutcomeStatus.REJECTED).inc(len(nameless))
        states = deps.shelves.states(by_scope).values()
        with store.atomic(self.confirm) if self._begun else nullcontext():
            for state in (state for state in states if state.scope in self._begun):
                store.mend(state.scope, state.version)
        for steps in zip_longest(*(_steps(state, by_scope[state.scope]) for state in states)):
            for group in _groups([step for step in steps if step]):
                try:
                    self._apply_steps(store, group)
                finally:
                    deps.end_batch()

    def _forward(self, strays: Sequence[Item]) -> list[DeadLetter]:
        """Send records on to their users' partitions. Return those that are too large for it."""
        try:
            if strays:
                self._deps.log.append([item.forwarded() for item in strays])
            return []
        except LimitError as error:
            if len(strays) == 1:
                return [dead_letter(strays[0].delivery, str(error), self._deps.settings)]
            return [letter for item in strays for letter in self._forward([item])]

    def _apply_steps(self, store: Store, steps: Sequence[tuple[ScopeState, list[Item]]]) -> None:
        """One step for each of several scopes: all are planned, then encoded together, then written."""
        deps = self._deps
        work = [(Draft(store, state, deps.caches.take(state)), items) for state, items in steps]
        episodes = [store_episodes(deps, draft, self._dispatch(draft, items)) for draft, items in work]
        turns = list(zip(work, episodes, strict=True))
        for (draft, items), made in turns:
            withhold_from_turns(deps, draft, made, items[-1].at, items[-1].name)
        extract(deps, [(d, turns_in_context(d, made, fresh=True), items[-1].at) for (d, items), made in turns])
        judge_and_reconcile(deps, [(draft, items[-1].at, draft.run_id or items[-1].name) for draft, items in work])
        for draft, items in work:
            name_actors(draft, items)
            transcription.queue_recordings(deps, draft, items[-1].at)
            if draft.run_id:
                rebuild.take_snapshots(draft)
        self._write(work, self._records([draft for draft, _ in work]))
        for draft, items in work:
            # Other commands change rows behind the draft's back, or remove them.
            if not draft.new_epoch and not isinstance(items[0].body, _WHOLE_SCOPE):
                deps.caches.keep(draft.state, draft.cache)

    def _dispatch(self, draft: Draft, items: Sequence[Item]) -> list[tuple[Item, Event]]:
        """Carry out the commands and file the rejects. Return the events."""
        forwarded = any(item.origin != item.position for item in items)
        erasure = self._deps.shelves.erasures.get(draft.scope.key) if forwarded else None
        events = []
        for item in items:
            if erasure and item.origin != item.position and item.at <= erasure.at:
                draft.set_outcome(item, OutcomeStatus.REJECTED, "It was published before its user was erased.")
            elif isinstance(item.body, Event):
                events.append((item, item.body))
            elif isinstance(item.body, DeadLetter):
                draft.send_to_dead_letters(self._deps.shelves, item, item.body, InvalidInputError.code)
            else:
                if not isinstance(item.body, commands.Recalled):
                    draft.set_outcome(item, OutcomeStatus.STORED)
                try:
                    _HANDLERS[type(item.body)](self._deps, draft, item, item.body)
                except (InvalidInputError, NotFoundError) as error:
                    draft.set_outcome(item, OutcomeStatus.REJECTED, str(error), error.code)
        return events

    def _records(self, drafts: Sequence[Draft]) -> dict[str, Record]:
        rows = [draft.rows[row_id] for draft in drafts for row_id in draft.reworded - draft.deleted]
        records = {row.id: Record(row, (), {}) for row in rows if row.kind == WORKING}
        if searchable := [row for row in rows if row.kind != WORKING]:
            same = {row_id for draft in drafts for row_id in draft.same_pictures}
            pictures = picture_vectors(self._deps, [row for row in searchable if row.id not in same])
            for draft in drafts:
                pictures |= stored_picture_vectors(draft)
            records |= {record.memory.id: record for record in index_rows(searchable, self._deps.encoder, pictures)}
        return records

    def _write(self, work: Sequence[tuple[Draft, list[Item]]], indexed: Mapping[str, Record]) -> None:
        self.confirm()
        self.written.update(draft.scope for draft, _ in work)
        shelves = self._deps.shelves
        with work[0][0].store.atomic(self.confirm):
            changes = fill_outboxes(shelves, work)
            for draft, items in work:
                for action in _writes(draft, indexed):
                    self.confirm()
                    action()
                for item in items:
                    draft.state.advance(item.delivery.position, item.delivery.appended_at)
            self.confirm()
            # Before the watermarks, which would have a redelivery skip it.
            self._deps.feed.write(changes)
            shelves.verdicts.put(*(verdict for draft, _ in work for verdict in draft.verdicts.values()))
            shelves.scopes.put(*(draft.state.for_storing() for draft, _ in work))
            for action in (action for draft, _ in work for action in draft.last):
                action()
        now = utc_now()
        for draft, items in work:
            for item in items:
                verdict = draft.verdicts.get(item.position)
                metrics.OUTCOMES.labels(verdict.status if verdict else OutcomeStatus.STORED).inc()
                metrics.DELAY_SECONDS.observe(max((now - item.at).total_seconds(), 0))

    def confirm(self) -> None:
        """Asked again after any pause, so that a worker which has lost its partitions writes no more."""
        trusted = _CONFIRMED_SECONDS
        while (now := time.monotonic()) - self._confirmed_at > trusted:
            self._confirm()
            # The pause may have come just after the broker's answer.
            self._confirmed_at, trusted = now, self._deps.settings.kafka_session_timeout


def _writes(draft: Draft, indexed: Mapping[str, Record]) -> Iterator[Callable[[], object]]:
    state = draft.state
    yield from draft.before
    # Rises even when nothing changed now: a delivery that was cut off may have written rows of this version.
    # And by the clock, so that a store which was put back from a copy repeats no version that a reader has cached.
    state.version = max(state.version + 1, time.time_ns() // 10**6)
    if changed := sorted(draft.changed - draft.deleted):
        state.empty = False
        records = [indexed[row_id] if row_id in draft.reworded else Record(draft.rows[row_id]) for row_id in changed]
        yield partial(draft.store.put, draft.scope, records, state.version)
    if draft.deleted:
        yield partial(draft.store.delete, draft.scope, draft.deleted)
    yield from draft.after
    if draft.new_epoch or not state.epoch:
        state.begin_epoch(draft.deleted if draft.deleted_is_all else ())


def _steps(state: ScopeState, items: Sequence[Item]) -> Iterator[tuple[ScopeState, list[Item]]]:
    unapplied = [item for item in items if not state.has_applied(item.delivery.position, item.delivery.appended_at)]
    for adding, run in groupby(unapplied, key=lambda item: isinstance(item.body, _ADDING)):
        if adding:
            yield state, list(run)
        else:
            yield from ((state, [item]) for item in run)


def _groups(steps: Sequence[tuple[ScopeState, list[Item]]]) -> Iterator[list[tuple[ScopeState, list[Item]]]]:
    """A step that holds a whole scope in memory goes alone."""
    whole = [isinstance(items[0].body, _WHOLE_SCOPE) for _, items in steps]
    if small := [step for step, is_whole in zip(steps, whole, strict=True) if not is_whole]:
        yield small
    yield from ([step] for step, is_whole in zip(steps, whole, strict=True) if is_whole)
