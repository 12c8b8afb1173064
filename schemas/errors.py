"""The errors that Nightfold raises on purpose. A message names the cause and the remedy.

`WaitTimeoutError` is in `receipts`, since it carries one.
"""

from itertools import takewhile
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from pydantic import ValidationError


class NightfoldError(Exception):
    """The root. `code` is stable and also names the error over HTTP."""

    code: ClassVar[str] = "error"
    retryable: ClassVar[bool] = False


class InvalidInputError(NightfoldError, ValueError):
    """The caller's input cannot be used as it is."""

    code = "invalid_input"


class LimitError(InvalidInputError):
    """The input is over a limit, which the message names."""

    code = "limit_exceeded"


class ConflictError(InvalidInputError):
    """An event id or idempotency key was used before, with other content."""

    code = "conflict"


class LostError(NightfoldError):
    """The log lost the record before it was applied. Send it again."""

    code = "lost"
    retryable = True


class NotFoundError(NightfoldError, LookupError):
    code = "not_found"


class UnauthorizedError(NightfoldError):
    """No API key, or an unknown one."""

    code = "unauthorized"


class ForbiddenError(NightfoldError):
    """The caller has no right to this."""

    code = "forbidden"


class RateLimitedError(NightfoldError):
    code = "rate_limited"
    retryable = True


class SetupError(NightfoldError):
    """A setting, folder, credential, model or extra is wrong or missing. Trying again will not help."""

    code = "setup"


class IncompatibleError(SetupError):
    """Stored data or a command is of another model or a newer version."""

    code = "incompatible"


class UnavailableError(NightfoldError):
    """An outage: a server is down or refuses writes, or the disk is full. Retried, never dead-lettered."""

    code = "unavailable"
    retryable = True


def error_for(code: str | None, message: str) -> NightfoldError:
    """The error that a stored code stands for."""
    kinds = InvalidInputError, LimitError, ConflictError, NotFoundError, ForbiddenError, SetupError
    known = {kind.code: kind for kind in kinds}
    return known.get(code or "", NightfoldError)(message)


def no_such_memory(memory_id: str) -> NotFoundError:
    return NotFoundError(f"This user has no memory {memory_id[:64]!r}. Check the id, the user and the tenant.")


def missing_extra(feature: str, extra: str) -> SetupError:
    return SetupError(f"{feature} {needs_extra(extra)}")


def needs_extra(extra: str) -> str:
    """Names the extra's own packages, which install alike whether Nightfold came from a clone, git or a wheel."""
    from importlib.metadata import requires

    listed = (line.partition(";") for line in requires("nightfold") or ())
    packages = " ".join(f'"{package.strip()}"' for package, _, marker in listed if f'extra == "{extra}"' in marker)
    return f"needs the '{extra}' extra. Run: pip install {packages}"


def invalid_input(error: "ValidationError", what: str = "") -> InvalidInputError:
    """Word pydantic's findings in one line. The input is left out, since it may hold a secret."""
    problems, kind = dict[str, str](), InvalidInputError
    for problem in error.errors(include_input=False)[:5]:
        if isinstance(problem.get("ctx", {}).get("error"), LimitError):
            kind = LimitError
        # Where a value fits no member of a union, pydantic names each member after the field.
        field = ".".join(takewhile(lambda part: "[" not in part, map(str, problem["loc"])))
        message = problem["msg"].removeprefix("Value error, ")
        problems.setdefault(field, f"{field}: {message}" if field else message)
    return kind((f"{what}: " if what else "") + "; ".join(problems.values()))
