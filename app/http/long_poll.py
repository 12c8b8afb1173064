"""An answer that waits for something to happen, without holding a thread meanwhile."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

from fastapi import Response
from starlette.types import Receive, Scope, Send

Seen = TypeVar("Seen")

# However many callers wait, they ask the store this many questions at a time.
_CHECKING = ThreadPoolExecutor(8, "nightfold-http-poll")
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.002, 0.5


class LongPoll(Response, Generic[Seen]):
    """Calls `check` until its result is `final`, time is up or the service is stopping, and sends `answer` of that.

    A route returns it like any response. `check` runs in a thread, at least once, and must not wait itself. When the
    caller hangs up, the polling ends.
    """

    def __init__(
        self,
        check: Callable[[], Seen],
        final: Callable[[Seen], bool],
        answer: Callable[[Seen], Response],
        timeout: float,
    ) -> None:
        super().__init__()
        self._check, self._final, self._answer, self._timeout = check, final, answer, timeout

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        polling = asyncio.create_task(self._poll(scope["app"].state.stopping.is_set))
        hung_up = asyncio.create_task(_disconnection(receive))
        try:
            done, _ = await asyncio.wait([polling, hung_up], return_when=asyncio.FIRST_COMPLETED)
        finally:
            polling.cancel()
            hung_up.cancel()
        # Nobody reads the 499. It keeps a caller who left out of the metrics' count of failures.
        response = self._answer(polling.result()) if polling in done else Response(status_code=499)
        await response(scope, receive, send)

    async def _poll(self, stopping: Callable[[], bool]) -> Seen:
        started = time.monotonic()
        while True:
            seen = await asyncio.get_running_loop().run_in_executor(_CHECKING, self._check)
            waited = time.monotonic() - started
            if self._final(seen) or waited >= self._timeout or stopping():
                return seen
            await asyncio.sleep(min(max(waited / 10, _SHORTEST_PAUSE), _LONGEST_PAUSE, self._timeout - waited))


async def _disconnection(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
