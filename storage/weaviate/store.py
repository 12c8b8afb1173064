"""The store on Weaviate."""

import copy
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from typing import Self

import numpy as np
from numpy.typing import NDArray

from nightfold.schemas.base import Scope
from nightfold.schemas.settings.weaviate import WeaviateSettings
from nightfold.schemas.stored import StoredMemory
from nightfold.storage.bodies import BodyFormat
from nightfold.storage.features import SPACES, Features
from nightfold.storage.paging import batched
from nightfold.storage.store import Candidates, EncodedRow, Record, Revision, Selection, Space
from nightfold.storage.weaviate import rows
from nightfold.storage.weaviate.candidates import find_candidates
from nightfold.storage.weaviate.connection import Connection
from nightfold.storage.weaviate.filters import Match
from nightfold.storage.weaviate.ids import part_id
from nightfold.storage.weaviate.ledger import WeaviateLedger
from nightfold.storage.weaviate.schema import Layout, Schema
from nightfold.storage.weaviate.table import Found, Outgoing, Table, fields
from nightfold.storage.weaviate.tenants import ActiveTenants


class WeaviateStore:
    vectors_in_memory = False

    def __init__(self, settings: WeaviateSettings, bodies: BodyFormat) -> None:
        self._connection, self._format = Connection(settings), bodies
        self._editions: dict[int, tuple[Schema, ActiveTenants]] = {}
        self._schema, self._tenants = self._open_edition(1)
        self.ledger = WeaviateLedger(self._connection)

    def describe(self) -> str:
        return f"Weaviate at {self._connection.url}, prefix {self._connection.settings.weaviate_prefix}"

    @contextmanager
    def atomic(self, confirm: Callable[[], None] | None = None) -> Iterator[None]:
        """Weaviate has no transactions. All that it gains is one wait for the vectors of many writes."""
        with self._connection.thread.having("confirm", confirm), self._connection.indexing.put_off():
            yield

    def mend(self, scope: Scope, version: int) -> None:
        table = self._table(scope, write=True)
        for page in batched(table.walk(["memory", "version"])):
            unconfirmed = {found.metadata.id for found in page if fields(found)["version"].int_value > version}
            parts = Match([rows.parts_of(map(rows.memory_id, page))]).filter()
            table.renew(unconfirmed | table.unindexed([found.metadata.id for found in page], parts))

    def get(self, scope: Scope, ids: Collection[str]) -> dict[str, StoredMemory]:
        found = self._table(scope).fetch({part_id(memory_id, 0) for memory_id in ids}, ["body"])
        return {memory.id: memory for memory in map(rows.to_memory, found)}

    def find(self, scope: Scope, selection: Selection) -> Iterator[StoredMemory]:
        match, descending = rows.matching(selection), selection.newest_first
        found = self._table(scope).select(match, ["body"], descending=descending, limit=selection.limit)
        return map(rows.to_memory, found)

    def scan(self, scope: Scope, *, after_version: int = 0, vectors: bool = False) -> Iterator[Record]:
        properties, spaces = ["memory", "part", "body", "terms"], SPACES if vectors else ()
        found = self._table(scope).select(rows.all_parts(after_version), properties, spaces)
        for _, group in groupby(found, rows.memory_id):
            if parts := rows.in_order(group):
                features = rows.to_features(parts)
                yield Record(rows.to_memory(parts[0]), features.terms, features.vectors if vectors else None)

    def encoded_rows(self, scope: Scope, after_version: int) -> Iterator[EncodedRow]:
        for found in self._table(scope).select(rows.first_parts(after_version), ["memory", "facets", "body", "terms"]):
            yield rows.to_encoded(found, self._format)

    def put(self, scope: Scope, records: Sequence[Record], version: int) -> None:
        table = self._table(scope, write=True)
        for batch in batched(_last_of_each(records)):
            self._connection.indexing.add(partial(table.await_indexing, _put(table, batch, self._format, version)))

    def delete(self, scope: Scope, ids: Collection[str]) -> None:
        self._table(scope, write=True).delete("facets", rows.parts_of(ids))

    def drop(self, scope: Scope) -> None:
        self._schema.drop(scope.key)

    def candidates(
        self,
        scope: Scope,
        revision: Revision,
        *,
        terms: Sequence[str] = (),
        vector: NDArray[np.float32] | None = None,
        space: Space = Space.TEXT,
        limit: int,
        among: Collection[str] | None = None,
        facts_only: bool = False,
    ) -> Candidates:
        if limit < 1:
            return Candidates({}, {})
        return find_candidates(self._table(scope), terms, vector, space, limit, among, facts_only)

    def edition(self, number: int) -> Self:
        other = copy.copy(self)
        other._schema, other._tenants = self._open_edition(number)
        return other

    def discard(self) -> None:
        self._tenants.stop()
        self._schema.remove()

    def scrub(self) -> None:
        """Weaviate cannot be told to compact. Only `drop` removes files at once."""

    def close(self) -> None:
        for _, tenants in list(self._editions.values()):
            tenants.stop()
        self._connection.close()

    def _open_edition(self, number: int) -> tuple[Schema, ActiveTenants]:
        if number not in self._editions:
            schema = Schema(self._connection, f"Memories{number}", Layout.ROWS)
            self._editions.setdefault(number, (schema, ActiveTenants(schema)))
        return self._editions[number]

    def _table(self, scope: Scope, *, write: bool = False) -> Table:
        self._tenants.touch(tenant := scope.key, write=write)
        return Table(self._schema, tenant)


def _last_of_each(records: Sequence[Record]) -> list[Record]:
    """As if they were put one after the other."""
    last: dict[str, Record] = {}
    for record in records:
        earlier = last.get(record.memory.id)
        keeps = earlier is not None and record.vectors is None
        last[record.memory.id] = Record(record.memory, earlier.terms, earlier.vectors) if earlier and keeps else record
    return list(last.values())


def _put(table: Table, records: Sequence[Record], bodies: BodyFormat, version: int) -> list[Outgoing]:
    """A first part is written last: a row that can be read has all of its chunks, and none of an earlier text."""
    keeping = any(record.vectors is None for record in records)
    match = Match([rows.parts_of(record.memory.id for record in records)])
    stored: dict[str, list[Found]] = defaultdict(list)
    for found in table.select(match, ["memory", "part", "terms"], SPACES if keeping else ()):
        stored[rows.memory_id(found)].append(found)
    firsts, further = [], []
    for record in records:
        kept = rows.in_order(stored[record.memory.id]) if record.vectors is None else []
        features = rows.to_features(kept) if kept else Features(record.terms, record.vectors or {})
        first, *rest = rows.to_objects(table, record.memory, bodies, features, version)
        firsts.append(first)
        further += rest
    stale = {found.metadata.id for parts in stored.values() for found in parts} - {o.uuid for o in firsts + further}
    table.delete("_id", stale)
    table.write(further)
    table.write(firsts)
    return further + firsts
