"""The write path as a caller sees it: publish, then wait until it is applied."""

import logging
import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from nightfold.engine.backends import Backends
from nightfold.engine.inline import InlineWorker
from nightfold.producers.episode import episode_of
from nightfold.producers.outcomes import LOST, Outcomes
from nightfold.producers.publisher import Publisher
from nightfold.producers.recalls import RecallCounter
from nightfold.schemas.base import Scope, utc_now
from nightfold.schemas.commands import BaseCommand
from nightfold.schemas.errors import LostError, NightfoldError, UnavailableError, WaitTimeoutError, error_for
from nightfold.schemas.events import Event
from nightfold.schemas.memories import Memory
from nightfold.schemas.receipts import OutcomeStatus, Receipt, Ticket

logger = logging.getLogger(__name__)

_RECENT_SCOPES, _RECENT_TURNS = 1000, 20
_RECENT_LENGTH = 32_000
# A wait this long is worth asking why.
_SUSPICIOUS_SECONDS = 15.0
_OUTAGE_PAUSE = _PROGRESS_SECONDS = 0.5
# Long work is given up on when nothing was applied for this many command time-outs.
_PATIENCE = 10
_NO_WORKER = "No worker is running: start one with `nightfold worker`."

Progress = Callable[[int, int], None]


class _Published(NamedTuple):
    ticket: Ticket
    event: Event
    at: float


