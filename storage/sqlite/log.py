"""The log as one SQLite file with one partition. Any process appends; whichever holds the folder's lock works."""

import errno
import json
import threading
import time
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from filelock import FileLock, Timeout

from nightfold.schemas.errors import SetupError, UnavailableError
from nightfold.schemas.receipts import Position
from nightfold.storage.log import Appended, Backlog, Delivery, Extent, Outgoing, OwnershipLostError
from nightfold.storage.paging import microseconds
from nightfold.storage.sqlite.database import Database

_MIGRATIONS = [
    [
        # Applied records are deleted, so the next offset and the clock's last reading are kept apart from them.
        "CREATE TABLE head (generation TEXT NOT NULL, next_offset INTEGER NOT NULL, last_micros INTEGER NOT NULL)",
        "INSERT INTO head VALUES (lower(hex(randomblob(8))), 0, 0)",
        "CREATE TABLE records (offset INTEGER PRIMARY KEY, micros INTEGER NOT NULL, headers TEXT, payload BLOB)",
    ]
]
_PARTITION = 0
_POLL_SECONDS = 1.0
_LOOK_SECONDS = 0.02  # How often a waiting worker looks for other processes' appends, and tries the lock.
_EPOCH = datetime.fromtimestamp(0, UTC)

_subscriptions: "weakref.WeakSet[SqliteSubscription]" = weakref.WeakSet()
_subscriptions_lock = threading.Lock()


