"""Closes connections on which no request arrives. Uvicorn times only the silence after an answer."""

import asyncio

from uvicorn.protocols.http.h11_impl import H11Protocol


def timed_protocol(seconds: float) -> type[asyncio.Protocol]:
    """HTTP by h11, which bounds the size of a request's head as the faster parsers do not, with a bound on its time."""

    class Timed(H11Protocol):
        _timer: asyncio.TimerHandle | None = None

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            self._watch()

        def data_received(self, data: bytes) -> None:
            super().data_received(data)
            self._watch()

        def connection_lost(self, exc: Exception | None) -> None:
            self._unwatch()
            super().connection_lost(exc)

        def _watch(self) -> None:
            """Further bytes do not restart the clock, be they of a head or of a body that was refused."""
            if self.cycle and not self.cycle.response_complete:
                self._unwatch()
            elif self._timer is None:
                self._timer = self.loop.call_later(seconds, self.transport.abort)

        def _unwatch(self) -> None:
            if self._timer:
                self._timer.cancel()
                self._timer = None

    return Timed
