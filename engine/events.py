"""Publishing events, and what became of each."""

from collections.abc import Sequence

from nightfold.engine.backends import Backends
from nightfold.engine.pipeline import Pipeline
from nightfold.schemas.base import Scope
from nightfold.schemas.errors import UnavailableError
from nightfold.schemas.events import Event
from nightfold.schemas.explanations import Explanation
from nightfold.schemas.receipts import Outcome, OutcomeStatus, Receipt

_GONE = "It is neither stored nor waiting in the log. It was erased, has expired, was lost, or was never sent."


class Events:
    def __init__(self, backends: Backends, pipeline: Pipeline) -> None:
        self._backends, self._pipeline = backends, pipeline

    def publish(self, events: Sequence[Event]) -> Receipt:
        return self._pipeline.publish(self._pipeline.publisher.prepare(events))

    def outcomes(self, receipt: Receipt) -> list[Outcome]:
        """As they stand now."""
        return self._pipeline.outcomes.of(receipt)

    def wait(self, receipt: Receipt, timeout: float) -> list[Outcome]:
        self._pipeline.wait(receipt, timeout)
        return self.outcomes(receipt)

    def outcome(self, scope: Scope, event_id: str) -> Outcome:
        """For an event whose receipt the caller does not have. An erasure or a loss leaves no trace of its id."""
        outcome = self._pipeline.outcomes.of_event(scope, event_id)
        if outcome.status == OutcomeStatus.PENDING and self._may_be_gone(scope):
            # Read again, since it may have been applied before the log was asked.
            outcome = self._pipeline.outcomes.of_event(scope, event_id)
            if outcome.status == OutcomeStatus.PENDING:
                outcome.status, outcome.reason = OutcomeStatus.UNKNOWN, _GONE
        return outcome

    def explain(self, scope: Scope, event_id: str) -> Explanation:
        from nightfold.engine.explanations import explain

        named = self._backends.store.get(scope, [event_id]).get(event_id)
        return explain(
            self._backends, scope, self.outcome(scope, named.event_ids[0] if named and named.event_ids else event_id)
        )

    def _may_be_gone(self, scope: Scope) -> bool:
        """Whether some of this user's events have left no trace, and none waits in the log."""
        tables, log = self._backends.tables, self._backends.log
        if not (tables.state(scope).purged_at or tables.incidents.count()):
            return False
        try:
            extent = log.extents({})[log.home(scope.user_id)]
            return max(log.committed()[extent.partition], extent.start) >= extent.end
        except UnavailableError:
            return False  # It may well be waiting there.
