"""The ledger as one collection, outside every tenant."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager

from nightfold.storage.paging import batched
from nightfold.storage.store import Document
from nightfold.storage.weaviate.connection import Connection
from nightfold.storage.weaviate.filters import Match, any_of, below_rank, facet, order_key
from nightfold.storage.weaviate.ids import document_id
from nightfold.storage.weaviate.schema import Layout, Schema
from nightfold.storage.weaviate.table import Found, Outgoing, Table, fields

_PROPERTIES = ("key", "body", "owner", "rank")


class WeaviateLedger:
    def __init__(self, connection: Connection) -> None:
        self._collection = Table(Schema(connection, "Ledger", Layout.LEDGER))
        self._indexing, self._thread = connection.indexing, connection.thread

    def get(self, table: str, keys: Collection[str]) -> dict[str, Document]:
        found = self._collection.fetch({document_id(table, key) for key in keys}, _PROPERTIES)
        documents = {document.key: document for document in map(_document, found)}
        self._mend(table, documents.values())
        return documents

    def put(self, table: str, documents: Sequence[Document]) -> None:
        self._indexing.finish()  # Outcomes and watermarks tell callers that the rows before them can be found.
        latest = {document.key: document for document in documents}
        self._collection.write(self._outgoing(table, document) for document in latest.values())
        self._mend(table, latest.values())

    def delete(self, table: str, keys: Collection[str]) -> None:
        self._collection.delete("_id", [document_id(table, key) for key in keys])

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
        above = None if min_rank is None else below_rank(min_rank)
        below = None if max_rank is None else below_rank(max_rank + 1)
        match = Match(_groups(table, owner), above, below)
        return map(_document, self._collection.select(match, _PROPERTIES, descending=descending, limit=limit))

    def count(self, table: str, *, owner: str | None = None) -> int:
        return self._collection.count(Match(_groups(table, owner)))

    def table_names(self) -> list[str]:
        return sorted({fields(found)["shelf"].text_value for found in self._collection.walk(["shelf"])})

    def mending(self) -> AbstractContextManager[None]:
        return self._thread.having("mending", value=True)

    def _mend(self, table: str, documents: Collection[Document]) -> None:
        for page in batched(documents if self._thread.mending else ()):
            match = Match([{facet("shelf", table)}, {facet("owner", document.owner) for document in page}])
            order = any_of("order", [order_key(document.rank, document.key) for document in page])
            keys = [document_id(table, document.key) for document in page]
            self._collection.renew(self._collection.unindexed(keys, match.filter(), order))

    def _outgoing(self, table: str, document: Document) -> Outgoing:
        values = document._asdict() | {"shelf": table, "order": order_key(document.rank, document.key)}
        facets = [facet("shelf", table), facet("owner", document.owner)]
        return self._collection.outgoing(document_id(table, document.key), facets, values, {})


def _groups(table: str, owner: str | None) -> list[set[str]]:
    return [{facet("shelf", table)}] + ([] if owner is None else [{facet("owner", owner)}])


def _document(found: Found) -> Document:
    values = fields(found)
    return Document(
        values["key"].text_value, values["body"].text_value, values["owner"].text_value, values["rank"].int_value
    )
