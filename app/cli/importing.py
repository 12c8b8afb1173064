"""Publishes what an importer reads from a file, and counts what became of it."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from nightfold.client import Client
from nightfold.producers.exported import with_own_ids
from nightfold.producers.importers.items import (
    BadRow,
    Belongings,
    Imported,
    ImportedEvent,
    ImportedFact,
    ImportedPart,
    Place,
)
from nightfold.schemas.base import Scope, parse, utc_now
from nightfold.schemas.edits import NewFact, WorkingValue
from nightfold.schemas.errors import ConflictError, InvalidInputError, LostError, NotFoundError
from nightfold.schemas.memories import Kind
from nightfold.schemas.receipts import Outcome, OutcomeStatus, Receipt, WaitTimeoutError
from nightfold.schemas.reports import ExportedMemory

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
        # An export is made whole in memory, and is put in order there too.
        self._exports: defaultdict[Scope, list[tuple[Place, ExportedMemory]]] = defaultdict(list)
        self._started = utc_now()
        self.counts: Counter[str] = Counter(stored=0, duplicate=0, rejected=0)

    def run(self, items: Iterable[Imported]) -> None:
        batch: list[ImportedEvent | ImportedFact] = []
        try:
            for item in items:
                if isinstance(item, BadRow):
                    self._reject(item)
                elif isinstance(item.exported, Belongings):
                    self._put_back(item.place, item.scope, item.exported)
                elif item.exported:
                    self._exports[item.scope].append((item.place, item.exported))
                elif not isinstance(item, ImportedPart):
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
        while self._exports:
            self._load_export(*self._exports.popitem())

    def _send(self, batch: list[ImportedEvent | ImportedFact]) -> None:
        events = [item for item in batch if isinstance(item, ImportedEvent)]
        with ThreadPoolExecutor(_CALLS_AT_ONCE) as pool:
            known = pool.map(lambda item: item.stored_as and self._is_stored(item, item.stored_as), events)
            self._publish(new := [item for item, is_known in zip(events, known, strict=True) if not is_known])
            self.counts[OutcomeStatus.DUPLICATE] += len(events) - len(new)
            for result in pool.map(self._remember, [item for item in batch if isinstance(item, ImportedFact)]):
                self._reject(result) if isinstance(result, BadRow) else self.counts.update([result])
        batch.clear()
        while len(self._unsettled) > _RECEIPTS_AHEAD:
            self._settle(*self._unsettled.popleft())

    def _is_stored(self, item: ImportedEvent, event_id: str) -> bool:
        return self._memory.service.events.outcome(item.scope, event_id).status == OutcomeStatus.STORED

    def _publish(self, events: Sequence[ImportedEvent]) -> None:
        if not events:
            return None
        try:
            receipt = self._memory.service.events.publish([item.event for item in events])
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
            fact = self._memory.service.memories.remember(item.scope, new)
        except (NotFoundError, ConflictError):
            return OutcomeStatus.DUPLICATE  # Imported before: forgotten since, or spelled a little differently.
        except (InvalidInputError, LostError) as error:
            return BadRow(item.place, str(error))
        return OutcomeStatus.DUPLICATE if fact.created_at < self._started else OutcomeStatus.STORED

    def _put_back(self, place: Place, scope: Scope, belongings: Belongings) -> None:
        """A working value that is set already is newer."""
        service = self._memory.service
        try:
            for data in belongings.attachments.values():
                service.attachments.upload(scope, data, None)
            for session_id, values in belongings.working.items():
                for name in values.keys() - service.sessions.working_items(scope, session_id).keys():
                    fields = {"session_id": session_id, "name": name, "value": values[name]}
                    service.sessions.working_set(scope, parse(WorkingValue, fields))
        except InvalidInputError as error:
            self._reject(BadRow(place, str(error)))

    def _load_export(self, scope: Scope, parts: Sequence[tuple[Place, ExportedMemory]]) -> None:
        places, memories = zip(*parts, strict=True)
        parts, before = list(zip(places, with_own_ids(memories), strict=True)), self.counts.copy()
        self._load(scope, [part for part in parts if part[1].kind == Kind.EPISODE])
        self._load(scope, [part for part in parts if part[1].kind == Kind.FACT])
        wholes = [part for part in parts if part[1].kind not in (Kind.EPISODE, Kind.FACT)]
        if (self.counts - before).keys() <= {OutcomeStatus.STORED}:
            self._load(scope, wholes)
        else:
            # They may quote what this store has changed or forgotten. Consolidation makes its own.
            self.counts[OutcomeStatus.DUPLICATE] += len(wholes)

    def _load(self, scope: Scope, parts: Sequence[tuple[Place, ExportedMemory]], step: int = 0) -> None:
        step = step or self._memory.settings.batch_size
        for some in (parts[start : start + step] for start in range(0, len(parts), step)):
            try:
                self.counts.update(self._memory.service.users.load(scope, [memory for _, memory in some]))
            except InvalidInputError as error:
                if len(some) == 1:
                    self._reject(BadRow(some[0][0], str(error)))
                else:
                    self._load(scope, some, step=(len(some) + 1) // 2)

    def _settle(self, receipt: Receipt, items: Sequence[ImportedEvent]) -> None:
        if not self._wait:
            return self.counts.update(published=len(items))
        for item, outcome in zip(items, self._outcomes(receipt), strict=True):
            if outcome.status in (OutcomeStatus.STORED, OutcomeStatus.DUPLICATE):
                self.counts[outcome.status] += 1
            elif outcome.status != OutcomeStatus.REJECTED:
                self._reject(BadRow(item.place, f"its outcome is {outcome.status}: import it again"), outcome.status)
            elif not item.id_is_given and self._is_stored(item, outcome.event_id):
                self.counts[OutcomeStatus.DUPLICATE] += 1
            else:
                self._reject(BadRow(item.place, outcome.reason or "It was rejected."))
        return None

    def _outcomes(self, receipt: Receipt) -> list[Outcome]:
        """Slow work, such as an LLM's, is waited for as long as the pipeline is well."""
        while True:
            try:
                return self._memory.service.events.wait(receipt, self._memory.settings.command_timeout)
            except WaitTimeoutError:
                if not self._memory.status().healthy:
                    raise

    def _reject(self, row: BadRow, status: str = OutcomeStatus.REJECTED) -> None:
        self.counts[status] += 1
        self._on_bad_row(row)
