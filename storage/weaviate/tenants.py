"""Keeps the number of active tenants under a cap. Weaviate wakes a tenant on use, and never puts one back to sleep."""

import logging
import math
import threading
import time

from cachetools import LRUCache

from nightfold.schemas.errors import NightfoldError, SetupError
from nightfold.storage.weaviate.schema import Schema

logger = logging.getLogger(__name__)

_SURVEY_SECONDS = 15
# Listing every tenant is slow where there are many, so it may take only this share of the time.
_SURVEY_SHARE = 0.02


class ActiveTenants:
    """Each process deactivates what it used least recently. A writer also adopts the tenants that others woke."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._cap = schema.connection.settings.weaviate_active_users
        self._lock = threading.Lock()
        # It has no bound of its own: `_trim` evicts, since that takes a call to Weaviate.
        self._recent = LRUCache[str, None](math.inf)
        self._writer = False
        self._wake = threading.Event()
        self._thread: threading.Thread | None = None

    def touch(self, tenant: str, *, write: bool) -> None:
        with self._lock:
            self._recent[tenant] = None
            self._writer |= write
            crowded = len(self._recent) > self._cap
            if self._thread is None and (write or crowded):
                self._thread = threading.Thread(target=self._run, name="nightfold-tenants", daemon=True)
                self._thread.start()
        if crowded:
            self._wake.set()

    def stop(self) -> None:
        with self._lock:
            thread, self._thread = self._thread, None
            self._recent.clear()
        if thread:
            self._wake.set()
            thread.join()

    def _run(self) -> None:
        next_survey = 0.0
        while self._thread is threading.current_thread():
            self._wake.clear()
            try:
                if self._writer and (began := time.monotonic()) >= next_survey:
                    next_survey = began + _SURVEY_SECONDS
                    self._survey()
                    next_survey += (time.monotonic() - began) / _SURVEY_SHARE
                self._trim()
            except NightfoldError as error:
                # A reader's key may have no right to change tenants. The writers then do it.
                level = logging.DEBUG if isinstance(error, SetupError) and not self._writer else logging.WARNING
                logger.log(level, "Could not deactivate idle tenants", extra={"reason": str(error)})
            if self._thread is threading.current_thread():
                self._wake.wait(_SURVEY_SECONDS)

    def _survey(self) -> None:
        active = self._active()
        with self._lock:
            # They woke since the last survey, so they count as just used.
            self._recent.update(dict.fromkeys(name for name in active if name not in self._recent))

    def _trim(self) -> None:
        with self._lock:
            if len(self._recent) <= self._cap:
                return
            # A tenth at once, so that each new user does not cost a call.
            excess = len(self._recent) - self._cap + self._cap // 10
            idle = [self._recent.popitem()[0] for _ in range(excess)]
        # Users who were only asked about, or erased since, have no tenant, and one of those fails the whole call.
        if active := self._active(idle):
            self._schema.deactivate(active)

    def _active(self, names: list[str] | None = None) -> list[str]:
        exists = self._schema.exists(ask=True)
        return self._schema.connection.active_tenants(self._schema.name, names) if exists else []