class Pipeline:
    def __init__(self, backends: Backends) -> None:
        self._backends, self._settings = backends, backends.settings
        self.inline = InlineWorker(backends)
        self.recalls = RecallCounter(self.send)
        self._recent: OrderedDict[Scope, deque[_Published]] = OrderedDict()
        self._lock = threading.Lock()
        self._last: Receipt | None = None

    @cached_property
    def publisher(self) -> Publisher:
        backends = self._backends
        return Publisher(
            backends.log, self._settings, lambda: backends.blobs, backends.command_keys, utc_now, self.inline.start
        )

    @cached_property
    def outcomes(self) -> Outcomes:
        return Outcomes(self._backends.shelves, lambda: self._backends.store, self._settings, self._drained)

    def publish(self, events: Sequence[Event]) -> Receipt:
        prepared = self.publisher.prepare(events)
        receipt = self._noted(self.publisher.publish(prepared))
        with self._lock:
            for ticket, event in zip(receipt.tickets, prepared, strict=True):
                if isinstance(event.content, list) or len(event.content) <= _RECENT_LENGTH:
                    self._recent.setdefault(event.scope, deque(maxlen=_RECENT_TURNS)).append(
                        _Published(ticket, event, time.monotonic())
                    )
                    self._recent.move_to_end(event.scope)
            while len(self._recent) > _RECENT_SCOPES:
                self._recent.popitem(last=False)
        return receipt

    def now(self) -> datetime:
        return self.publisher.stamps.next()

    def send(self, commands: Sequence[BaseCommand]) -> Receipt:
        return self._noted(self.publisher.send(commands))

    def unapplied_turns(self, scope: Scope, session_id: str | None) -> list[Memory]:
        """What this process has published and the worker has not yet stored, so that a caller reads its own writes."""
        # Only the worker can tell what a policy's topics cut from them.
        if scope not in self._recent or self._settings.policies.of(scope.tenant).never.topics:
            return []
        state = self._backends.shelves.state(scope)
        with self._lock:
            recent = self._recent.get(scope, deque())
            while recent and state.has_applied(recent[0].ticket.position, recent[0].ticket.at):
                recent.popleft()
            if not recent:
                self._recent.pop(scope, None)
            events = [event for _, event, _ in recent if event.session_id == session_id]
        return [turn.public() for event in events if (turn := episode_of(event, utc_now())).text]

    def let_catch_up(self, scope: Scope) -> None:
        """Give the worker a moment for what this process has only just published, so that its facts count too."""
        with self._lock:
            recent = self._recent.get(scope)
            newest = recent[-1] if recent else None
        if newest and (left := newest.at + self._settings.context_wait - time.monotonic()) > 0:
            self.outcomes.wait(Receipt(tickets=[newest.ticket]), left, self.inline.sleep)

    def drop_turns(self, scope: Scope) -> None:
        with self._lock:
            self._recent.pop(scope, None)

    def wait(self, receipt: Receipt, timeout: float) -> None:
        self.inline.start()
        deadline, first = time.monotonic() + timeout, min(timeout, _SUSPICIOUS_SECONDS)
        pending = self._pending_after(receipt, first, outage=timeout)
        if pending and timeout > first:
            if why := self.why_stuck():
                logger.warning("Still waiting", extra={"reason": why})
            left = deadline - time.monotonic()
            pending = self._pending_after(receipt, left, outage=left)
        if pending:
            raise self._timed_out(receipt, len(pending), timeout)

    def follow(self, receipt: Receipt, progress: Progress | None = None) -> None:
        """Wait for long work, for as long as it moves."""
        self.inline.start()
        pending, moved_at, timeout = receipt.tickets, time.monotonic(), self._settings.command_timeout
        while pending:
            left = self._pending_after(Receipt(tickets=pending), _PROGRESS_SECONDS, outage=timeout)
            if len(left) < len(pending):
                pending, moved_at = left, time.monotonic()
            if progress:
                progress(len(receipt.tickets) - len(pending), len(receipt.tickets))
            stalled = time.monotonic() - moved_at
            if stalled > timeout * _PATIENCE or (stalled > min(timeout, _SUSPICIOUS_SECONDS) and self.why_stuck()):
                raise self._timed_out(receipt, len(pending), round(stalled))

    def execute(self, command: BaseCommand) -> dict[str, int]:
        """Apply one command, and return its counts or raise what it was rejected for."""
        receipt = self.send([command])
        self.wait(receipt, self._settings.command_timeout)
        return self.results(receipt)[0]

    def results(self, receipt: Receipt) -> list[dict[str, int]]:
        """The counts of commands that are no longer pending. Raises if one was rejected or lost."""
        counts = []
        for verdict in self.outcomes.verdicts(receipt.tickets):
            if verdict is None:
                raise LostError(f"The command was not carried out. {LOST}")
            if verdict.status == OutcomeStatus.REJECTED:
                raise error_for(verdict.code, verdict.reason or "The command was rejected.")
            counts.append(verdict.counts)
        return counts

    def scrub(self) -> None:
        """Return only when no file of the folder holds what has been removed."""
        if not self._settings.kafka_servers and self._last:
            position, deadline = self._last.tickets[-1].position, time.monotonic() + self._settings.command_timeout
            while self._backends.log.committed()[position.partition] <= position.offset and time.monotonic() < deadline:
                self.inline.pause(0.005)
        self._backends.log.scrub()
        self._backends.base_store.scrub()

    def close(self, drain: bool) -> None:
        """With a worker of its own, finish what this process published, so that the next one finds it stored."""
        self.recalls.close()
        try:
            if drain and self.inline.enabled and self._last and not self.inline.trouble:
                self._pending_after(self._last, self._settings.command_timeout)
        except NightfoldError as error:
            logger.warning("Closing with records still in the log", extra={"reason": str(error)})
        finally:
            self.inline.close()

    def _drained(self) -> str | None:
        """The generation of a folder's log, if it is empty. Its worker then sleeps, and would notice no loss."""
        if self._settings.kafka_servers:
            return None
        (extent,) = self._backends.log.extents({}).values()
        return extent.generation if extent.start == extent.end else None

    def _noted(self, receipt: Receipt) -> Receipt:
        if receipt.tickets:
            self._last = Receipt(tickets=receipt.tickets[-1:])
        return receipt

    def _pending_after(self, receipt: Receipt, seconds: float, outage: float = 0) -> list[Ticket]:
        """A store that is down is waited out like a slow worker, for up to `outage` seconds from now."""
        started = time.monotonic()
        while True:
            try:
                return self.outcomes.wait(receipt, started + seconds - time.monotonic(), self.inline.pause)
            except UnavailableError as error:
                if time.monotonic() - started >= outage:
                    raise WaitTimeoutError(f"{error} What was published is kept in the log.", receipt) from None
                time.sleep(_OUTAGE_PAUSE)

    def _timed_out(self, receipt: Receipt, pending: int, seconds: float) -> WaitTimeoutError:
        why = self.why_stuck() or "Nothing was cancelled: wait on the receipt again."
        count = f"{pending:,} of {len(receipt.tickets):,} records are"
        return WaitTimeoutError(f"{count} accepted, but not applied after {seconds:g} s. {why}", receipt)

    def why_stuck(self) -> str | None:
        if trouble := self.inline.trouble:
            return str(trouble)
        with suppress(UnavailableError):
            if self._backends.log.backlog().workers == 0:
                return _NO_WORKER
        return None