class SqliteLog:
    def __init__(self, folder: Path) -> None:
        self._database = Database(folder / "log.db", _MIGRATIONS)

    def describe(self) -> str:
        return str(self._database.path)

    def append(self, records: Sequence[Outgoing]) -> list[Appended]:
        if not records:
            return []
        with self._database.write() as connection:
            generation, first, last_micros = connection.execute("SELECT * FROM head").fetchone()
            # Erasure is judged by this time, so it keeps the records' order even if the clock is set back.
            micros = max(time.time_ns() // 1000, last_micros + 1)
            connection.executemany(
                "INSERT INTO records VALUES (?, ?, ?, ?)",
                [(first + i, micros + i, json.dumps(dict(r.headers)), r.payload) for i, r in enumerate(records)],
            )
            head = (first + len(records), micros + len(records) - 1)
            connection.execute("UPDATE head SET next_offset = ?, last_micros = ?", head)
        for subscription in self._listeners():
            subscription.nudge()
        return [Appended(Position(generation, _PARTITION, first + i), _moment(micros + i)) for i in range(len(records))]

    def home(self, user_id: str) -> int:
        return _PARTITION

    def subscribe(self) -> "SqliteSubscription":
        subscription = SqliteSubscription(self._database)
        with _subscriptions_lock:
            _subscriptions.add(subscription)
        return subscription

    def committed(self) -> dict[int, int]:
        with self._database.read() as connection:
            query = "SELECT coalesce((SELECT min(offset) FROM records), next_offset) FROM head"
            return {_PARTITION: connection.execute(query).fetchall()[0][0]}

    def extents(self, since: Mapping[int, datetime | None]) -> dict[int, Extent]:
        query = """
            SELECT generation, coalesce((SELECT min(offset) FROM records), next_offset), next_offset, offset, micros
            FROM head LEFT JOIN (SELECT offset, micros FROM records WHERE micros > ? ORDER BY offset LIMIT 1)"""
        with self._database.read() as connection:
            after = microseconds(since.get(_PARTITION) or _EPOCH)
            ((generation, start, end, offset, micros),) = connection.execute(query, (after,)).fetchall()
        newer = None if offset is None else Appended(Position(generation, _PARTITION, offset), _moment(micros))
        return {_PARTITION: Extent("log.db", generation, _PARTITION, start, end, newer)}

    def backlog(self) -> Backlog:
        with self._database.read() as connection:
            query = "SELECT next_offset - offset, micros FROM records, head ORDER BY offset LIMIT 1"
            oldest = connection.execute(query).fetchall()
        return Backlog(oldest[0][0], _moment(oldest[0][1]), None) if oldest else Backlog(0, None, None)

    def retention(self) -> timedelta:
        return timedelta(0)

    def scrub(self) -> None:
        # Deleting zeroes a record, but not the copies that SQLite left behind when it moved it between pages.
        with self._database.read() as connection:
            connection.execute("VACUUM")
        self._database.checkpoint()

    def wake(self) -> None:
        """Make the current or next poll of this object's subscriptions return at once."""
        for subscription in self._listeners():
            if subscription.database is self._database:
                subscription.interrupt()

    @contextmanager
    def exclusive(self, timeout: float = 60) -> Iterator[None]:
        """Keep every worker of the folder out, from the end of its current batch. Appends go on meanwhile."""
        self.committed()  # Creates the folder, or says why it cannot.
        with ExitStack() as held:
            deadline = time.monotonic() + timeout
            for lock in (_FolderLock(self._database, "maintenance"), _FolderLock(self._database, "worker")):
                if not lock.take(max(0, deadline - time.monotonic())):
                    raise UnavailableError(
                        f"Another process kept {self._database.path.parent} busy for {timeout:g} s. "
                        "Stop it, or try again later."
                    )
                held.callback(lock.release)
            yield

    def close(self) -> None:
        self._database.close()

    def _listeners(self) -> list["SqliteSubscription"]:
        with _subscriptions_lock:
            return [each for each in _subscriptions if each.database.path == self._database.path]


class SqliteSubscription:
    """Holds the lock from a poll that finds records until none are left, so an idle process blocks nobody."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self._lock = _FolderLock(database, "worker")
        self._maintenance = _FolderLock(database, "maintenance")
        self._news = threading.Event()
        self._interrupted = False
        self._halted = False
        self._uncommitted: int | None = None  # The last offset handed out, until it is committed.

    def poll(self, limit: int) -> list[Delivery]:
        deadline = time.monotonic() + _POLL_SECONDS
        while True:
            self._news.clear()
            if self._interrupted:
                self._interrupted = False
                return []
            deliveries = self._take(limit)
            if deliveries or time.monotonic() >= deadline:
                return deliveries
            self._news.wait(_LOOK_SECONDS)

    def confirm(self) -> None:
        if not self._lock.held:
            raise OwnershipLostError("This worker no longer holds the folder's lock.")

    def commit(self, deliveries: Sequence[Delivery]) -> None:
        if not deliveries:
            return
        self.confirm()
        last = max(delivery.position.offset for delivery in deliveries)
        with self.database.write() as connection:
            connection.execute("DELETE FROM records WHERE offset <= ?", (last,))
            more = self._has_records()
        if self._uncommitted == last:
            self._uncommitted = None
        if not more:
            self._lock.release()

    def rewind(self) -> None:
        # Letting go gives another process its chance while this one backs off.
        self._uncommitted = None
        self._lock.release()

    def places(self) -> dict[int, int]:
        if self._halted or not self._lock.held:
            return {}
        with self.database.read() as connection:
            first = connection.execute("SELECT min(offset) FROM records").fetchall()[0][0]
        return {} if first is None else {_PARTITION: first}

    def seek(self, partition: int, offset: int) -> None:
        """Nothing that was committed is left to be read again."""
        self.rewind()

    def halt(self, partition: int) -> None:
        self._halted = True

    def close(self) -> None:
        self.rewind()
        with _subscriptions_lock:
            _subscriptions.discard(self)

    def nudge(self) -> None:
        self._news.set()

    def interrupt(self) -> None:
        self._interrupted = True
        self._news.set()

    def _take(self, limit: int) -> list[Delivery]:
        if self._halted or (self._uncommitted is None and not self._claim()):
            self.rewind()
            return []
        with self.database.read() as connection:
            rows = connection.execute(
                "SELECT generation, records.* FROM records, head WHERE offset > ? ORDER BY offset LIMIT ?",
                (-1 if self._uncommitted is None else self._uncommitted, limit),
            ).fetchall()
        if rows:
            self._uncommitted = rows[-1][1]
        elif self._uncommitted is None:
            self._lock.release()
        return [
            Delivery(Position(generation, _PARTITION, offset), _moment(micros), payload, json.loads(headers))
            for generation, offset, micros, headers, payload in rows
        ]

    def _claim(self) -> bool:
        """Whether there is work, no maintenance is waiting, and the lock is ours."""
        if not self._has_records() or not self._maintenance.take():
            return False
        self._maintenance.release()
        return self._lock.take()

    def _has_records(self) -> bool:
        with self.database.read() as connection:
            return bool(connection.execute("SELECT 1 FROM records LIMIT 1").fetchall())


class _FolderLock:
    """The system frees it when its holder dies."""

    def __init__(self, database: Database, name: str) -> None:
        self._file = FileLock(database.path.with_name(f"{name}.lock"), mode=0o600, thread_local=False)

    @property
    def held(self) -> bool:
        return self._file.is_locked

    def take(self, timeout: float = 0) -> bool:
        try:
            if not self.held:
                self._file.acquire(timeout, poll_interval=_LOOK_SECONDS)
        except Timeout:
            return False
        except OSError as error:
            raise (UnavailableError if error.errno == errno.ENOSPC else SetupError)(
                f"Cannot lock {self._file.lock_file}: {error.strerror}. Check the folder's permissions and free space."
            ) from error
        return True

    def release(self) -> None:
        self._file.release()


def _moment(micros: int) -> datetime:
    return _EPOCH + timedelta(microseconds=micros)
