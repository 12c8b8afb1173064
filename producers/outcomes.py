"""The outcomes of published records. A watermark only ends `pending`: the rest takes a stored outcome or turn."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import timedelta

from nightfold.schemas.base import Scope, utc_now
from nightfold.schemas.receipts import Outcome, OutcomeStatus, Receipt, Ticket
from nightfold.schemas.settings.combined import Settings
from nightfold.schemas.stored import episode_id
from nightfold.storage.checkpoints import Checkpoint
from nightfold.storage.ledger_tables import LedgerTables, StoredOutcome
from nightfold.storage.store import Store

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.002, 0.1
LOST = "The log lost it before it was applied. `nightfold status` says what happened. Send it again."


class Outcomes:
    def __init__(
        self, tables: LedgerTables, store: Callable[[], Store], settings: Settings, drained: Callable[[], str | None]
    ) -> None:
        self._tables, self._store, self._settings, self._drained = tables, store, settings, drained

    def of(self, receipt: Receipt) -> list[Outcome]:
        pending = set(map(id, self.pending(receipt.tickets)))
        settled = [ticket for ticket in receipt.tickets if id(ticket) not in pending]
        outcomes = self.stored(settled)
        found = {id(t): (o.status, o.reason) for t, o in zip(settled, outcomes, strict=True) if o}
        by_scope: defaultdict[Scope, list[Ticket]] = defaultdict(list)
        for ticket in (ticket for ticket in settled if id(ticket) not in found):
            by_scope[ticket.scope].append(ticket)
        for scope, tickets in by_scope.items():
            found.update(zip(map(id, tickets), self._by_evidence(scope, tickets), strict=True))
        return [
            Outcome(event_id=ticket.event_id, user_id=ticket.user_id, status=status, reason=reason)
            for ticket in receipt.tickets
            for status, reason in [found.get(id(ticket), (OutcomeStatus.PENDING, None))]
        ]

    def stored(self, tickets: Sequence[Ticket]) -> list[StoredOutcome | None]:
        stored = self._tables.outcomes.get_many([str(ticket.position) for ticket in tickets])
        return [
            outcome if outcome and outcome.scope_key == t.scope.key and t.at in (None, outcome.at) else None
            for t in tickets
            for outcome in [stored.get(str(t.position))]
        ]

    def of_event(self, scope: Scope, event_id: str) -> Outcome:
        memory_id, status, reason = episode_id(scope, event_id), OutcomeStatus.PENDING, None
        if self._store().get(scope, [memory_id]) or self._tables.tombstones.get(memory_id):
            status = OutcomeStatus.STORED
        else:
            for letter in self._tables.dead_letters.find(owner=scope.key):
                if letter.event_id == event_id:
                    status, reason = OutcomeStatus.REJECTED, letter.reason
        return Outcome(event_id=event_id, user_id=scope.user_id, status=status, reason=reason)

    def pending(self, tickets: Sequence[Ticket]) -> list[Ticket]:
        states = self._tables.states({ticket.scope for ticket in tickets})
        unapplied = [t for t in tickets if not states[t.scope].has_applied(t.position, t.at)]
        checkpoints = self._checkpoints(unapplied)
        waiting = {
            id(t)
            for t in unapplied
            if not ((checkpoint := checkpoints.get(t.position.partition)) and checkpoint.has_passed(t.position, t.at))
        }
        if waiting and (drained := self._drained()):
            # Of another folder's receipt, this one knows nothing.
            own = {drained, *(checkpoint.generation for checkpoint in checkpoints.values())}
            waiting -= {id(t) for t in unapplied if t.position.generation in own}
        applied = _episode_ids([ticket for ticket in tickets if id(ticket) not in waiting])
        queued = set(self._tables.recordings.get_many(applied))
        queued.update(self._tables.extractions.get_many(applied) if self._settings.llm_url else ())
        return [t for t in tickets if id(t) in waiting or (queued and episode_id(t.scope, t.event_id) in queued)]

    def wait(self, receipt: Receipt, timeout: float, pause: Callable[[float], None]) -> list[Ticket]:
        """The tickets that are still pending after the time-out."""
        started, pending = time.monotonic(), receipt.tickets
        while pending:
            # The last one is mostly applied last, and costs least to watch.
            if len(pending) == 1 or not self.pending(pending[-1:]):
                pending = self.pending(pending)
            waited = time.monotonic() - started
            if pending and waited >= timeout:
                return self.pending(pending)
            if pending:
                pause(min(max(waited / 10, _SHORTEST_PAUSE), _LONGEST_PAUSE, timeout - waited))
        return []

    def _by_evidence(self, scope: Scope, tickets: Sequence[Ticket]) -> list[tuple[str, str | None]]:
        ids = _episode_ids(tickets)
        rows = self._store().get(scope, ids)
        forgotten = self._tables.tombstones.get_many(set(ids) - rows.keys())
        failures = self._tables.failed_extractions.get_many(ids) if self._settings.llm_url else {}
        found: list[tuple[str, str | None]] = []
        for ticket, row_id in zip(tickets, ids, strict=True):
            if failure := failures.get(row_id):
                found.append((OutcomeStatus.STORED, f"The turn is stored, but its facts are not: {failure.error}"))
            elif row_id in rows and rows[row_id].position == str(ticket.position):
                found.append((OutcomeStatus.STORED, None))
            elif self._has_expired(ticket):
                found.append((OutcomeStatus.UNKNOWN, f"Outcomes are kept for {self._settings.outcome_days:g} days."))
            else:
                found.append(
                    (OutcomeStatus.STORED, None) if row_id in rows or row_id in forgotten else self._missing(ticket)
                )
        return found

    def _has_expired(self, ticket: Ticket) -> bool:
        return ticket.at is None or ticket.at < utc_now() - timedelta(days=self._settings.outcome_days)

    def _missing(self, ticket: Ticket) -> tuple[str, str | None]:
        """The worker is past it, and has left no trace of it."""
        assert ticket.at
        purged_at = self._tables.state(ticket.scope).purged_at
        if purged_at is None or purged_at < ticket.at:
            return OutcomeStatus.LOST, LOST
        checkpoint = self._checkpoints([ticket]).get(ticket.position.partition)
        if checkpoint and checkpoint.void_before and ticket.at < checkpoint.void_before:
            return OutcomeStatus.UNKNOWN, "It was either lost by the log, or stored and then erased."
        return OutcomeStatus.STORED, None

    def _checkpoints(self, tickets: Sequence[Ticket]) -> dict[int, Checkpoint]:
        found = self._tables.checkpoints.get_many({str(ticket.position.partition) for ticket in tickets})
        return {checkpoint.partition: checkpoint for checkpoint in found.values()}


def _episode_ids(tickets: Sequence[Ticket]) -> list[str]:
    return [episode_id(ticket.scope, ticket.event_id) for ticket in tickets]
