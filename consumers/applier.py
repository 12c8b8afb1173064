"""Applies a batch of records to the store, scope by scope and in the log's order."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import nullcontext
from itertools import groupby, zip_longest

from nightfold.consumers.change_feed import name_actors
from nightfold.consumers.commands.handlers import Batching, handler_of
from nightfold.consumers.commands.rebuild import save_fields
from nightfold.consumers.commands.transcription import queue_recordings
from nightfold.consumers.decoding import Item, dead_letter
from nightfold.consumers.dependencies import Dependencies
from nightfold.consumers.draft import Draft, Step
from nightfold.consumers.indexing import index_rows
from nightfold.consumers.ingest.attachments import picture_vectors, stored_picture_vectors
from nightfold.consumers.ingest.episodes import TurnInContext, store_episodes, turns_in_context
from nightfold.consumers.ingest.extraction import extract
from nightfold.consumers.ingest.judgements import judge_and_reconcile
from nightfold.consumers.ingest.policy_never import withhold_from_turns
from nightfold.consumers.writer import write
from nightfold.schemas import metrics
from nightfold.schemas.base import Scope, utc_now
from nightfold.schemas.errors import InvalidInputError, LimitError, NotFoundError
from nightfold.schemas.receipts import OutcomeStatus
from nightfold.schemas.reports import DeadLetter
from nightfold.schemas.stored import WORKING
from nightfold.storage.ledger_tables import ScopeState
from nightfold.storage.store import Record

_CONFIRMED_SECONDS = 0.1

_Slice = tuple[ScopeState, list[Item]]
"""Records of one scope that may be written as one."""


class Applier:
    def __init__(self, deps: Dependencies, confirm: Callable[[], None], begun: Collection[Scope | None] = ()) -> None:
        """`confirm` is called before each write, and raises if the partitions have gone to another worker.

        `begun` has the scopes in which a write of these records may have been cut off.
        """
        self._deps, self._confirm, self._begun = deps, confirm, begun
        self._confirmed_at = float("-inf")
        self.written: set[Scope] = set()
        self.met_forgotten = False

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
        deps.tables.dead_letters.put(*nameless)
        if nameless:
            metrics.OUTCOMES.labels(OutcomeStatus.REJECTED).inc(len(nameless))
        states = deps.tables.states(by_scope).values()
        with store.atomic(self.confirm) if self._begun else nullcontext():
            for state in (state for state in states if state.scope in self._begun):
                store.mend(state.scope, state.version)
        for slices in zip_longest(*(_slices(state, by_scope[state.scope]) for state in states)):
            for group in _groups(list(filter(None, slices))):
                try:
                    self._apply_steps([Step(Draft(store, state, deps.caches.take(state)), own) for state, own in group])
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

    def _apply_steps(self, steps: Sequence[Step]) -> None:
        """One step for each of several scopes: all are drafted, go through the models together, and are written."""
        deps = self._deps
        for step in steps:
            self._dispatch(*step)
        turns = [self._store_turns(step) for step in steps]
        extract(deps, [(step.draft, own, step.at) for step, own in zip(steps, turns, strict=True)])
        judge_and_reconcile(deps, [(step.draft, step.at, step.draft.run_id or step.by) for step in steps])
        for step in steps:
            name_actors(step)
            if step.draft.run_id:
                save_fields(step.draft)
        indexed = self._index([step.draft for step in steps])
        for step in steps:
            queue_recordings(step.draft, step.at)
        self.confirm()
        self.written.update(step.draft.scope for step in steps)
        write(deps, steps, indexed, self.confirm)
        for step in steps:
            _count_outcomes(step)
            self.met_forgotten |= step.draft.changes.repeats_forgotten
            if not step.draft.changes.new_epoch and not _goes_alone(step.items):
                deps.caches.keep(step.draft.state, step.draft.cache)

    def _store_turns(self, step: Step) -> list[TurnInContext]:
        """Return the turns that are to be read for facts."""
        episodes = store_episodes(self._deps, step.draft)
        withhold_from_turns(self._deps, step.draft, episodes, step.at, step.by)
        return turns_in_context(step.draft, episodes, fresh=True)

    def _dispatch(self, draft: Draft, items: Sequence[Item]) -> None:
        forwarded = any(item.origin != item.position for item in items)
        erasure = self._deps.tables.erasures.get(draft.scope.key) if forwarded else None
        for item in items:
            if erasure and item.origin != item.position and item.at <= erasure.at:
                draft.set_outcome(item, OutcomeStatus.REJECTED, "It was published before its user was erased.")
            else:
                handler = handler_of(item)
                if handler.keeps_outcome:
                    draft.set_outcome(item, OutcomeStatus.STORED)
                try:
                    handler.apply(self._deps, draft, item, item.body)
                except (InvalidInputError, NotFoundError) as error:
                    draft.set_outcome(item, OutcomeStatus.REJECTED, str(error), error.code)

    def _index(self, drafts: Sequence[Draft]) -> dict[str, Record]:
        rows = [row for draft in drafts for row in draft.changes.reworded_rows()]
        records = {row.id: Record(row, (), {}) for row in rows if row.kind == WORKING}
        if searchable := [row for row in rows if row.kind != WORKING]:
            same = {row_id for draft in drafts for row_id in draft.changes.same_pictures}
            pictures = picture_vectors(self._deps, [row for row in searchable if row.id not in same])
            for draft in drafts:
                pictures |= stored_picture_vectors(draft)
            records |= {record.memory.id: record for record in index_rows(searchable, self._deps.encoder, pictures)}
            self._deps.claim_store()
        return records

    def confirm(self) -> None:
        """Asked again after any pause, so that a worker which has lost its partitions writes no more."""
        trusted = _CONFIRMED_SECONDS
        while (now := time.monotonic()) - self._confirmed_at > trusted:
            self._confirm()
            # The pause may have come just after the broker's answer.
            self._confirmed_at, trusted = now, self._deps.settings.kafka_session_timeout


def _slices(state: ScopeState, items: Sequence[Item]) -> Iterator[_Slice]:
    unapplied = [item for item in items if not state.has_applied(item.delivery.position, item.delivery.appended_at)]
    for batching, run in groupby(unapplied, key=lambda item: handler_of(item).batching):
        if batching is Batching.TOGETHER:
            yield state, list(run)
        else:
            yield from ((state, [item]) for item in run)


def _groups(slices: Sequence[_Slice]) -> Iterator[list[_Slice]]:
    if shared := [(state, items) for state, items in slices if not _goes_alone(items)]:
        yield shared
    yield from ([(state, items)] for state, items in slices if _goes_alone(items))


def _goes_alone(items: Sequence[Item]) -> bool:
    return handler_of(items[0]).batching is Batching.ALONE


def _count_outcomes(step: Step) -> None:
    now = utc_now()
    for item in step.items:
        outcome = step.draft.changes.outcomes.get(item.position)
        metrics.OUTCOMES.labels(outcome.status if outcome else OutcomeStatus.STORED).inc()
        metrics.DELAY_SECONDS.observe(max((now - item.at).total_seconds(), 0))
