"""/healthz, /readyz and /metrics. They need no key, so they say nothing about users or servers."""

import logging
import threading
import time
from typing import Any, Literal

from fastapi import FastAPI, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from nightfold.engine.local import Engine
from nightfold.http.bodies import ErrorBody, Health
from nightfold.schemas.errors import NightfoldError, UnavailableError

logger = logging.getLogger(__name__)
TAG = {"name": "Probes", "description": "For orchestrators and Prometheus. No key is needed."}


class _Probes:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._scraping = threading.Lock()
        self._metrics, self._scraped_at = b"", 0.0

    async def liveness(self) -> Health:
        """The process answers. No server is asked."""
        return Health()

    def readiness(self, exclude: Literal["incidents"] | None = None) -> Health:
        """The model is loaded, the store answers, and no incident is open. The log is not asked.

        Search works during an incident, so a load balancer should ask with `exclude=incidents`.
        """
        try:
            self._engine.warm()
            incidents = self._engine.incidents.recorded()
        except NightfoldError as error:
            logger.warning("Not ready", extra={"code": error.code, "reason": str(error)})
            raise UnavailableError("The store or the model is not ready. `nightfold status` says why.") from None
        if incidents and not exclude:
            raise UnavailableError("The log and the store have disagreed about the past. `nightfold status` says how.")
        return Health()

    def metrics(self) -> Response:
        """Prometheus metrics."""
        asked_at = time.monotonic()
        # Scrapes that queue up share one round of questions to the servers.
        with self._scraping:
            if self._scraped_at < asked_at:
                self._metrics, self._scraped_at = self._engine.health.metrics(), time.monotonic()
            return Response(self._metrics, media_type=CONTENT_TYPE_PLAIN_0_0_4)


def add_probes(app: FastAPI, engine: Engine) -> None:
    probes, tag = _Probes(engine), TAG["name"]
    app.get("/healthz", tags=[tag], operation_id="liveness")(probes.liveness)
    errors: dict[int | str, dict[str, Any]] = {status: {"model": ErrorBody} for status in (422, 503)}
    app.get("/readyz", tags=[tag], operation_id="readiness", responses=errors)(probes.readiness)
    text: dict[str, Any] = {"content": {"text/plain": {}}}
    app.get("/metrics", tags=[tag], operation_id="metrics", response_class=Response, responses={200: text})(
        probes.metrics
    )
