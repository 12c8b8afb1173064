"""One SQLite file, shared by many threads and processes: connections, transactions, migrations and errors."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path

from nightfold.schemas.errors import IncompatibleError, NightfoldError, SetupError, UnavailableError
from nightfold.storage.folders import keep_private, make_file, make_folder, unwritable

Migration = Sequence[str]
"""The statements that raise a file's format by one. A released migration is never edited."""

_RETRY_PAUSE = 0.01
_IDLE_CONNECTIONS = 8
_PRAGMAS = (
    "synchronous = FULL",
    # On macOS a plain fsync leaves the data in the drive's cache.
    "fullfsync = ON",
    "secure_delete = ON",
    "temp_store = MEMORY",
    f"journal_size_limit = {2**24}",
)
_BUSY = {sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL}
_NO_ROOM = {sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_NOMEM}
_NO_ACCESS = {sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_PERM}
_DAMAGED = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB}


class Database:
    """Opens and migrates on first use. Inside `read` and `write`, SQLite's errors become Nightfold's."""

    def __init__(
        self, path: Path, migrations: Sequence[Migration], *, busy_timeout: float = 30, lazy: bool = False
    ) -> None:
        """A `lazy` file is made by the first write, and reads as empty until then."""
        self._lazy = lazy
        self.path = path.expanduser().absolute()
        self._migrations = migrations
        self._busy_timeout = busy_timeout
        self._idle: list[sqlite3.Connection] = []
        self._pid = os.getpid()
        self._thread = threading.local()
        self._inherited: list[object] = []

    @property
    def writing(self) -> bool:
        """Whether this thread is inside `write`."""
        return getattr(self._thread, "transaction", None) is not None

    def read(self) -> AbstractContextManager[sqlite3.Connection]:
        """A connection on which each statement stands alone, or this thread's transaction. Fetch all rows inside."""
        if self._lazy and not self._idle and not self.writing and _is_absent(self.path):
            return self._empty()
        return self._connection()

    @contextmanager
    def write(self, *, wait: bool = True) -> Iterator[sqlite3.Connection]:
        """A transaction that is durable when the block ends. An inner block joins the outer one.

        Unless it is to `wait`, it raises UnavailableError at once while another writes.
        """
        with self._connection() as connection:
            if self.writing:
                yield connection
                return
            with nullcontext() if wait else self._impatient(connection), _transaction(connection):
                self._thread.transaction = connection
                try:
                    yield connection
                finally:
                    self._thread.transaction = None

    def checkpoint(self) -> None:
        """Move the WAL into the file and cut it to nothing, since it holds earlier states of the pages."""
        deadline = time.monotonic() + self._busy_timeout
        with self.read() as connection:
            # SQLite waits for readers and writers by itself, but not for another checkpoint.
            while connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                if time.monotonic() > deadline:
                    raise self._busy()
                time.sleep(_RETRY_PAUSE)

    def close(self) -> None:
        """Close the idle connections. A later call opens new ones."""
        self._leave_parent()
        idle, self._idle = self._idle, []
        for connection in idle:
            connection.close()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            if self.writing:
                yield self._thread.transaction
                return
            connection = self._borrow()
            try:
                yield connection
            finally:
                self._give_back(connection)
        except sqlite3.Error as error:
            raise self._translated(error) from error

    @contextmanager
    def _impatient(self, connection: sqlite3.Connection) -> Iterator[None]:
        connection.execute("PRAGMA busy_timeout = 0")
        try:
            yield
        finally:
            connection.execute(f"PRAGMA busy_timeout = {int(1000 * self._busy_timeout)}")

    @contextmanager
    def _empty(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(":memory:", isolation_level=None)) as connection:
            self._migrate(connection)
            yield connection

    def _borrow(self) -> sqlite3.Connection:
        self._leave_parent()
        try:
            return self._idle.pop()
        except IndexError:
            pass
        return self._connect()

    def _give_back(self, connection: sqlite3.Connection) -> None:
        if len(self._idle) < _IDLE_CONNECTIONS and not connection.in_transaction:
            self._idle.append(connection)
        else:
            connection.close()

    def _leave_parent(self) -> None:
        """After a fork, the parent's connections may be neither used nor closed."""
        if self._pid != os.getpid():
            self._inherited.append(self._idle)
            self._idle, self._pid = [], os.getpid()

    def _connect(self) -> sqlite3.Connection:
        try:
            make_folder(self.path.parent)
            make_file(self.path)
        except OSError as error:
            raise unwritable(self.path.parent, error.strerror) from error
        # SQLite gives new side files the mode of the main one.
        keep_private(*(Path(f"{self.path}{side}") for side in ("", "-wal", "-shm")), self.path.with_name("blobs"))
        connection = sqlite3.connect(self.path, self._busy_timeout, isolation_level=None, check_same_thread=False)
        try:
            self._enter_wal(connection)
            for pragma in _PRAGMAS:
                connection.execute(f"PRAGMA {pragma}")
            self._migrate(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _enter_wal(self, connection: sqlite3.Connection) -> None:
        """When two processes create the file at once, SQLite fails one of them without waiting."""
        deadline = time.monotonic() + self._busy_timeout
        while True:
            try:
                connection.execute("PRAGMA journal_mode = WAL").fetchall()
                return
            except sqlite3.OperationalError as error:
                if _code(error) not in _BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(_RETRY_PAUSE)

    def _migrate(self, connection: sqlite3.Connection) -> None:
        if self._format(connection) == len(self._migrations):
            return
        with _transaction(connection):
            # Read again under the lock: another process may have migrated meanwhile.
            for migration in self._migrations[self._format(connection) :]:
                for statement in migration:
                    connection.execute(statement)
            connection.execute(f"PRAGMA user_version = {len(self._migrations)}")

    def _format(self, connection: sqlite3.Connection) -> int:
        found: int = connection.execute("PRAGMA user_version").fetchone()[0]
        if found > len(self._migrations):
            raise IncompatibleError(
                f"{self.path} has format {found}, and this release reads up to {len(self._migrations)}. "
                "Upgrade Nightfold."
            )
        return found

    def _translated(self, error: sqlite3.Error) -> NightfoldError:
        code = _code(error)
        if code in _BUSY:
            return self._busy()
        if code in _NO_ROOM:
            return UnavailableError(f"Cannot write {self.path}: {error}. Free some disk space, then try again.")
        if code in _NO_ACCESS:
            return unwritable(self.path.parent, str(error))
        if code in _DAMAGED:
            return _damaged(self.path, str(error))
        return SetupError(f"SQLite refused a statement on {self.path}: {error}. Check that the file is Nightfold's.")

    def _busy(self) -> UnavailableError:
        return UnavailableError(
            f"{self.path} stayed locked for {self._busy_timeout:g} s. Try again, or end the program that holds it."
        )


def check_integrity(path: Path) -> None:
    """Read every page of the file, if it exists. Ordinary use finds damage only when it happens upon it."""
    if _is_absent(path):
        return
    try:
        with closing(sqlite3.connect(path)) as connection:
            (finding,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
    except sqlite3.Error as error:
        raise Database(path, [])._translated(error) from error
    if finding != "ok":
        raise _damaged(path, finding.splitlines()[-1])


def _damaged(path: Path, finding: str) -> SetupError:
    return SetupError(
        f"{path} is damaged or not Nightfold's: {finding}. "
        "Restore a backup to a new folder: `nightfold restore FILE --data FOLDER`."
    )


def _is_absent(path: Path) -> bool:
    """A file that cannot be reached is not absent: it must not be read as empty."""
    try:
        path.stat()
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return False


@contextmanager
def _transaction(connection: sqlite3.Connection) -> Iterator[None]:
    connection.execute("BEGIN IMMEDIATE")
    try:
        yield
        connection.execute("COMMIT")
    finally:
        if connection.in_transaction:
            connection.execute("ROLLBACK")


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
