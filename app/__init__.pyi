from .async_client import AsyncClient as AsyncClient
from .async_client import connect_async as connect_async
from .client import Client as Client
from .connection import connect as connect
from .schemas.errors import ConflictError as ConflictError
from .schemas.errors import ForbiddenError as ForbiddenError
from .schemas.errors import IncompatibleError as IncompatibleError
from .schemas.errors import InvalidInputError as InvalidInputError
from .schemas.errors import LimitError as LimitError
from .schemas.errors import LostError as LostError
from .schemas.errors import NightfoldError as NightfoldError
from .schemas.errors import NotFoundError as NotFoundError
from .schemas.errors import RateLimitedError as RateLimitedError
from .schemas.errors import SetupError as SetupError
from .schemas.errors import UnauthorizedError as UnauthorizedError
from .schemas.errors import UnavailableError as UnavailableError
from .schemas.events import Attachment as Attachment
from .schemas.events import Event as Event
from .schemas.memories import Memory as Memory
from .schemas.receipts import Outcome as Outcome
from .schemas.receipts import Receipt as Receipt
from .schemas.receipts import WaitTimeoutError as WaitTimeoutError
from .schemas.reports import Report as Report
from .schemas.search import Context as Context
from .schemas.search import Hit as Hit

__version__: str
