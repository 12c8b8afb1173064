"""The store as one SQLite file, searched from indexes in memory."""

import copy
import hashlib
import logging
import sqlite3
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, Self

from nightfold.schemas.base import Scope
from nightfold.schemas.errors import SetupError, UnavailableError
from nightfold.schemas.stored import StoredMemory
from nightfold.storage.arrays import Floats
from nightfold.storage.bodies import BodyFormat
from nightfold.storage.features import Features
from nightfold.storage.paging import batched, microseconds
from nightfold.storage.snapshot import Snapshot
from nightfold.storage.snapshots import SnapshotCache
from nightfold.storage.sqlite import cells
from nightfold.storage.sqlite.conditions import Conditions
from nightfold.storage.sqlite.database import Database
from nightfold.storage.sqlite.ledger import SqliteLedger
from nightfold.storage.sqlite.migrations import MIGRATIONS
from nightfold.storage.store import Candidates, EncodedRow, Record, Revision, Selection, Space

logger = logging.getLogger(__name__)

_BODY = "(SELECT content FROM cells WHERE cells.id = m.body)"
_FEATURES = "(SELECT content FROM cells WHERE cells.id = m.features)"

_Place = tuple[int, bytes]
"""An edition and a scope's hash."""


class SqliteStore:
    vectors_in_memory = True

    def __init__(self, folder: Path, snapshots: SnapshotCache[Any], bodies: BodyFormat) -> None:
        self._database = Database(folder / "store.db", MIGRATIONS, lazy=True)
        self._snapshots, self._format = snapshots, bodies
        self._edition = 1
        self.ledger = SqliteLedger(self._database)

    def describe(self) -> str:
        return f"SQLite at {self._database.path}"

    @contextmanager
    def atomic(self, confirm: Callable[[], None] | None = None) -> Iterator[None]:
        with self._database.write():
            yield

    def mend(self, scope: Scope, version: int) -> None:
        """SQLite tears no write."""

    def get(self, scope: Scope, ids: Collection[str]) -> dict[str, StoredMemory]:
        return self._bodies(_within(self._place(scope)).any_of("id", ids))

    def find(self, scope: Scope, selection: Selection) -> Iterator[StoredMemory]:
        """Lists the ids first, so that whatever the caller writes meanwhile, no row comes twice."""
        place = self._place(scope)
        for ids in batched(self._selected(place, selection)):
            where = _within(place).any_of("id", ids).any_of("status", selection.statuses)
            found = self._bodies(where)
            yield from (found[memory_id] for memory_id in ids if memory_id in found)

    def scan(self, scope: Scope, *, after_version: int = 0, vectors: bool = False) -> Iterator[Record]:
        for _, _, body, content in chain.from_iterable(self._pages(scope, after_version)):
            features = Features.load(content)
            yield Record(_memory(body), features.terms, features.vectors if vectors else None)

    def encoded_rows(self, scope: Scope, after_version: int) -> Iterator[EncodedRow]:
        for page in self._pages(scope, after_version):
            rows, renewed = [], []
            for memory_id, kind, cell, features in page:
                body = self._format.current(stored := cells.unpadded(cell))
                rows.append(EncodedRow(memory_id, kind, body, features))
                if body is not stored:
                    renewed.append((memory_id, cell, body))
            if renewed:
                self._store_traits(self._place(scope), renewed)
            yield from rows

    def put(self, scope: Scope, records: Sequence[Record], version: int) -> None:
        place = self._place(scope)
        with self._database.write() as connection:
            for record in records:
                _write(connection, place, record, self._format.dump(record.memory), version)

    def delete(self, scope: Scope, ids: Collection[str]) -> None:
        self._delete(_within(self._place(scope)).any_of("id", ids))

    def drop(self, scope: Scope) -> None:
        self._delete(_within(self._place(scope)))
        self._snapshots.evict(scope)

    def candidates(
        self,
        scope: Scope,
        revision: Revision,
        *,
        terms: Sequence[str] = (),
        vector: Floats | None = None,
        space: Space = Space.TEXT,
        limit: int,
        among: Collection[str] | None = None,
        facts_only: bool = False,
    ) -> Candidates:
        if limit < 1:
            return Candidates({}, {})
        # What a transaction sees may yet be rolled back, so it stays out of the cache.
        snapshots = SnapshotCache(Snapshot, 1) if self._database.writing else self._snapshots
        snapshot = snapshots.current(self, scope, lambda: revision)
        with snapshot.lock:
            allowed = snapshot.mask_of(among, facts_only=facts_only)
            keyword = snapshot.best_by_keyword(terms, limit, allowed)
            nearest = snapshot.best_by_vector(vector, space, limit, allowed)
        return Candidates(snapshot.by_id(keyword), snapshot.by_id(nearest))

    def edition(self, number: int) -> Self:
        other = copy.copy(self)
        other._edition = number
        return other

    def discard(self) -> None:
        self._delete(Conditions().add("edition = ?", self._edition))
        self._snapshots.clear()

    def scrub(self) -> None:
        """Cells are blanked as they are given up, so only the WAL still holds old text. Not inside `atomic`."""
        self._database.checkpoint()

    def close(self) -> None:
        self._snapshots.clear()
        self._database.close()

    def _place(self, scope: Scope) -> _Place:
        return self._edition, bytes.fromhex(scope.key)

    def _pages(self, scope: Scope, after_version: int) -> Iterator[list[tuple[str, str, bytes, bytes]]]:
        """Each row's id, kind, body and features, in the order of the file."""
        place = self._place(scope)
        listed = self._rows(
            "number", _within(place).add("version > ?", after_version), "INDEXED BY memories_by_version"
        )
        for numbers in batched(sorted(number for (number,) in listed)):
            yield self._rows(f"id, kind, {_BODY}, {_FEATURES}", _within(place).any_of("number", numbers), "NOT INDEXED")

    def _store_traits(self, place: _Place, renewed: list[tuple[str, bytes, bytes]]) -> None:
        """Spare the next process the work of deriving them. Each is an id, the cell as it was read, and the new body.

        The memory stays the same, and so does its version. A row that was written or deleted meanwhile is left alone.
        """
        unchanged = f"SELECT number, body FROM memories AS m WHERE edition = ? AND scope = ? AND id = ? AND {_BODY} = ?"
        try:
            with self._database.write(wait=False) as connection:
                for memory_id, read, body in renewed:
                    for number, cell in connection.execute(unchanged, (*place, memory_id, read)).fetchall():
                        moved = cells.write(connection, body, cell), number
                        connection.execute("UPDATE memories SET body = ? WHERE number = ?", moved)
        except (UnavailableError, SetupError) as error:
            # A search neither waits for a writer nor fails on a folder that is full or read-only.
            logger.debug("Derived traits were not stored", extra={"reason": str(error)})

    def _selected(self, place: _Place, selection: Selection) -> list[str]:
        if selection.tags is not None:
            source, lead = "tags AS t CROSS JOIN memories AS m USING (number)", "t"
        else:
            index = "memories_by_time" if selection.kinds is None else "memories_by_kind"
            source, lead = f"memories AS m INDEXED BY {index}", "m"
        where = _within(place, lead).any_of("tag", selection.tags)
        where.any_of("kind", selection.kinds).any_of("status", selection.statuses)
        for bound, sign in ((selection.after, ">"), (selection.before, "<")):
            if bound:
                where.add(f"({lead}.stated_at, {lead}.id) {sign} (?, ?)", microseconds(bound[0]), bound[1])
        direction = "DESC" if selection.newest_first else "ASC"
        query = (
            f"SELECT DISTINCT {lead}.stated_at, {lead}.id FROM {source} WHERE {where} "
            f"ORDER BY 1 {direction}, 2 {direction} LIMIT ?"
        )
        limit = -1 if selection.limit is None else selection.limit
        with self._database.read() as connection:
            return [memory_id for _, memory_id in connection.execute(query, [*where.values, limit])]

    def _bodies(self, where: Conditions) -> dict[str, StoredMemory]:
        return {memory_id: _memory(body) for memory_id, body in self._rows(f"id, {_BODY}", where)}

    def _rows(self, columns: str, where: Conditions, index: str = "INDEXED BY memories_by_id") -> list[Any]:
        query = f"SELECT {columns} FROM memories AS m {index} WHERE {where}"
        with self._database.read() as connection:
            return connection.execute(query, where.values).fetchall()

    def _delete(self, where: Conditions) -> None:
        with self._database.write() as connection:
            connection.execute(f"DELETE FROM memories AS m INDEXED BY memories_by_id WHERE {where}", where.values)


