"""Publishes what an importer reads from a file, and counts what became of it."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

from nightfold.client import Client
from nightfold.producers.importers.items import BadRow, Imported, ImportedEvent, ImportedFact, Place
from nightfold.schemas.base import parse, utc_now
from nightfold.schemas.edits import NewFact
from nightfold.schemas.errors import InvalidInputError, NotFoundError, WaitTimeoutError
from nightfold.schemas.receipts import Outcome, Receipt

_FACTS_AT_ONCE = 16
_RECEIPTS_AHEAD = 4


class Import:
    """Memory stays flat whatever the file's size: receipts are settled as the workers get to them."""

    def __init__(self, memory: Client, on_bad_row: Callable[[BadRow], None], wait: bool = True) -> None:
        self._memory, self._on_bad_row, self._wait = memory, on_bad_row, wait
        self._unsettled: deque[tuple[Receipt, list[Place]]] = deque()
        self._started = utc_now()
        self.counts: Counter[str] = Counter(stored=0, duplicate=0, rejected=0)

    def run(self, items: Iterable[Imported]) -> None:
        batch: list[ImportedEvent | ImportedFact] = []
        try:
            for item in items:
                if isinstance(item, BadRow):
                    self._reject(item)
                    continue
                batch.append(item)
                if len(batch) >= self._memory.settings.batch_size:
                    self._send(batch)
        except InvalidInputError:
            # The file turned out to be unreadable from here on. What came before is good.
            self._finish(batch)
            raise
        self._finish(batch)

    def _finish(self, batch: list[ImportedEvent | ImportedFact]) -> None:
        self._send(batch)
        while self._unsettled:
            self._settle(*self._unsettled.popleft())

    def _send(self, batch: list[ImportedEvent | ImportedFact]) -> None:
        self._publish([item for item in batch if isinstance(item, ImportedEvent)])
        if facts := [item for item in batch if isinstance(item, ImportedFact)]:
            with ThreadPoolExecutor(_FACTS_AT_ONCE) as pool:
                for result in pool.map(self._remember, facts):
                    self._reject(result) if isinstance(result, BadRow) else self.counts.update([result])
        batch.clear()
        while len(self._unsettled) > _RECEIPTS_AHEAD:
            self._settle(*self._unsettled.popleft())

    def _publish(self, events: Sequence[ImportedEvent]) -> None:
        if not events:
            return None
        try:
            receipt = self._memory.service.publish([item.event for item in events])
            self._unsettled.append((receipt, [item.place for item in events]))
        except InvalidInputError as error:
            if len(events) == 1:
                return self._reject(BadRow(events[0].place, str(error)))
            self._publish(events[: len(events) // 2])
            self._publish(events[len(events) // 2 :])

    def _remember(self, item: ImportedFact) -> str | BadRow:
        fields = {"text": item.text, "metadata": item.metadata, "timestamp": item.at, "idempotency_key": item.id}
        try:
            fact = self._memory.service.remember(item.scope, parse(NewFact, fields))
        except NotFoundError:
            return "duplicate"  # Imported before, and forgotten since.
        except InvalidInputError as error:
            return BadRow(item.place, str(error))
        return "duplicate" if fact.created_at < self._started else "stored"

    def _settle(self, receipt: Receipt, places: Sequence[Place]) -> None:
        if not self._wait:
            return self.counts.update(published=len(places))
        for place, outcome in zip(places, self._outcomes(receipt), strict=True):
            if outcome.status == "rejected":
                self._reject(BadRow(place, outcome.reason or "It was rejected."))
            else:
                self.counts[outcome.status] += 1
        return None

    def _outcomes(self, receipt: Receipt) -> list[Outcome]:
        """Slow work, such as an LLM's, is waited for as long as the pipeline is well."""
        while True:
            try:
                return self._memory.service.wait(receipt, self._memory.settings.command_timeout)
            except WaitTimeoutError:
                if not self._memory.status().healthy:
                    raise

    def _reject(self, row: BadRow) -> None:
        self.counts["rejected"] += 1
        self._on_bad_row(row)
