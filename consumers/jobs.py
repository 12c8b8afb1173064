"""A queue of slow jobs, done off the poll loop. A job's result comes back through the log, as a command."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from nightfold.consumers.dependencies import Dependencies
from nightfold.producers.wire import encode_command
from nightfold.schemas.commands import Command
from nightfold.schemas.errors import NightfoldError
from nightfold.storage.ledger_tables import Extraction, LedgerTable, Recording

logger = logging.getLogger(__name__)

Job = TypeVar("Job", Extraction, Recording)

_IDLE_SECONDS, _OUTAGE_SECONDS = 0.5, 5.0
# A job that another worker stored is left to it for this long, in case it has died.
_ORPHANED_SECONDS = 120.0
_LOOK_AHEAD = 1000


@dataclass
class JobQueue(Generic[Job]):
    """It is a table of the ledger, so no job is lost with a worker. Doing one twice does no harm."""

    deps: Dependencies
    table: LedgerTable[Job]
    work: Callable[[Dependencies, Job], Command]
    stop: threading.Event
    at_once: int = 1
    _not_before: dict[str, float] = field(default_factory=dict)

    def run(self) -> None:
        with ThreadPoolExecutor(self.at_once) as pool:
            while not self.stop.is_set():
                try:
                    jobs = self._next_jobs()
                    # One job alone stays on this thread, which does not hold up the end of the process.
                    list(pool.map(self._do, jobs) if len(jobs) > 1 else map(self._do, jobs))
                    self.stop.wait(0 if jobs else _IDLE_SECONDS)
                except NightfoldError as error:
                    logger.warning("Work is put off", extra={"queue": self.table.name, "reason": str(error)})
                    self.stop.wait(_OUTAGE_SECONDS)

    def _next_jobs(self) -> list[Job]:
        waiting = {job.model_dump_json(): job for job in self.table.find(limit=_LOOK_AHEAD)}
        now, times = time.time(), {}
        for key, job in waiting.items():
            ours = self.deps.log.home(job.user_id) in self.deps.partitions
            times[key] = self._not_before.get(key, 0 if ours else job.at.timestamp() + _ORPHANED_SECONDS)
        self._not_before = {key: time for key, time in self._not_before.items() if key in waiting}
        return [job for key, job in waiting.items() if times[key] <= now][: self.at_once]

    def _do(self, job: Job) -> None:
        result = self.work(self.deps, job)
        if not self.stop.is_set():
            self.deps.log.append([encode_command(result, self.deps.keys.for_signing())])
            self._not_before[job.model_dump_json()] = time.time() + _ORPHANED_SECONDS
