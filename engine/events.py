"""Publishing events, and what became of each."""

from collections.abc import Sequence

from nightfold.engine.backends import Backends
from nightfold.engine.pipeline import Pipeline
from nightfold.schemas.base import Scope
from nightfold.schemas.events import Event
from nightfold.schemas.explanations import Explanation
from nightfold.schemas.receipts import Outcome, Receipt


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
        """For an event whose receipt the caller does not have."""
        return self._pipeline.outcomes.of_event(scope, event_id)

    def explain(self, scope: Scope, event_id: str) -> Explanation:
        from nightfold.engine.explanations import explain

        named = self._backends.store.get(scope, [event_id]).get(event_id)
        return explain(
            self._backends, scope, self.outcome(scope, named.event_ids[0] if named and named.event_ids else event_id)
        )
