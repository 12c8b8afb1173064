"""Long-term memory for AI agents. Start with `nightfold.connect`.

Every stage is a subpackage of this one, so names load when they are first used and `import nightfold` costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nightfold.async_client import AsyncClient as AsyncClient
    from nightfold.async_client import connect_async as connect_async
    from nightfold.client import Client as Client
    from nightfold.connection import connect as connect
    from nightfold.schemas.errors import ConflictError as ConflictError
    from nightfold.schemas.errors import ForbiddenError as ForbiddenError
    from nightfold.schemas.errors import IncompatibleError as IncompatibleError
    from nightfold.schemas.errors import InvalidInputError as InvalidInputError
    from nightfold.schemas.errors import LimitError as LimitError
    from nightfold.schemas.errors import LostError as LostError
    from nightfold.schemas.errors import NightfoldError as NightfoldError
    from nightfold.schemas.errors import NotFoundError as NotFoundError
    from nightfold.schemas.errors import RateLimitedError as RateLimitedError
    from nightfold.schemas.errors import SetupError as SetupError
    from nightfold.schemas.errors import UnauthorizedError as UnauthorizedError
    from nightfold.schemas.errors import UnavailableError as UnavailableError
    from nightfold.schemas.events import Attachment as Attachment
    from nightfold.schemas.events import Event as Event
    from nightfold.schemas.memories import Memory as Memory
    from nightfold.schemas.receipts import Outcome as Outcome
    from nightfold.schemas.receipts import Receipt as Receipt
    from nightfold.schemas.receipts import WaitTimeoutError as WaitTimeoutError
    from nightfold.schemas.reports import Report as Report
    from nightfold.schemas.search import Context as Context
    from nightfold.schemas.search import Hit as Hit

__version__ = "0.1.0"

_EXPORTS = {
    "async_client": "AsyncClient connect_async",
    "client": "Client",
    "connection": "connect",
    "schemas.errors": "ConflictError ForbiddenError IncompatibleError InvalidInputError LimitError LostError "
    "NightfoldError NotFoundError RateLimitedError SetupError UnauthorizedError UnavailableError",
    "schemas.events": "Attachment Event",
    "schemas.memories": "Memory",
    "schemas.receipts": "Outcome Receipt WaitTimeoutError",
    "schemas.reports": "Report",
    "schemas.search": "Context Hit",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'nightfold' has no attribute {name!r}")
        return getattr(import_module(f"nightfold.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
