"""Appends events and commands to the log."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from datetime import datetime, timedelta
from typing import TYPE_CHECKING
from uuid import uuid4

from nightfold.producers.prepare import clean_event
from nightfold.producers.recent_secrets import RecentSecrets
from nightfold.producers.signing import CommandKeys
from nightfold.producers.wire import ACTOR_HEADER, encode_command
from nightfold.schemas.base import Clock, Scope
from nightfold.schemas.commands import BaseCommand
from nightfold.schemas.errors import InvalidInputError
from nightfold.schemas.events import Event
from nightfold.schemas.receipts import Receipt, Ticket
from nightfold.schemas.settings.combined import Settings
from nightfold.storage.log import Appended, Log, Outgoing

if TYPE_CHECKING:
    from nightfold.storage.blobs import Blobs

ACTOR = ContextVar[str | None]("actor", default=None)
"""Who is behind what this thread publishes. The HTTP service sets it to the caller's key."""

# Bulk publishing stays this many batches ahead of the workers, so that live turns wait seconds at most.
_BATCHES_AHEAD = 3
# With no progress for this long, no worker is running and nobody is being held up.
_STALLED_SECONDS = 15.0
_POLL_SECONDS = 0.05


class Stamps:
    """The local time, strictly rising, so that turns published together keep their order."""

    def __init__(self, clock: Clock) -> None:
        self._clock, self._lock = clock, threading.Lock()
        self._last: datetime | None = None

    def next(self) -> datetime:
        with self._lock:
            now = self._clock().astimezone()
            self._last = now if self._last is None else max(now, self._last + timedelta(microseconds=1))
            return self._last


class Publisher:
    def __init__(
        self,
        log: Log,
        settings: Settings,
        blobs: Callable[[], "Blobs"],
        keys: CommandKeys,
        clock: Clock,
        on_append: Callable[[], None] = lambda: None,
    ) -> None:
        self._log, self._settings, self._blobs, self._on_append = log, settings, blobs, on_append
        self._keys, self.stamps = keys, Stamps(clock)
        self._bulk_ends: deque[dict[int, int]] = deque(maxlen=_BATCHES_AHEAD)
        self._secrets = RecentSecrets()
        self._stalled_at: dict[int, int] | None = None

    def prepare(self, events: Sequence[Event]) -> list[Event]:
        """Clean and stamp them all before any is sent: a bad one stops the call whole."""
        prepared = []
        for place, event in enumerate(events):
            try:
                cleaned = clean_event(event, self._settings, self._blobs)
                self._secrets.redact(event, cleaned)
                cleaned.event_id = cleaned.event_id or uuid4().hex
                cleaned.timestamp = cleaned.timestamp or self.stamps.next()
                self._settings.check("max_event_bytes", len(_payload(cleaned)), "The event")
            except InvalidInputError as error:
                raise error if len(events) == 1 else type(error)(f"Event {place}: {error}") from None
            prepared.append(cleaned)
        return prepared

    def publish(self, prepared: Sequence[Event]) -> Receipt:
        headers = {ACTOR_HEADER: actor} if (actor := ACTOR.get()) else {}
        records = [Outgoing(event.user_id, _payload(event), headers) for event in prepared]
        return self.append(records, [(event.scope, event.event_id or "") for event in prepared])

    def send(self, commands: Sequence[BaseCommand]) -> Receipt:
        records = []
        for command in commands:
            self._settings.check_ids(tenant=command.tenant, user_id=command.user_id)
            command.actor = ACTOR.get()
            records.append(encode_command(command, self._keys.for_signing()))
            self._settings.check("max_event_bytes", len(records[-1].payload), "The request")
        return self.append(records, [(command.scope, command.id) for command in commands])

    def append(self, records: Sequence[Outgoing], names: Sequence[tuple[Scope, str]]) -> Receipt:
        step, sent = self._settings.batch_size, list[Appended]()
        bulk = len(records) >= step
        for start in range(0, len(records), step):
            if bulk:
                self._let_workers_catch_up()
            appended = self._log.append(records[start : start + step])
            self._on_append()
            sent += appended
            if bulk:
                self._bulk_ends.append({position.partition: position.offset for position, _ in appended})
        return Receipt(
            tickets=[
                Ticket(tenant=scope.tenant, user_id=scope.user_id, event_id=name, position=position, at=at)
                for (scope, name), (position, at) in zip(names, sent, strict=True)
            ]
        )

    def _let_workers_catch_up(self) -> None:
        if len(self._bulk_ends) < _BATCHES_AHEAD:
            return
        oldest, seen, since = self._bulk_ends[0], None, time.monotonic()
        while (committed := self._log.committed()) != self._stalled_at:
            if all(committed.get(partition, 0) > offset for partition, offset in oldest.items()):
                return
            if committed != seen:
                seen, since = committed, time.monotonic()
            elif time.monotonic() - since > _STALLED_SECONDS:
                self._stalled_at = committed
            self._on_append()
            time.sleep(_POLL_SECONDS)


def _payload(event: Event) -> bytes:
    return event.model_dump_json(exclude_defaults=True).encode()
