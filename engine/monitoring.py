"""Prometheus metrics and health probes for every long-running process."""

import json
import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from math import nan

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from nightfold.engine.local import Engine
from nightfold.schemas import metrics
from nightfold.schemas.errors import NightfoldError, SetupError


def render_metrics(engine: Engine) -> bytes:
    status = engine.status()
    metrics.HEALTHY.set(status.healthy)
    metrics.LAG.set(nan if status.lag is None else status.lag)
    metrics.OLDEST_PENDING.set(nan if status.oldest_pending_seconds is None else status.oldest_pending_seconds)
    metrics.INCIDENTS.set(len(status.incidents))
    metrics.DEAD_LETTERS.set(status.dead_letters)
    metrics.FAILED_EXTRACTIONS.set(status.failed_extractions)
    if status.last_consolidation:
        metrics.LAST_CONSOLIDATION.set(status.last_consolidation.timestamp())
    return generate_latest(metrics.REGISTRY)


def _is_whole(engine: Engine) -> bool:
    try:
        return not engine.incidents()
    except NightfoldError:
        return False


def serve_probes(engine: Engine, is_ready: Callable[[], bool]) -> None:
    """Answer /metrics, /healthz and /readyz in the background, for a process that has no HTTP service."""

    class Probes(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path, _, query = self.path.partition("?")
            if path == "/metrics":
                return self._answer(HTTPStatus.OK, render_metrics(engine), CONTENT_TYPE_PLAIN_0_0_4)
            status = HTTPStatus.OK if path in ("/healthz", "/readyz") else HTTPStatus.NOT_FOUND
            if path == "/readyz" and not (is_ready() and (query == "exclude=incidents" or _is_whole(engine))):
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
