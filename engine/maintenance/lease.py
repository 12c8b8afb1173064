"""Lets one maintenance job at a time work on a store that has neither locks nor compare-and-set.

Each job writes its own claim and then reads all of them, so of two that start together at least one sees the other.
"""

import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from pathlib import Path
from uuid import uuid4

from nightfold.schemas.base import Output, utc_now
from nightfold.schemas.errors import SetupError, UnavailableError
from nightfold.storage.ledger_tables import LedgerTable
from nightfold.storage.store import Ledger

TABLE = "lease"
_SECONDS, _RENEWALS = 120.0, 12


class _Claim(Output):
    id: str
    host: str
    process: int
    until: datetime

    def is_live(self) -> bool:
        if self.host == _host() and os.name == "posix":
            try:
                os.kill(self.process, 0)
            except ProcessLookupError:
                return False
            except PermissionError:
                pass  # It runs, under another account.
        return self.until > utc_now()


class Lease:
    def __init__(self, ledger: Ledger) -> None:
        self._table = LedgerTable(ledger, TABLE, _Claim, lambda claim: (claim.id, "", 0))
        self._claim = _Claim(id=uuid4().hex, host=_host(), process=os.getpid(), until=utc_now())

    @contextmanager
    def held(self) -> Iterator["Lease"]:
        done = threading.Event()
        renewing = threading.Thread(target=self._keep, args=[done], name="nightfold-lease", daemon=True)
        self._renew()
        try:
            others = [claim for claim in self._table.find() if claim.id != self._claim.id]
            if rival := next((claim for claim in others if claim.is_live()), None):
                raise SetupError(
                    f"Another reindex or restore holds the store: process {rival.process} on "
                    f"{rival.host.partition(' ')[0]}. Let it finish, or end it and try again. If it was cut off, its "
                    f"hold ends at {rival.until:%H:%M:%S} UTC."
                )
            self._table.remove(others)
            renewing.start()
            yield self
        finally:
            done.set()
            if renewing.is_alive():
                renewing.join()
            with suppress(UnavailableError):  # It then runs out by itself.
                self._table.remove([self._claim])

    def check(self) -> None:
        """Call before each write. Raises once half the lease is gone, which leaves a margin for clock skew."""
        if self._has_lapsed():
            raise UnavailableError(
                "This job was paused or cut off for too long, and another may hold the store by now. Run it again."
            )

    def _has_lapsed(self) -> bool:
        return self._claim.until - utc_now() < timedelta(seconds=_SECONDS / 2)

    def _renew(self) -> None:
        renewed = self._claim.model_copy(update={"until": utc_now() + timedelta(seconds=_SECONDS)})
        self._table.put(renewed)
        self._claim = renewed

    def _keep(self, done: threading.Event) -> None:
        while not done.wait(_SECONDS / _RENEWALS) and not self._has_lapsed():
            with suppress(UnavailableError):  # The job's own writes fail too, and say so.
                self._renew()


def _host() -> str:
    """The host's name and PID namespace, since containers can share the name alone."""
    try:
        return f"{socket.gethostname()} {Path('/proc/self/ns/pid').readlink()}"
    except OSError:
        return socket.gethostname()
