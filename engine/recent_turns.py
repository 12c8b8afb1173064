"""The turns that this process has just published, so that a caller reads its own writes."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

from cachetools import LRUCache

from nightfold.engine.backends import Backends
from nightfold.producers.episode import episode_of
from nightfold.schemas.base import Scope, utc_now
from nightfold.schemas.events import Event
from nightfold.schemas.memories import Memory
from nightfold.schemas.receipts import Receipt, Ticket

_MOST_SCOPES, _MOST_TURNS, _LONGEST_TURN = 1000, 20, 32_000


class _Published(NamedTuple):
    ticket: Ticket
    event: Event
    at: float


class RecentTurns:
    def __init__(self, backends: Backends, wait: Callable[[Receipt, float], object]) -> None:
        """`wait` returns once the receipt is applied, or after that many seconds."""
        self._backends, self._settings, self._wait = backends, backends.settings, wait
        self._recent = LRUCache[Scope, deque[_Published]](_MOST_SCOPES)
        self._lock = threading.Lock()

    def add(self, receipt: Receipt, events: Sequence[Event]) -> None:
        with self._lock:
            for ticket, event in zip(receipt.tickets, events, strict=True):
                if isinstance(event.content, list) or len(event.content) <= _LONGEST_TURN:
                    turns = self._recent.setdefault(event.scope, deque(maxlen=_MOST_TURNS))
                    turns.append(_Published(ticket, event, time.monotonic()))

    def unapplied(self, scope: Scope, session_id: str | None) -> list[Memory]:
        """Those that the worker has not stored yet."""
        # Only the worker can tell what a policy's topics cut from them.
        if scope not in self._recent or self._settings.policies.of(scope.tenant).never.topics:
            return []
        state = self._backends.tables.state(scope)
        with self._lock:
            recent = self._recent.get(scope, deque())
            while recent and state.has_applied(recent[0].ticket.position, recent[0].ticket.at):
                recent.popleft()
            if not recent:
                self._recent.pop(scope, None)
            events = [event for _, event, _ in recent if event.session_id == session_id]
        return [turn.public() for event in events if (turn := episode_of(event, utc_now())).text]

    def let_catch_up(self, scope: Scope) -> None:
        """Give the worker a moment for what this process has only just published, so that its facts count too."""
        with self._lock:
            recent = self._recent.get(scope)
            newest = recent[-1] if recent else None
        if newest and (left := newest.at + self._settings.context_wait - time.monotonic()) > 0:
            self._wait(Receipt(tickets=[newest.ticket]), left)

    def drop(self, scope: Scope) -> None:
        with self._lock:
            self._recent.pop(scope, None)
