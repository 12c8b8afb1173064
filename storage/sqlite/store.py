"""The store as one SQLite file, searched from indexes in memory."""

import copy
import hashlib
import sqlite3
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from nightfold.schemas.base import Scope
from nightfold.schemas.memories import Kind
from nightfold.schemas.settings.search import SearchSettings
from nightfold.schemas.stored import StoredMemory
from nightfold.storage.features import Features
from nightfold.storage.paging import batched, microseconds
from nightfold.storage.sqlite import cells
from nightfold.storage.sqlite.conditions import Conditions
from nightfold.storage.sqlite.database import Database
from nightfold.storage.sqlite.index import IndexCache, ScopeIndex
from nightfold.storage.sqlite.ledger import SqliteLedger
from nightfold.storage.sqlite.migrations import MIGRATIONS
from nightfold.storage.sqlite.vectors import Floats
from nightfold.storage.store import Candidates, Record, Revision, Selection, Space

_BODY = "(SELECT content FROM cells WHERE cells.id = m.body)"
_FEATURES = "(SELECT content FROM cells WHERE cells.id = m.features)"

_Place = tuple[int, bytes]
"""An edition and a scope's hash."""


class SqliteStore:
    def __init__(self, folder: Path, settings: SearchSettings) -> None:
        self._database = Database(folder / "store.db", MIGRATIONS, lazy=True)
        self._indexes = IndexCache(settings.cache_memories)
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
        place = self._place(scope)
        for ids in batched(self._fingerprints(place, after_version)):
            for body, content in self._rows(f"{_BODY}, {_FEATURES}", _within(place).any_of("id", ids)):
                features = Features.load(content)
                yield Record(_memory(body), features.terms, features.vectors if vectors else None)

    def put(self, scope: Scope, records: Sequence[Record], version: int) -> None:
        place = self._place(scope)
        with self._database.write() as connection:
            for record in records:
                _write(connection, place, record, version)

    def delete(self, scope: Scope, ids: Collection[str]) -> None:
        self._delete(_within(self._place(scope)).any_of("id", ids))

    def drop(self, scope: Scope) -> None:
        self._delete(_within(self._place(scope)))
        self._indexes.evict(self._place(scope))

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
        place = self._place(scope)
        # What a transaction sees may yet be rolled back, so it stays out of the cache.
        cached = not self._database.writing
        index = self._indexes.get(place) if cached else ScopeIndex()
        with index.lock:
            known = index.revision
            if known is None or known.epoch != revision.epoch or known.version < revision.version:
                self._refresh(place, index, revision)
                if cached:
                    self._indexes.weigh(place, index)
            return index.candidates(terms, vector, space, limit, among, facts_only)

    def edition(self, number: int) -> Self:
        other = copy.copy(self)
        other._edition = number
        return other

    def discard(self) -> None:
        self._delete(Conditions().add("edition = ?", self._edition))
        self._indexes.clear()

    def scrub(self) -> None:
        """Cells are blanked as they are given up, so only the WAL still holds old text. Not inside `atomic`."""
        self._database.checkpoint()

    def close(self) -> None:
        self._indexes.clear()
        self._database.close()

    def _place(self, scope: Scope) -> _Place:
        return self._edition, bytes.fromhex(scope.key)

    def _refresh(self, place: _Place, index: ScopeIndex, revision: Revision) -> None:
        """Loads only rows whose terms or vectors changed, so a recall count or a deletion rebuilds nothing."""
        known, index.revision = index.revision, None
        if known and known.epoch == revision.epoch:
            current = self._fingerprints(place, known.version)
        else:
            current = self._fingerprints(place)
            for memory_id in index.fingerprints.keys() - current.keys():
                index.remove(memory_id)
        changed = [memory_id for memory_id, mark in current.items() if index.fingerprints.get(memory_id) != mark]
        for memory_id in changed:
            index.remove(memory_id)
        if index.mostly_dead:
            index.clear()
            changed = list(self._fingerprints(place))
        for ids in batched(changed):
            where = _within(place).any_of("id", ids)
            for memory_id, kind, mark, content in self._rows(f"id, kind, fingerprint, {_FEATURES}", where):
                index.add(memory_id, kind == Kind.FACT, mark, Features.load(content))
        index.revision = revision

    def _fingerprints(self, place: _Place, after_version: int | None = None) -> dict[str, bytes]:
        where = _within(place).add("version > ?", after_version)
        return dict(self._rows("id, fingerprint", where, "memories_by_version"))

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

    def _rows(self, columns: str, where: Conditions, index: str = "memories_by_id") -> list[Any]:
        query = f"SELECT {columns} FROM memories AS m INDEXED BY {index} WHERE {where}"
        with self._database.read() as connection:
            return connection.execute(query, where.values).fetchall()

    def _delete(self, where: Conditions) -> None:
        with self._database.write() as connection:
            connection.execute(f"DELETE FROM memories AS m INDEXED BY memories_by_id WHERE {where}", where.values)


def _within(place: _Place, table: str = "m") -> Conditions:
    return Conditions().add(f"{table}.edition = ? AND {table}.scope = ?", *place)


def _memory(body: bytes) -> StoredMemory:
    return StoredMemory.model_validate_json(cells.unpadded(body))


def _write(connection: sqlite3.Connection, place: _Place, record: Record, version: int) -> None:
    memory, stated_at = record.memory, microseconds(record.memory.stated_at)
    number, body, features, fingerprint = connection.execute(
        "SELECT number, body, features, fingerprint FROM memories WHERE edition = ? AND scope = ? AND id = ?",
        (*place, memory.id),
    ).fetchone() or (None, None, None, None)
    body = cells.write(connection, memory.dump().encode(), body)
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
