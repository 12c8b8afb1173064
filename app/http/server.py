"""Runs the application on a socket."""

import errno
import signal
import socket
from collections.abc import Callable
from contextlib import ExitStack, closing
from types import FrameType

import uvicorn

from nightfold.engine.local import Engine
from nightfold.engine.own_key import announced, kept_key
from nightfold.http.application import create_app
from nightfold.http.head_timeout import timed_protocol
from nightfold.http.loopback import is_loopback
from nightfold.schemas.errors import SetupError

_DRAIN_SECONDS = 10
# Longer than the usual 60 s of a load balancer, so that it is always the one to close an idle connection.
_KEEP_ALIVE_SECONDS = 75
_REMEDIES = {
    errno.EADDRINUSE: "the port is in use. Stop what holds it, or choose another with --port",
    errno.EACCES: "this user may not use that port. Choose one above 1023 with --port",
}


class Server(uvicorn.Server):
    """Until it stops or is closed, this account's clients find `own_key`. That is None where only API keys count."""

    def __init__(self, engine: Engine, listener: socket.socket) -> None:
        self._announcement = ExitStack()
        self.own_key: str | None = None
        if is_loopback(engine.settings.host) and not engine.settings.require_keys:
            self.own_key = kept_key(engine.folder / "serve.key")
            self._announcement.enter_context(announced(self.own_key, *listener.getsockname()[:2]))
        self._application = create_app(engine, self.own_key)
        super().__init__(
            uvicorn.Config(
                self._application,
                http=timed_protocol(engine.settings.request_timeout),
                ws="none",
                lifespan="off",
                log_config=None,
                log_level="warning",
                # URLs hold user ids.
                access_log=False,
                proxy_headers=False,
                server_header=False,
                timeout_keep_alive=_KEEP_ALIVE_SECONDS,
                timeout_graceful_shutdown=_DRAIN_SECONDS,
            )
        )

    def close(self) -> None:
        self._announcement.close()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Before the port is free for another account to take.
        self.close()
        self._application.state.stopping.set()
        await super().shutdown(sockets)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Uvicorn would raise the signal again once it has stopped, before the engine could be closed."""
        self.force_exit = self.should_exit and sig == signal.SIGINT
        self.should_exit = True


def listen(host: str, port: int) -> socket.socket:
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        plain = socket.create_server(address[:2], family=family, backlog=2048)
    except (OSError, UnicodeError) as error:
        fallback = "that is not an address of this machine. Check --host or NIGHTFOLD_HOST"
        remedy = _REMEDIES.get(getattr(error, "errno", 0), fallback)
        raise SetupError(f"Cannot listen on {host}:{port}: {remedy}.") from None
    # asyncio sets TCP_NODELAY only where the socket names its protocol. Without it every answer waits 40 ms.
    return socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP, plain.detach())


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def serve(engine: Engine, ready: Callable[[str], None] | None = None) -> None:
    """Answer requests until SIGINT or SIGTERM. Once the model is loaded, `ready` gets a link that signs in."""
    settings = engine.settings
    if not (is_loopback(settings.host) or settings.require_keys or engine.keys.ever_made()):
        raise SetupError(
            f"Without API keys the service listens on loopback only, not on {settings.host}. "
            "Make a key with `nightfold keys create`, or set NIGHTFOLD_REQUIRE_KEYS=true and make one later."
        )
    with listen(settings.host, settings.port) as listener, closing(Server(engine, listener)) as server:
        engine.warm()
        key = None if engine.keys.ever_made() else server.own_key
        # Whoever hears that the service is ready may stop it at once.
        with server.capture_signals():
            if ready:
                ready(url_of(listener) + (f"/#key={key}" if key else ""))
            server.run([listener])
