"""A limit on each caller's requests a second."""

from collections.abc import Callable
from math import ceil

from throttled import MemoryStore, Throttled, per_day

_BURST_SECONDS, _MOST_CALLERS = 2, 50_000


def rate_limiter(per_second: float) -> Callable[[str], bool]:
    """Tells whether a caller may make one more request now. A rate of 0 lets everything through."""
    if not per_second:
        return lambda caller: True
    # By the day, since a quota is a whole number and the rate need not be.
    quota = per_day(ceil(per_second * 86_400), burst=ceil(per_second * _BURST_SECONDS))
    limiter = Throttled(using="gcra", quota=quota, store=MemoryStore(options={"MAX_SIZE": _MOST_CALLERS}))
    return lambda caller: not limiter.limit(caller).limited
