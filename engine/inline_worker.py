"""The worker that runs inside a process which opened a folder."""

import logging
import threading
import time
from datetime import timedelta
from typing import TYPE_CHECKING

from nightfold.engine.backends import Backends
from nightfold.schemas.base import utc_now
from nightfold.schemas.errors import NightfoldError

if TYPE_CHECKING:
    from nightfold.consumers.worker import Worker

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.05


class InlineWorker:
    """Started by the first write, so that a process which only searches never loads the extractor."""

    def __init__(self, backends: Backends) -> None:
        self._backends = backends
        self.enabled = backends.settings.inline_worker or not backends.settings.kafka_servers
        self._lock, self._progress = threading.Lock(), threading.Event()
        self._thread: threading.Thread | None = None
        self._worker: Worker | None = None
        self._failure: NightfoldError | None = None
        self._closed = False

    def start(self) -> None:
        with self._lock:
            if self.enabled and not self._closed and not (self._thread and self._thread.is_alive()):
                self._failure = None
                self._thread = threading.Thread(target=self._run, name="nightfold-worker", daemon=True)
                self._thread.start()

    def sleep(self, seconds: float) -> None:
        """Wakes early when the worker has applied something."""
        if self._progress.wait(seconds):
            self._progress.clear()

    def pause(self, seconds: float) -> None:
        """Sleep, then raise whatever has stopped the worker."""
        self.sleep(seconds)
        if failure := self._failure or next(iter(self._worker.halted.values() if self._worker else ()), None):
            raise type(failure)(f"{failure} What was published is kept in the log.")

    def drain(self) -> None:
        """Apply all that the log holds, and give the LLM one command time-out for the turns that wait for it."""
        backends = self._backends
        deadline = time.monotonic() + backends.settings.command_timeout

        def awaits_llm() -> bool:
            return bool(
                backends.settings.llm_url and time.monotonic() < deadline and backends.tables.extractions.count()
            )

        self.start()
        while self.pending() or awaits_llm():
            self.pause(_POLL_SECONDS)
            if self.trouble:
                raise self.trouble

    def catch_up(self, max_age: timedelta) -> bool:
        """Wait until some process has applied what the log holds now. False once its oldest record is that old."""
        log = self._backends.log
        committed, backlog = sum(log.committed().values()), log.backlog()
        while backlog.oldest_at and sum(log.committed().values()) < committed + backlog.pending:
            if utc_now() > backlog.oldest_at + max_age:
                return False
            time.sleep(_POLL_SECONDS)
        return True

    def pending(self) -> int:
        return self._backends.log.backlog().pending

    @property
    def trouble(self) -> NightfoldError | None:
        return self._failure or (self._worker.trouble if self._worker else None)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._worker:
                self._worker.stop()
        if self._thread:
            self._thread.join()

    def _run(self) -> None:
        from nightfold.consumers.worker import Worker

        try:
            with self._lock:
                if self._closed:
                    return
                self._worker = Worker(self._backends.worker_dependencies(), self._progress.set)
            self._worker.run()
        except NightfoldError as error:
            logger.info("The worker has stopped", extra={"reason": str(error)})
            self._failure = error
        finally:
            self._progress.set()
