"""Makes this process the store's only writer."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from nightfold.engine.backends import Backends
from nightfold.engine.maintenance.lease import Lease
from nightfold.schemas.errors import IncompatibleError, SetupError
from nightfold.storage.header import FORMAT
from nightfold.storage.ledger_tables import Header
from nightfold.storage.sqlite.log import SqliteLog

RESTORING = "restore"
"""`Header.reindexing_to` during a restore."""


@contextmanager
def sole_writer(backends: Backends) -> Iterator[tuple[Header | None, Callable[[], None]]]:
    """Gives the store's header, read once no worker is at work, and a check to call before each write."""
    if isinstance(backends.log, SqliteLog):
        with backends.log.exclusive(backends.settings.command_timeout):
            yield _header(backends), lambda: None
    else:
        _refuse_workers(backends)
        with Lease(backends.base_store.ledger).held() as lease:
            yield _header(backends), lease.check


def hold(backends: Backends, header: Header, purpose: str) -> None:
    """Have workers wait until the header is written without this mark, even if this process dies."""
    table = backends.tables.header
    before, marked = table.get("header"), header.model_copy(update={"reindexing_to": purpose})
    table.put(marked)
    try:
        # One that joined just now may have read the header before the mark.
        _refuse_workers(backends)
    except SetupError:
        release(backends, before)
        raise


def release(backends: Backends, header: Header | None) -> None:
    """Write this header. None leaves the store bound to no model."""
    if header:
        backends.tables.header.put(header)
    else:
        backends.base_store.ledger.delete(backends.tables.header.name, ["header"])


def _header(backends: Backends) -> Header | None:
    header = backends.tables.header.get("header")
    if header and (header.format > FORMAT or header.analyzer > backends.editions.wanted.analyzer):
        raise IncompatibleError("The store was written by a newer Nightfold. Upgrade this one to open it.")
    return header


def _refuse_workers(backends: Backends) -> None:
    if workers := backends.log.backlog().workers:
        raise SetupError(
            f"{workers} worker{' is' if workers == 1 else 's are'} in the consumer group, and this must be the only "
            "writer. Stop every worker and run it again. Publishing and searching can go on."
        )
