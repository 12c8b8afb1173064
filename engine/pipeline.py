"""The write path that all verbs share: append to the log, then wait until the worker has applied it."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property

from nightfold.engine.backends import Backends
from nightfold.engine.inline_worker import InlineWorker
from nightfold.engine.recent_turns import RecentTurns
from nightfold.producers.outcomes import LOST, Outcomes
from nightfold.producers.publisher import Publisher
from nightfold.producers.recalls import RecallCounter
from nightfold.schemas.base import utc_now
from nightfold.schemas.commands import BaseCommand
from nightfold.schemas.errors import LostError, NightfoldError, UnavailableError, error_for
from nightfold.schemas.events import Event
from nightfold.schemas.receipts import OutcomeStatus, Receipt, Ticket, WaitTimeoutError

logger = logging.getLogger(__name__)

# Seconds of waiting after which the cause is looked for.
_DIAGNOSE_AFTER = 15.0
_OUTAGE_PAUSE = _PROGRESS_SECONDS = 0.5
# Long work is given up on when nothing was applied for this many command time-outs.
_PATIENCE = 10
_NO_WORKER = "No worker is running: start one with `nightfold worker`."

Progress = Callable[[int, int], None]


class Pipeline:
    def __init__(self, backends: Backends, worker: InlineWorker) -> None:
        self._backends, self._settings, self._worker = backends, backends.settings, worker
        self.recalls = RecallCounter(self.send)
        self.recent = RecentTurns(backends, lambda receipt, seconds: self.outcomes.wait(receipt, seconds, worker.sleep))
        self._last: Receipt | None = None

    @cached_property
    def publisher(self) -> Publisher:
        backends = self._backends
        return Publisher(
            backends.log, self._settings, lambda: backends.blobs, backends.command_keys, utc_now, self._worker.start
        )

    @cached_property
    def outcomes(self) -> Outcomes:
        return Outcomes(self._backends.tables, lambda: self._backends.store, self._settings, self._drained)

    def publish(self, prepared: Sequence[Event]) -> Receipt:
        receipt = self._noted(self.publisher.publish(prepared))
        self.recent.add(receipt, prepared)
        return receipt

    def send(self, commands: Sequence[BaseCommand]) -> Receipt:
        return self._noted(self.publisher.send(commands))

    def wait(self, receipt: Receipt, timeout: float) -> None:
        self._worker.start()
        deadline, first = time.monotonic() + timeout, min(timeout, _DIAGNOSE_AFTER)
        pending = self._pending_after(receipt, first, outage=timeout)
        if pending and timeout > first:
            if why := self._why_stuck():
                logger.warning("Still waiting", extra={"reason": why})
            left = deadline - time.monotonic()
            pending = self._pending_after(receipt, left, outage=left)
        if pending:
            raise self._timed_out(receipt, len(pending), timeout)

    def follow(self, receipt: Receipt, progress: Progress | None = None) -> None:
        """Wait for long work, and time out only if it makes no progress."""
        self._worker.start()
        pending, moved_at, timeout = receipt.tickets, time.monotonic(), self._settings.command_timeout
        while pending:
            left = self._pending_after(Receipt(tickets=pending), _PROGRESS_SECONDS, outage=timeout)
            if len(left) < len(pending):
                pending, moved_at = left, time.monotonic()
            if progress:
                progress(len(receipt.tickets) - len(pending), len(receipt.tickets))
            stalled = time.monotonic() - moved_at
            if stalled > timeout * _PATIENCE or (stalled > min(timeout, _DIAGNOSE_AFTER) and self._why_stuck()):
                raise self._timed_out(receipt, len(pending), round(stalled))

    def execute(self, command: BaseCommand) -> dict[str, int]:
        """Apply one command, and return its counts or raise what it was rejected for."""
        receipt = self.send([command])
        self.wait(receipt, self._settings.command_timeout)
        return self.results(receipt)[0]

    def results(self, receipt: Receipt) -> list[dict[str, int]]:
        """The counts of commands that are no longer pending. Raises if one was rejected or lost."""
        counts = []
        for outcome in self.outcomes.stored(receipt.tickets):
            if outcome is None:
                raise LostError(f"The command was not carried out. {LOST}")
            if outcome.status == OutcomeStatus.REJECTED:
                raise error_for(outcome.code, outcome.reason or "The command was rejected.")
            counts.append(outcome.counts)
        return counts

    def scrub(self) -> None:
        """Return only when no file of the folder holds what has been removed."""
        if not self._settings.kafka_servers and self._last:
            position, deadline = self._last.tickets[-1].position, time.monotonic() + self._settings.command_timeout
            while self._backends.log.committed()[position.partition] <= position.offset and time.monotonic() < deadline:
                self._worker.pause(0.005)
        self._backends.log.scrub()
        self._backends.base_store.scrub()

    def close(self, drain: bool) -> None:
        """With a worker of its own, finish what this process published, so that the next one finds it stored."""
        self.recalls.close()
        try:
            if drain and self._worker.enabled and self._last and not self._worker.trouble:
                self._pending_after(self._last, self._settings.command_timeout)
        except NightfoldError as error:
            logger.warning("Closing with records still in the log", extra={"reason": str(error)})
        finally:
            self._worker.close()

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
                return self.outcomes.wait(receipt, started + seconds - time.monotonic(), self._worker.pause)
            except UnavailableError as error:
                if time.monotonic() - started >= outage:
                    raise WaitTimeoutError(f"{error} What was published is kept in the log.", receipt) from None
                time.sleep(_OUTAGE_PAUSE)

    def _timed_out(self, receipt: Receipt, pending: int, seconds: float) -> WaitTimeoutError:
        why = self._why_stuck() or "Nothing was cancelled: wait on the receipt again."
        count = f"{pending:,} of {len(receipt.tickets):,} records are"
        return WaitTimeoutError(f"{count} accepted, but not applied after {seconds:g} s. {why}", receipt)

    def _why_stuck(self) -> str | None:
        if trouble := self._worker.trouble:
            return str(trouble)
        with suppress(UnavailableError):
            if self._backends.log.backlog().workers == 0:
                return _NO_WORKER
        return None
