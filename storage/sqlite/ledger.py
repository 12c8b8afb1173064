"""The ledger in store.db."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext

from nightfold.storage.paging import batched
from nightfold.storage.sqlite import cells
from nightfold.storage.sqlite.conditions import Conditions
from nightfold.storage.sqlite.database import Database
from nightfold.storage.store import Document


class SqliteLedger:
    def __init__(self, database: Database) -> None:
        self._database = database

    def mending(self) -> AbstractContextManager[None]:
        return nullcontext()

    def get(self, table: str, keys: Collection[str]) -> dict[str, Document]:
        where = _on(table).any_of("key", keys)
        query = f"SELECT key, content, owner, rank FROM documents CROSS JOIN cells ON cells.id = body WHERE {where}"
        with self._database.read() as connection:
            rows = connection.execute(query, where.values).fetchall()
        return {key: Document(key, cells.unpadded(body).decode(), owner, rank) for key, body, owner, rank in rows}

    def put(self, table: str, documents: Sequence[Document]) -> None:
        with self._database.write() as connection:
            for key, body, owner, rank in documents:
                old = connection.execute("SELECT body FROM documents WHERE shelf = ? AND key = ?", (table, key))
                cell = cells.write(connection, body.encode(), *old.fetchone() or ())
                connection.execute(
                    "INSERT INTO documents VALUES (?, ?, ?, ?, ?) ON CONFLICT (shelf, key) "
                    "DO UPDATE SET owner = excluded.owner, rank = excluded.rank, body = excluded.body",
                    (table, key, owner, rank, cell),
                )

    def delete(self, table: str, keys: Collection[str]) -> None:
        where = _on(table).any_of("key", keys)
        with self._database.write() as connection:
            connection.execute(f"DELETE FROM documents WHERE {where}", where.values)

    def find(
        self,
        table: str,
        *,
        owner: str | None = None,
        min_rank: int | None = None,
        max_rank: int | None = None,
        descending: bool = False,
        limit: int | None = None,
    ) -> Iterator[Document]:
        """Lists the keys first, so that a document whose rank changes meanwhile is neither missed nor seen twice."""
        where = _on(table).add("owner = ?", owner).add("rank >= ?", min_rank).add("rank <= ?", max_rank)
        index = "documents_by_rank" if owner is None else "documents_by_owner"
        direction = "DESC" if descending else "ASC"
        query = f"SELECT key FROM documents INDEXED BY {index} WHERE {where} ORDER BY rank {direction}, key {direction}"
        with self._database.read() as connection:
            rows = connection.execute(f"{query} LIMIT ?", [*where.values, -1 if limit is None else limit]).fetchall()
        for keys in batched(key for (key,) in rows):
            found = self.get(table, keys)
            yield from (found[key] for key in keys if key in found)

    def count(self, table: str, *, owner: str | None = None) -> int:
        where = _on(table).add("owner = ?", owner)
        with self._database.read() as connection:
            return int(connection.execute(f"SELECT count(*) FROM documents WHERE {where}", where.values).fetchone()[0])

    def table_names(self) -> list[str]:
        with self._database.read() as connection:
            return [table for (table,) in connection.execute("SELECT DISTINCT shelf FROM documents ORDER BY shelf")]


def _on(table: str) -> Conditions:
    return Conditions().add("shelf = ?", table)
