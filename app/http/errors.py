"""Nightfold's errors as HTTP statuses and bodies, and back."""

import json

from pydantic import ValidationError

from nightfold.http.bodies import ErrorBody
from nightfold.schemas import errors
from nightfold.schemas.errors import NightfoldError
from nightfold.schemas.receipts import WaitTimeoutError


class MalformedError(errors.InvalidInputError):
    """The body is not JSON."""

    code = "malformed"


class MethodNotAllowedError(errors.InvalidInputError):
    code = "method_not_allowed"


class StalledError(errors.UnavailableError):
    """The body did not arrive in time."""

    code = "stalled"


class InternalError(NightfoldError):
    """A bug in the service."""

    code = "internal"


STATUSES: dict[type[NightfoldError], int] = {
    MalformedError: 400,
    errors.UnauthorizedError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    MethodNotAllowedError: 405,
    StalledError: 408,
    errors.ConflictError: 409,
    errors.LimitError: 413,
    errors.InvalidInputError: 422,
    errors.RateLimitedError: 429,
    InternalError: 500,
    NightfoldError: 500,
    errors.SetupError: 501,
    errors.IncompatibleError: 501,
    errors.UnavailableError: 503,
    errors.LostError: 503,
    WaitTimeoutError: 504,
}
_BY_CODE = {kind.code: kind for kind in STATUSES}
_BY_STATUS = {status: kind for kind, status in reversed(STATUSES.items())}
# What a proxy in front of the service may answer by itself.
_REFUSALS = (401, 403, 413, 429)


def status_of(error: NightfoldError) -> int:
    return next(STATUSES[kind] for kind in type(error).__mro__ if kind in STATUSES)


def encode_error(error: NightfoldError) -> bytes:
    detail: dict[str, object] = {"code": error.code, "message": str(error), "retryable": error.retryable}
    if isinstance(error, WaitTimeoutError) and error.receipt is not None:
        detail["receipt"] = error.receipt.model_dump(mode="json")
    return json.dumps({"error": detail}).encode()


def decode_error(status: int, body: bytes, url: str) -> NightfoldError:
    """The exception that the service raised. The status stands in for a proxy's page or a newer release's code."""
    try:
        detail = ErrorBody.model_validate_json(body).error
    except ValidationError:
        kind = _BY_STATUS[status] if status in _REFUSALS else errors.SetupError
        kind = errors.UnavailableError if status >= 500 else kind
        return kind(f"{url} answered with status {status}, and not as Nightfold does. Check the URL and any proxy.")
    if detail.code == WaitTimeoutError.code:
        return WaitTimeoutError(detail.message, detail.receipt)
    unknown = errors.UnavailableError if detail.retryable else _BY_STATUS.get(status, NightfoldError)
    return _BY_CODE.get(detail.code, unknown)(detail.message)
