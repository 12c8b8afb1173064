"""Publishes what an importer reads from a file, and counts what became of it."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from nightfold.client import Client
from nightfold.producers.importers.items import BadRow, Imported, ImportedEvent, ImportedFact
from nightfold.schemas.base import parse, utc_now
from nightfold.schemas.edits import NewFact
from nightfold.schemas.errors import ConflictError, InvalidInputError, LostError, NotFoundError, WaitTimeoutError
from nightfold.schemas.receipts import Outcome, Receipt

_CALLS_AT_ONCE = 16
_RECEIPTS_AHEAD = 4


def owned_by(items: Iterable[Imported], tenant: str | None, user_id: str | None) -> Iterator[Imported]:
    """Refuses the rows that name another owner than the one who was asked for."""
    for item in items:
        if isinstance(item, BadRow):
            yield item
        elif tenant and item.scope.tenant != tenant:
            yield BadRow(item.place, f"it names another tenant than {tenant!r}: drop --tenant, or the row's field")
        elif user_id and item.scope.user_id != user_id:
            yield BadRow(item.place, f"it names another user than {user_id!r}: drop --user, or the row's field")
        else:
            yield item


class Import:
    """Memory stays flat whatever the file's size: receipts are settled as the workers get to them."""

    def __init__(self, memory: Client, on_bad_row: Callable[[BadRow], None], wait: bool = True) -> None:
        self._memory, self._on_bad_row, self._wait = memory, on_bad_row, wait
        self._unsettled: deque[tuple[Receipt, list[ImportedEvent]]] = deque()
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
        events = [item for item in batch if isinstance(item, ImportedEvent)]
        with ThreadPoolExecutor(_CALLS_AT_ONCE) as pool:
            known = pool.map(lambda item: item.stored_as and self._is_stored(item, item.stored_as), events)
            self._publish(new := [item for item, is_known in zip(events, known, strict=True) if not is_known])
            self.counts["duplicate"] += len(events) - len(new)
            for result in pool.map(self._remember, [item for item in batch if isinstance(item, ImportedFact)]):
                self._reject(result) if isinstance(result, BadRow) else self.counts.update([result])
        batch.clear()
        while len(self._unsettled) > _RECEIPTS_AHEAD:
            self._settle(*self._unsettled.popleft())

    def _is_stored(self, item: ImportedEvent, event_id: str) -> bool:
        return self._memory.service.outcome(item.scope, event_id).status == "stored"

    def _publish(self, events: Sequence[ImportedEvent]) -> None:
        if not events:
            return None
        try:
            receipt = self._memory.service.publish([item.event for item in events])
            self._unsettled.append((receipt, list(events)))
        except InvalidInputError as error:
            if len(events) == 1:
                return self._reject(BadRow(events[0].place, str(error)))
            self._publish(events[: len(events) // 2])
            self._publish(events[len(events) // 2 :])

    def _remember(self, item: ImportedFact) -> str | BadRow:
        fields = {"text": item.text, "metadata": item.metadata, "project": item.project, "idempotency_key": item.id}
        try:
            new = parse(NewFact, fields | {"timestamp": item.at, "undated": item.at is None})
            fact = self._memory.service.remember(item.scope, new)
        except (NotFoundError, ConflictError):
            return "duplicate"  # Imported before: forgotten since, or spelled a little differently.
        except (InvalidInputError, LostError) as error:
            return BadRow(item.place, str(error))
        return "duplicate" if fact.created_at < self._started else "stored"

    def _settle(self, receipt: Receipt, items: Sequence[ImportedEvent]) -> None:
        if not self._wait:
            return self.counts.update(published=len(items))
        for item, outcome in zip(items, self._outcomes(receipt), strict=True):
            if outcome.status in ("stored", "duplicate"):
                self.counts[outcome.status] += 1
            elif outcome.status != "rejected":
                self._reject(BadRow(item.place, f"its outcome is {outcome.status}: import it again"), outcome.status)
            elif not item.id_is_given and self._is_stored(item, outcome.event_id):
                self.counts["duplicate"] += 1
            else:
                self._reject(BadRow(item.place, outcome.reason or "It was rejected."))
        return None

    def _outcomes(self, receipt: Receipt) -> list[Outcome]:
        """Slow work, such as an LLM's, is waited for as long as the pipeline is well."""
        while True:
            try:
                return self._memory.service.wait(receipt, self._memory.settings.command_timeout)
            except WaitTimeoutError:
                if not self._memory.status().healthy:
                    raise

    def _reject(self, row: BadRow, status: str = "rejected") -> None:
        self.counts[status] += 1
        self._on_bad_row(row)
