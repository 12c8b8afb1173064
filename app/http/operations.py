"""How a plain function becomes an operation: rights and limits first, then a thread, then the model as JSON."""

import asyncio
import functools
import warnings
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, TypeVar

from fastapi import FastAPI, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel
from pydantic.warnings import UnsupportedFieldAttributeWarning

from nightfold.engine.keys import act_as
from nightfold.http.auth import admitted_key
from nightfold.http.bodies import ErrorBody
from nightfold.http.body_limits import BoundedRequest
from nightfold.http.responses import model_response
from nightfold.schemas.errors import ForbiddenError, InvalidInputError
from nightfold.schemas.keys import Rights, covers

Handler = TypeVar("Handler", bound=Callable[..., BaseModel | Response | None])


class Payload(StrEnum):
    JSON = "json"
    FILE = "file"
    FILE_IN_JSON = "file_in_json"


_READING = ThreadPoolExecutor(32, "nightfold-http-read")
_WAITING_THREADS = 128
_ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": ErrorBody, "description": "Refused. `error.code` says why."},
    "5XX": {"model": ErrorBody, "description": "Not done, or not yet. `error.retryable` says whether to try again."},
}
_FILE = {"required": True, "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}


@dataclass(frozen=True)
class _Operation:
    method: str
    path: str
    rights: Rights
    function: Callable[..., BaseModel | Response | None]
    status: int
    waits: bool
    unbound_key: bool
    payload: Payload
    spec: dict[str, Any]

    def answer(self, arguments: dict[str, Any]) -> Response:
        # Returning a Response keeps the framework from validating the engine's own models again.
        act_as(arguments["caller"].key)
        result = self.function(**arguments)
        if isinstance(result, BaseModel):
            return model_response(result, self.status)
        return Response(status_code=self.status) if result is None else result

    def extra_spec(self) -> dict[str, Any]:
        extra: dict[str, Any] = {"x-rights": self.rights, "security": [{"apiKey": []}]}
        return extra | ({"requestBody": _FILE} if self.payload == Payload.FILE else {})

    def endpoint(self, threads: ThreadPoolExecutor) -> Callable[..., Any]:
        @functools.wraps(self.function)
        async def in_thread(**arguments: Any) -> Response:
            return await asyncio.get_running_loop().run_in_executor(threads, self.answer, arguments)

        in_thread.operation = self  # type: ignore[attr-defined]
        return in_thread


def _build_validators(route: APIRoute) -> None:
    """Our models build on first use. FastAPI mutes this warning about its own aliases only while it adds a route."""
    with warnings.catch_warnings(action="ignore", category=UnsupportedFieldAttributeWarning):
        for parameter in route.dependant.body_params:
            parameter.validate({})


class _GuardedRoute(APIRoute):
    """Refuses before the body is read, which the framework's dependencies cannot."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        operation: _Operation = self.endpoint.operation  # type: ignore[attr-defined]
        takers = (self.dependant, *self.dependant.dependencies)
        parameters = {parameter.alias for taker in takers for parameter in taker.query_params}
        _build_validators(self)
        limit = "max_request_bytes" if operation.payload == Payload.JSON else "max_attachment_bytes"

        async def guarded(original: Request) -> Response:
            request = BoundedRequest(original.scope, original.receive)
            if (key := admitted_key(request.scope)) and not covers(key.rights, operation.rights):
                raise ForbiddenError(f"This needs a key with {operation.rights} rights; this one has {key.rights}.")
            if key and operation.unbound_key and (key.project or key.agent_id):
                raise ForbiddenError("This reaches all projects and agents, and this API key is bound to one.")
            # A misspelt filter or tenant must not be passed over in silence.
            if not parameters.issuperset(request.query_params):
                raise InvalidInputError(f"Unknown query parameter. This route takes: {', '.join(sorted(parameters))}.")
            try:
                if self.body_field or operation.payload == Payload.FILE:
                    as_json, in_base64 = operation.payload != Payload.FILE, operation.payload == Payload.FILE_IN_JSON
                    await request.read(request.app.state.engine.settings, limit, as_json=as_json, in_base64=in_base64)
                return await handle(request)
            finally:
                request.release()

        return guarded


@dataclass
class Operations:
    """A group of operations under /v1. A function's name is its operation id, and its docstring its description."""

    tag: str
    description: str
    _members: list[_Operation] = field(default_factory=list)

    def __call__(
        self,
        route: str,
        rights: Rights,
        *,
        status: int = 200,
        waits: bool = False,
        unbound_key: bool = False,
        payload: Payload = Payload.JSON,
        **spec: Any,
    ) -> Callable[[Handler], Handler]:
        """`route` is a method and a path. `spec` goes to FastAPI's `add_api_route`.

        `unbound_key` refuses keys that are bound to a project or an agent. Other operations narrow their calls.
        """

        def register(function: Handler) -> Handler:
            method, path = route.split()
            blocks = waits or rights != Rights.READ
            self._members.append(_Operation(method, path, rights, function, status, blocks, unbound_key, payload, spec))
            return function

        return register

    def add_to(self, app: FastAPI) -> None:
        # Each group waits on threads of its own: commands behind a stuck worker starve no search, publish or status.
        waiting = ThreadPoolExecutor(_WAITING_THREADS, f"nightfold-http-{self.tag.lower()}")
        for operation in self._members:
            name = operation.function.__name__
            app.router.add_api_route(
                operation.path,
                operation.endpoint(waiting if operation.waits else _READING),
                methods=[operation.method],
                status_code=operation.status,
                tags=[self.tag],
                operation_id=name,
                summary=name.replace("_", " ").capitalize(),
                route_class_override=_GuardedRoute,
                openapi_extra=operation.extra_spec(),
                **operation.spec | {"responses": operation.spec.get("responses", {}) | _ERRORS},
            )
