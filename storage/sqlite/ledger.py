"""The ledger in store.db."""

from collections.abc import Collection, Iterator, Sequence

from nightfold.storage.paging import paged
from nightfold.storage.sqlite import cells
from nightfold.storage.sqlite.conditions import Conditions
from nightfold.storage.sqlite.database import Database
from nightfold.storage.store import Document


class SqliteLedger:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, shelf: str, keys: Collection[str]) -> dict[str, Document]:
        return {document.key: document for document in self._select(_on(shelf).any_of("key", keys))}

    def put(self, shelf: str, documents: Sequence[Document]) -> None:
        with self._database.write() as connection:
            for key, body, owner, rank in documents:
                old = connection.execute("SELECT body FROM documents WHERE shelf = ? AND key = ?", (shelf, key))
                cell = cells.write(connection, body.encode(), *old.fetchone() or ())
                connection.execute(
                    "INSERT INTO documents VALUES (?, ?, ?, ?, ?) ON CONFLICT (shelf, key) "
                    "DO UPDATE SET owner = excluded.owner, rank = excluded.rank, body = excluded.body",
                    (shelf, key, owner, rank, cell),
                )

    def delete(self, shelf: str, keys: Collection[str]) -> None:
        where = _on(shelf).any_of("key", keys)
        with self._database.write() as connection:
            connection.execute(f"DELETE FROM documents WHERE {where}", where.values)

    def find(
        self,
        shelf: str,
        *,
        owner: str | None = None,
        min_rank: int | None = None,
        max_rank: int | None = None,
        descending: bool = False,
        limit: int | None = None,
    ) -> Iterator[Document]:
        direction, beyond = ("DESC", "<") if descending else ("ASC", ">")
        index = "INDEXED BY documents_by_rank" if owner is None else "INDEXED BY documents_by_owner"

        def page(last: Document | None, size: int) -> list[Document]:
            where = _on(shelf).add("owner = ?", owner)
            if last:
                where.add(f"(rank, key) {beyond} (?, ?)", last.rank, last.key)
            where.add("rank >= ?", min_rank).add("rank <= ?", max_rank)
            return self._select(where, index, f"ORDER BY rank {direction}, key {direction} LIMIT {size:d}")

        return paged(page, limit)

    def count(self, shelf: str, *, owner: str | None = None) -> int:
        where = _on(shelf).add("owner = ?", owner)
        with self._database.read() as connection:
            return int(connection.execute(f"SELECT count(*) FROM documents WHERE {where}", where.values).fetchone()[0])

    def shelves(self) -> list[str]:
        with self._database.read() as connection:
            return [shelf for (shelf,) in connection.execute("SELECT DISTINCT shelf FROM documents ORDER BY shelf")]

    def _select(self, where: Conditions, index: str = "", order: str = "") -> list[Document]:
        query = f"SELECT key, content, owner, rank FROM documents {index} CROSS JOIN cells ON cells.id = body"
        with self._database.read() as connection:
            rows = connection.execute(f"{query} WHERE {where} {order}", where.values).fetchall()
        return [Document(key, cells.unpadded(body).decode(), owner, rank) for key, body, owner, rank in rows]


def _on(shelf: str) -> Conditions:
    return Conditions().add("shelf = ?", shelf)
