"""What became of published records, read from the scopes' watermarks and the few verdicts."""

import time
from collections.abc import Callable, Sequence

from nightfold.schemas.base import Scope
from nightfold.schemas.receipts import Outcome, Receipt, Ticket
from nightfold.schemas.stored import episode_id
from nightfold.storage.shelves import Shelves
from nightfold.storage.store import Store

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.002, 0.1


class Outcomes:
    def __init__(self, shelves: Shelves, llm_extracts: bool) -> None:
        self._shelves, self._llm_extracts = shelves, llm_extracts

    def of(self, receipt: Receipt) -> list[Outcome]:
        tickets = receipt.tickets
        pending = {ticket.position for ticket in self.pending(tickets)}
        verdicts = self._shelves.verdicts.get_many([str(t.position) for t in tickets if t.position not in pending])
        failures = self._shelves.failed_extractions.get_many(_episode_ids(tickets)) if self._llm_extracts else {}
        outcomes = []
        for ticket in tickets:
            status, reason = "pending" if ticket.position in pending else "stored", None
            if (verdict := verdicts.get(str(ticket.position))) and verdict.scope_key == ticket.scope.key:
                status, reason = verdict.status, verdict.reason
            elif failures and (failure := failures.get(episode_id(ticket.scope, ticket.event_id))):
                reason = f"The turn is stored, but its facts are not: {failure.error}"
            outcomes.append(Outcome(event_id=ticket.event_id, user_id=ticket.user_id, status=status, reason=reason))
        return outcomes

    def of_event(self, store: Store, scope: Scope, event_id: str) -> Outcome:
        memory_id, status, reason = episode_id(scope, event_id), "pending", None
        if store.get(scope, [memory_id]) or self._shelves.tombstones.get(memory_id):
            status = "stored"
        else:
            for letter in self._shelves.dead_letters.find(owner=scope.key):
                if letter.event_id == event_id:
                    status, reason = "rejected", letter.reason
        return Outcome(event_id=event_id, user_id=scope.user_id, status=status, reason=reason)

    def pending(self, tickets: Sequence[Ticket]) -> list[Ticket]:
        keys = {scope: scope.key for scope in {ticket.scope for ticket in tickets}}
        states = self._shelves.scopes.get_many(list(keys.values()))
        extracting = self._shelves.extractions.get_many(_episode_ids(tickets)) if self._llm_extracts else {}
        return [
            ticket
            for ticket in tickets
            if not ((state := states.get(keys[ticket.scope])) and state.has_applied(ticket.position))
            or (extracting and episode_id(ticket.scope, ticket.event_id) in extracting)
        ]

    def wait(self, receipt: Receipt, timeout: float, pause: Callable[[float], None]) -> list[Ticket]:
        """The tickets that are still pending after the time-out."""
        started, pending = time.monotonic(), receipt.tickets
        while pending:
            # The last one is mostly applied last, and costs one read to watch.
            if len(pending) == 1 or not self.pending(pending[-1:]):
                pending = self.pending(pending)
            waited = time.monotonic() - started
            if pending and waited >= timeout:
                return self.pending(pending)
            if pending:
                pause(min(max(waited / 10, _SHORTEST_PAUSE), _LONGEST_PAUSE, timeout - waited))
        return []


def _episode_ids(tickets: Sequence[Ticket]) -> list[str]:
    return [episode_id(ticket.scope, ticket.event_id) for ticket in tickets]
