"""A token bucket for each caller."""

import time
from collections.abc import Callable

from cachetools import LRUCache

_BURST_SECONDS = 2
_MOST_CALLERS = 50_000


class RateLimiter:
    """Used from the event loop alone, so it needs no lock. A rate of 0 lets everything through."""

    def __init__(self, per_second: float, clock: Callable[[], float] = time.monotonic) -> None:
        self.per_second, self._clock = per_second, clock
        self._burst = max(1.0, per_second * _BURST_SECONDS)
        self._buckets = LRUCache[str, tuple[float, float]](_MOST_CALLERS)

    def allows(self, caller: str) -> bool:
        if not self.per_second:
            return True
        now = self._clock()
        tokens, then = self._buckets.get(caller, (self._burst, now))
        tokens = min(self._burst, tokens + (now - then) * self.per_second)
        allowed = tokens >= 1
        self._buckets[caller] = (tokens - allowed, now)
        return allowed
