"""Responses, written straight from the models, and the handlers that give every error one shape."""

from collections.abc import Sequence

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.routing import Match, Route

from nightfold.http.errors import (
    InternalError,
    MalformedError,
    MethodNotAllowedError,
    StalledError,
    encode_error,
    status_of,
)
from nightfold.schemas.errors import InvalidInputError, NightfoldError, NotFoundError, UnauthorizedError

JSON = "application/json"
_LONGEST_FIELD_NAME = 40


def model_response(model: BaseModel, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(model.model_dump_json(), status, headers, JSON)


def error_response(error: NightfoldError, headers: dict[str, str] | None = None) -> Response:
    if isinstance(error, UnauthorizedError):
        headers = {"WWW-Authenticate": "Bearer"}
    elif isinstance(error, StalledError):
        headers = {"Connection": "close"}
    elif error.retryable:
        headers = {"Retry-After": "1"}
    return Response(encode_error(error), status_of(error), headers, JSON)


def _field_name(location: Sequence[str | int]) -> str:
    """Without "body" or "query" in front, and without pydantic's names for the branches of a union."""
    parts = [str(part) for part in location[1:] if part != "str" and "[" not in str(part)] or [str(location[0])]
    return ".".join(part[:_LONGEST_FIELD_NAME] for part in parts[:6])


def _invalid(error: RequestValidationError) -> InvalidInputError:
    """Names fields and never their values, which may hold a secret."""
    problems: dict[str, str] = {}
    for problem in error.errors()[:5]:
        problems.setdefault(_field_name(problem["loc"]), problem["msg"].removeprefix("Value error, "))
    return InvalidInputError("; ".join(f"{field}: {message}" for field, message in problems.items()))


def _unrouted(request: Request, error: HTTPException) -> Response:
    if error.status_code == 404:
        return error_response(NotFoundError("There is no such route. /openapi.json lists them."))
    if error.status_code == 405:
        routes = [route for route in request.app.routes if isinstance(route, Route)]
        here = [route for route in routes if route.matches(request.scope)[0] != Match.NONE]
        allowed = ", ".join(sorted({method for route in here for method in route.methods or ()}))
        return error_response(MethodNotAllowedError(f"This route takes {allowed}."), {"Allow": allowed})
    return error_response(MalformedError("The request could not be read."))


async def _answer(request: Request, error: Exception) -> Response:
    match error:
        case NightfoldError():
            return error_response(error)
        case RequestValidationError():
            return error_response(_invalid(error))
        case HTTPException():
            return _unrouted(request, error)
    return error_response(InternalError("The service failed on this request. Its log has the details."))


def answer_errors(app: FastAPI) -> None:
    # After answering for a bare Exception, the framework raises it again, and the server logs it.
    for kind in (NightfoldError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _answer)
