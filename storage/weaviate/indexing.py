"""Lets the writes of a batch wait for asynchronous indexing together, since each wait takes about a second."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class IndexingWaits(threading.local):
    """Each thread has its own."""

    _due: list[Callable[[], None]] | None = None

    def add(self, wait: Callable[[], None]) -> None:
        if self._due is None:
            wait()
        else:
            self._due.append(wait)

    def finish(self) -> None:
        while self._due:
            self._due.pop()()

    @contextmanager
    def put_off(self) -> Iterator[None]:
        outer, self._due = self._due, self._due or []
        try:
            yield
            self.finish()
        finally:
            self._due = outer
