"""Sums recalls and publishes them about once a minute. Best effort: it never delays or fails a search."""

import logging
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import islice

from nightfold.schemas.base import Scope
from nightfold.schemas.commands import Recalled
from nightfold.schemas.errors import NightfoldError

logger = logging.getLogger(__name__)

_FLUSH_SECONDS = 60.0
_CLOSE_SECONDS = 2.0
_IDS_PER_COMMAND = 2000


class RecallCounter:
    def __init__(self, send: Callable[[Sequence[Recalled]], object]) -> None:
        self._send = send
        self._counts: defaultdict[Scope, Counter[str]] = defaultdict(Counter)
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._thread: threading.Thread | None = None

    def add(self, scope: Scope, memory_ids: Iterable[str]) -> None:
        with self._lock:
            self._counts[scope].update(memory_ids)
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="nightfold-recalls", daemon=True)
                self._thread.start()

    def flush(self) -> None:
        with self._lock:
            taken, self._counts = self._counts, defaultdict(Counter)
        commands = []
        for scope, counts in taken.items():
            items = iter(counts.items())
            while share := dict(islice(items, _IDS_PER_COMMAND)):
                commands.append(Recalled(tenant=scope.tenant, user_id=scope.user_id, counts=share))
        try:
            if commands:
                self._send(commands)
        except NightfoldError as error:
            logger.warning("Recall counts were dropped", extra={"reason": str(error)})

    def close(self) -> None:
        self._closing.set()
        if self._thread:
            self._thread.join(_CLOSE_SECONDS)

    def _run(self) -> None:
        while not self._closing.wait(_FLUSH_SECONDS):
            self.flush()
        self.flush()
