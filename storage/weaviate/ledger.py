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
        self._table = Table(Schema(connection, "Ledger", Layout.LEDGER))
        self._indexing, self._thread = connection.indexing, connection.thread

    def get(self, shelf: str, keys: Collection[str]) -> dict[str, Document]:
        found = self._table.fetch({document_id(shelf, key) for key in keys}, _PROPERTIES)
        documents = {document.key: document for document in map(_document, found)}
        self._mend(shelf, documents.values())
        return documents

    def put(self, shelf: str, documents: Sequence[Document]) -> None:
        self._indexing.finish()  # Outcomes and watermarks tell callers that the rows before them can be found.
        latest = {document.key: document for document in documents}
        self._table.write(self._outgoing(shelf, document) for document in latest.values())
        self._mend(shelf, latest.values())

    def delete(self, shelf: str, keys: Collection[str]) -> None:
        self._table.delete("_id", [document_id(shelf, key) for key in keys])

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
        above = None if min_rank is None else below_rank(min_rank)
        below = None if max_rank is None else below_rank(max_rank + 1)
        match = Match(_groups(shelf, owner), above, below)
        return map(_document, self._table.select(match, _PROPERTIES, descending=descending, limit=limit))

    def count(self, shelf: str, *, owner: str | None = None) -> int:
        return self._table.count(Match(_groups(shelf, owner)))

    def shelves(self) -> list[str]:
        return sorted({fields(found)["shelf"].text_value for found in self._table.walk(["shelf"])})

    def mending(self) -> AbstractContextManager[None]:
        return self._thread.having("mending", value=True)

    def _mend(self, shelf: str, documents: Collection[Document]) -> None:
        for page in batched(documents if self._thread.mending else ()):
            match = Match([{facet("shelf", shelf)}, {facet("owner", document.owner) for document in page}])
            order = any_of("order", [order_key(document.rank, document.key) for document in page])
            keys = [document_id(shelf, document.key) for document in page]
            self._table.renew(self._table.unindexed(keys, match.filter(), order))

    def _outgoing(self, shelf: str, document: Document) -> Outgoing:
        values = document._asdict() | {"shelf": shelf, "order": order_key(document.rank, document.key)}
        facets = [facet("shelf", shelf), facet("owner", document.owner)]
        return self._table.outgoing(document_id(shelf, document.key), facets, values, {})


def _groups(shelf: str, owner: str | None) -> list[set[str]]:
    return [{facet("shelf", shelf)}] + ([] if owner is None else [{facet("owner", owner)}])


def _document(found: Found) -> Document:
    values = fields(found)
    return Document(
        values["key"].text_value, values["body"].text_value, values["owner"].text_value, values["rank"].int_value
    )
