"""Lets searches go first in a process that also ingests.

A search lets go of the GIL a dozen times, and beside a busy thread waits 5 ms to get it back each time. So bulk loops
step aside between their items while a search is under way.
"""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")

# After waiting this long in vain, bulk work runs as long undisturbed: endless searches leave it half of the time.
_PATIENCE = 0.05


class _Searches:
    def __init__(self) -> None:
        self.under_way, self.ended = 0, threading.Condition()
        self.bulk_runs_until = 0.0


_searches = _Searches()


@contextmanager
def searching() -> Iterator[None]:
    with _searches.ended:
        _searches.under_way += 1
    try:
        yield
    finally:
        with _searches.ended:
            _searches.under_way -= 1
            if not _searches.under_way:
                _searches.ended.notify_all()


def give_way() -> None:
    if _searches.under_way and time.monotonic() > _searches.bulk_runs_until:
        with _searches.ended:
            if not _searches.ended.wait_for(lambda: not _searches.under_way, _PATIENCE):
                _searches.bulk_runs_until = time.monotonic() + _PATIENCE


def giving_way(items: Iterable[Item]) -> Iterator[Item]:
    for item in items:
        give_way()
        yield item
