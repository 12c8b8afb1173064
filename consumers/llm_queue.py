"""Has the LLM read the turns that wait for it, and sends its facts back through the log."""

import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from nightfold.consumers.draft import Draft
from nightfold.consumers.episodes import place_turns
from nightfold.consumers.extracting import is_for_llm
from nightfold.consumers.toolkit import Toolkit
from nightfold.extraction.llm import ExtractionError, LlmExtractor
from nightfold.producers.wire import encode_command
from nightfold.schemas.commands import Extracted
from nightfold.schemas.errors import NightfoldError, SetupError
from nightfold.schemas.stored import episode_id
from nightfold.storage.shelves import Extraction

logger = logging.getLogger(__name__)

_AT_ONCE = 4
_IDLE_SECONDS, _OUTAGE_SECONDS = 0.25, 5.0
# A turn that another worker stored is left to it for this long, in case it has died.
_ORPHANED_SECONDS = 120.0
_LOOK_AHEAD = 1000


class LlmQueue:
    """The queue is a shelf in the store, so no turn is lost with a worker. Reading one twice does no harm."""

    def __init__(self, kit: Toolkit, stop: threading.Event) -> None:
        self._kit, self._stop = kit, stop
        self._not_before: dict[tuple[str, float], float] = {}

    def run(self) -> None:
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            while not self._stop.is_set():
                try:
                    jobs = self._next_jobs()
                    list(pool.map(self._extract, jobs))
                    self._stop.wait(0 if jobs else _IDLE_SECONDS)
                except NightfoldError as error:
                    logger.warning("LLM extraction is put off", extra={"reason": str(error)})
                    self._stop.wait(_OUTAGE_SECONDS)

    def _next_jobs(self) -> list[Extraction]:
        waiting = {_key(job): job for job in self._kit.shelves.extractions.find(limit=_LOOK_AHEAD)}
        now, times = time.time(), {}
        for key, job in waiting.items():
            ours = self._kit.log.home(job.user_id) in self._kit.partitions
            times[key] = self._not_before.get(key, 0 if ours else job.at.timestamp() + _ORPHANED_SECONDS)
        self._not_before = {key: time for key, time in self._not_before.items() if key in waiting}
        return [job for key, job in waiting.items() if times[key] <= now][:_AT_ONCE]

    def _extract(self, job: Extraction) -> None:
        kit = self._kit
        draft = Draft(kit.editions.for_reading(), kit.shelves.state(job.scope))
        episodes = list(draft.get([episode_id(job.scope, job.event_id)]).values())
        result = Extracted(
            **job.scope._asdict(),
            event_id=job.event_id,
            position=episodes[0].position if episodes else None,
            run_id=job.run_id,
        )
        for placed in filter(is_for_llm, place_turns(draft, episodes, fresh=False)):
            try:
                result.claims = LlmExtractor(kit.settings, kit.reader).extract(placed.turn)
            except (ExtractionError, SetupError) as error:
                result.error = str(error)
        kit.log.append([encode_command(result, kit.keys.for_signing())])
        self._not_before[_key(job)] = time.time() + _ORPHANED_SECONDS


def _key(job: Extraction) -> tuple[str, float]:
    return episode_id(job.scope, job.event_id), job.at.timestamp()
