"""/metrics, /healthz and /readyz for a worker or consolidator, which load no web framework."""

import json
import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from nightfold.engine.local import Engine
from nightfold.schemas.errors import NightfoldError, SetupError


def _has_no_incident(engine: Engine) -> bool:
    try:
        return not engine.incidents.recorded()
    except NightfoldError:
        return False


def serve_probes(engine: Engine, is_ready: Callable[[], bool]) -> None:
    """Answer in the background, if a metrics port is set."""

    class Probes(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path, _, query = self.path.partition("?")
            if path == "/metrics":
                return self._answer(HTTPStatus.OK, engine.health.metrics(), CONTENT_TYPE_PLAIN_0_0_4)
            status = HTTPStatus.OK if path in ("/healthz", "/readyz") else HTTPStatus.NOT_FOUND
            if path == "/readyz" and not (is_ready() and (query == "exclude=incidents" or _has_no_incident(engine))):
                status = HTTPStatus.SERVICE_UNAVAILABLE
            return self._answer(status, json.dumps({"status": status.phrase.lower()}).encode(), "application/json")

        def _answer(self, status: HTTPStatus, body: bytes, content_type: str) -> None:
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            """A line for each scrape would drown the log."""

    host, port = engine.settings.host, engine.settings.metrics_port
    if port is None:
        return
    try:
        server = ThreadingHTTPServer((host, port), Probes)
    except OSError as error:
        raise SetupError(
            f"Cannot serve metrics on {host}:{port}: {error.strerror}. Change NIGHTFOLD_METRICS_PORT."
        ) from None
    threading.Thread(target=server.serve_forever, name="nightfold-probes", daemon=True).start()