def _within(place: _Place, table: str = "m") -> Conditions:
    return Conditions().add(f"{table}.edition = ? AND {table}.scope = ?", *place)


def _memory(body: bytes) -> StoredMemory:
    return StoredMemory.model_validate_json(cells.unpadded(body))


def _write(connection: sqlite3.Connection, place: _Place, record: Record, dumped: bytes, version: int) -> None:
    memory, stated_at = record.memory, microseconds(record.memory.stated_at)
    number, body, features, fingerprint = connection.execute(
        "SELECT number, body, features, fingerprint FROM memories WHERE edition = ? AND scope = ? AND id = ?",
        (*place, memory.id),
    ).fetchone() or (None, None, None, None)
    body = cells.write(connection, dumped, body)
    if number is None or record.vectors is not None:
        content = Features(record.terms, record.vectors or {}).dump()
        features = cells.write(connection, content, features)
        fingerprint = hashlib.blake2b(content, digest_size=8).digest()
    values = (memory.kind, memory.status, stated_at, version, body, features, fingerprint)
    if number is None:
        insert = "INSERT INTO memories VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        number = connection.execute(insert, (*place, memory.id, *values)).lastrowid
    else:
        connection.execute(
            "UPDATE memories SET (kind, status, stated_at, version, body, features, fingerprint) "
            "= (?, ?, ?, ?, ?, ?, ?) WHERE number = ?",
            (*values, number),
        )
    tags = {(*place, tag, stated_at, memory.id, number) for tag in memory.tags()}
    # Tags are hashes, so each one written dirties a page of its own. Most updates change none.
    if tags != set(connection.execute("SELECT * FROM tags WHERE number = ?", (number,))):
        connection.execute("DELETE FROM tags WHERE number = ?", (number,))
        connection.executemany("INSERT INTO tags VALUES (?, ?, ?, ?, ?, ?)", tags)
