"""The worker and the scheduled consolidator, as long-running processes."""

import logging
import threading

from nightfold.engine.backends import Backends
from nightfold.engine.local import Engine
from nightfold.schemas.errors import NightfoldError
from nightfold.schemas.reports import COUNTS

logger = logging.getLogger(__name__)

_RETRY_SECONDS = 60.0


def _check_servers(backends: Backends) -> None:
    """What is wrong at the start is mostly a setting, so it fails at once. Later outages are waited out."""
    backends.editions.for_reading()
    backends.log.committed()


class WorkerDaemon:
    def __init__(self, engine: Engine) -> None:
        from nightfold.consumers.worker import Worker

        self._backends, self._started = engine.backends, False
        self._worker = Worker(engine.backends.worker_dependencies())
        self.stop = self._worker.stop

    def is_ready(self) -> bool:
        return self._started and not self._worker.trouble and not self._worker.halted

    def run(self) -> None:
        backends = self._backends
        _check_servers(backends)
        # Before joining the group, which would otherwise wait for the model's download.
        backends.encoder()
        self._started = True
        logger.info("Worker started", extra={"log": backends.log.describe(), "store": backends.base_store.describe()})
        self._worker.run()
        logger.info("Worker stopped")


class ConsolidatorDaemon:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._stopping, self._failing = engine, threading.Event(), False
        self.stop = self._stopping.set

    def is_ready(self) -> bool:
        return not self._failing

    def run(self) -> None:
        from nightfold.consolidator.schedule import cron_trigger, run_on_schedule

        cron, zone = self._engine.settings.consolidate_cron, self._engine.settings.consolidate_timezone
        trigger = cron_trigger(cron, zone)
        _check_servers(self._engine.backends)
        logger.info("Consolidator started", extra={"cron": cron, "zone": zone})
        run_on_schedule(trigger, self._consolidate, self._stopping)

    def _consolidate(self, run_id: str) -> None:
        while not self._stopping.is_set():
            try:
                for report in self._engine.runs.consolidate_all(run_id, self._leave_if_stopping):
                    counts = {name: count for name in COUNTS if (count := getattr(report, name))}
                    logger.info("Consolidated", extra={"run": run_id, "users": report.scopes, "did": counts})
                self._failing = False
                return
            except NightfoldError as error:
                logger.error("A run is not finished", extra={"run": run_id, "reason": str(error)})
                self._failing = True
                self._stopping.wait(_RETRY_SECONDS)

    def _leave_if_stopping(self, done: int, total: int) -> None:
        if self._stopping.is_set() and done < total:
            raise NightfoldError("The consolidator is stopping. The workers finish the run from the log.")
