"""The ASGI application."""

from threading import Event
from typing import Any

from fastapi import FastAPI

from nightfold.engine.local import Engine
from nightfold.http import probes
from nightfold.http.auth import AuthMiddleware
from nightfold.http.body_limits import BodyBudget
from nightfold.http.responses import answer_errors
from nightfold.http.routes import attachments, consolidations, events, memories, recall, sessions, status, users
from nightfold.http.static import add_console

# Routes are tried in this order, so the busiest come first.
_GROUPS = [
    group.operation for group in (recall, events, memories, sessions, attachments, users, consolidations, status)
]
_DESCRIPTION = """\
Long-term memory for AI agents.

Send an API key as `Authorization: Bearer <key>`; `x-rights` names the rights that an operation needs.
Until the first is made, the service takes its own key, from `serve.key` in the data folder.
Every error is `{"error": {"code", "message", "retryable"}}`.
Later releases may add fields and values: ignore those that you do not know.
"""


class _Application(FastAPI):
    def openapi(self) -> dict[str, Any]:
        spec = super().openapi()
        spec["components"]["securitySchemes"] = {"apiKey": {"type": "http", "scheme": "bearer"}}
        return spec


def create_app(engine: Engine, own_key: str | None = None) -> FastAPI:
    """The service over this engine, which the caller closes. `own_key` admits its operator until an API key exists."""
    app = _Application(
        title="Nightfold",
        version=status.VERSION,
        description=_DESCRIPTION,
        openapi_tags=[*({"name": group.tag, "description": group.description} for group in _GROUPS), probes.TAG],
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        # FastAPI would hand URLs and validation failures, which hold users' text, to any OpenTelemetry exporter.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.engine, app.state.stopping = engine, Event()
    app.state.bodies = BodyBudget(engine.settings)
    for group in _GROUPS:
        group.add_to(app)
    probes.add_probes(app, engine)
    add_console(app)
    answer_errors(app)
    app.add_middleware(AuthMiddleware, keys=engine.keys, settings=engine.settings, own_key=own_key)
    return app
