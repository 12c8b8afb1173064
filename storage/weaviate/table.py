"""One tenant's objects, or the ledger's: reads and writes of any size, within Weaviate's limits on each call."""

import secrets
import struct
import threading
import time
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from weaviate.proto.v1 import aggregate_pb2, batch_delete_pb2, batch_pb2, search_get_pb2

from nightfold.schemas.errors import UnavailableError
from nightfold.storage.paging import batched
from nightfold.storage.weaviate.errors import (
    NoCollectionError,
    NoTenantError,
    StuckTenantError,
    TooLargeError,
    refused_writes,
)
from nightfold.storage.weaviate.filters import Filter, Match, all_of, any_of
from nightfold.storage.weaviate.schema import NONCE, Schema

# The most objects that one query asks for. Weaviate's own limit, QUERY_MAXIMUM_RESULTS, is 10,000 unless changed.
MOST = 2000
_BATCH_BYTES = 2**22
_INDEXING_PAUSE = 0.05
_UNSTICKING = threading.Lock()

Found = Any
"""A SearchResult message."""
Outgoing = Any
"""A BatchObject message."""


def fields(found: Found) -> Any:
    return found.properties.non_ref_props.fields


class Table:
    """Reads as empty while its collection or tenant does not exist."""

    def __init__(self, schema: Schema, tenant: str = "") -> None:
        self._schema, self._connection = schema, schema.connection
        self._address: dict[str, Any] = {"collection": schema.name, "tenant": tenant or None}

    def search(self, properties: Sequence[str], metadata: Mapping[str, Any], **query: Any) -> Sequence[Found]:
        request = search_get_pb2.SearchRequest(
            **self._address,
            **query,
            properties={"non_ref_properties": properties},
            metadata=metadata,
            uses_127_api=True,
        )
        return reply.results if (reply := self._call("Search", request)) else ()

    def fetch(self, ids: Iterable[str], properties: Sequence[str], vectors: Sequence[str] = ()) -> Iterator[Found]:
        """By object id, in the order given."""
        for page in batched(ids):
            try:
                results = self._objects(properties, vectors, filters=any_of("_id", page), limit=len(page))
            except TooLargeError:
                if len(page) == 1:
                    raise
                for half in batched(page, len(page) // 2):
                    yield from self.fetch(half, properties, vectors)
            else:
                found = {result.metadata.id: result for result in results}
                yield from (found[key] for key in page if key in found)

    def select(
        self,
        match: Match,
        properties: Sequence[str],
        vectors: Sequence[str] = (),
        *,
        descending: bool = False,
        limit: int | None = None,
    ) -> Iterator[Found]:
        """By `order`. One query where the answer is small, as it mostly is."""
        if limit == 0 or not all(match.groups):
            return
        results = self._select_at_once(match, [*properties, "order"], vectors, descending, limit)
        if results is not None:
            yield from sorted(results, key=lambda found: fields(found)["order"].text_value, reverse=descending)
            return
        # Weaviate's cursor takes neither filter nor order, and paging by `order` would sort all again for each page.
        matches = (found for found in self.walk(match.properties) if match.holds(fields(found)))
        keys = sorted(((fields(found)["order"].text_value, found.metadata.id) for found in matches), reverse=descending)
        yield from self.fetch((key for _, key in keys[:limit]), properties, vectors)

    def walk(self, properties: Sequence[str]) -> Iterator[Found]:
        last = str(uuid.UUID(int=0))
        while True:
            yield from (page := self._objects(properties, (), after=last, limit=MOST))
            if len(page) < MOST:
                return
            last = page[-1].metadata.id

    def count(self, match: Match) -> int:
        request = aggregate_pb2.AggregateRequest(**self._address, objects_count=True, filters=match.filter())
        return int(reply.single_result.objects_count) if (reply := self._call("Aggregate", request)) else 0

    def outgoing(
        self, key: str, facets: Iterable[str], values: Mapping[str, str | int], vectors: Mapping[str, bytes]
    ) -> Outgoing:
        message = batch_pb2.BatchObject(**self._address, uuid=key)
        message.properties.non_ref_properties.update(values)
        message.properties.text_array_properties.add(prop_name="facets", values=facets)
        for name, vector in vectors.items():
            message.vectors.add(name=name, vector_bytes=vector)
        return message

    def write(self, objects: Iterable[Outgoing]) -> None:
        for batch in _by_size(objects):
            self._mend_last_write()
            self._schema.ensure()
            try:
                self._send(batch)
            except UnavailableError:
                self._connection.thread.cut_off = partial(self.renew, [message.uuid for message in batch])
                raise

    def unindexed(self, keys: Collection[str], *conditions: Filter) -> set[str]:
        """Those of these objects that the indexes do not give for conditions which they all meet."""
        found = self._objects((), (), filters=all_of(any_of("_id", keys), *conditions), limit=len(keys))
        return set(keys) - {each.metadata.id for each in found}

    def renew(self, keys: Iterable[str]) -> None:
        """A Weaviate that dies in a write or a deletion can keep an object without its index entries.

        Writing it again does not help: while its vectors stay the same, only what has changed is indexed.
        """
        for batch in _by_size(renewed for key in keys for renewed in self._renewed(key)):
            self._send(batch)

    def await_indexing(self, objects: Sequence[Outgoing]) -> None:
        """With asynchronous indexing, as in Weaviate Cloud, a write is confirmed before its vectors can be found.

        The server does not say whether it is on, and asking for the status costs more with every tenant. So a search
        goes first.
        """
        if all(self._can_be_found(page, space) for page in batched(objects) for space in self._schema.spaces):
            return
        deadline = time.monotonic() + self._connection.settings.weaviate_write_timeout
        while self._schema.is_indexing(self._address["tenant"]):
            if time.monotonic() > deadline:
                raise UnavailableError(
                    f"Weaviate at {self._connection.url} has yet to index what was written. "
                    "Try again, and see its log if this lasts."
                )
            time.sleep(_INDEXING_PAUSE)

    def delete(self, name: str, values: Collection[str]) -> None:
        """The objects whose property holds one of the values."""
        for page in batched(values):
            while self._delete_some(any_of(name, page)):
                pass

    def _can_be_found(self, objects: Sequence[Outgoing], space: str) -> bool:
        vectors = {
            each.uuid: vector.vector_bytes for each in objects for vector in each.vectors if vector.name == space
        }
        if not vectors:
            return True
        near = {"vectors": [{"vector_bytes": next(iter(vectors.values()))}], "targets": {"target_vectors": [space]}}
        found = self.search((), {"uuid": True}, near_vector=near, filters=any_of("_id", vectors), limit=len(vectors))
        return len(found) == len(vectors)

    def _send(self, batch: Sequence[Outgoing]) -> None:
        request = batch_pb2.BatchObjectsRequest(objects=batch, consistency_level=self._connection.consistency)
        self._unstuck(partial(self._connection.call, "BatchObjects", request, write=True))
        if any(message.vectors for message in batch):
            # Weaviate flushes its files before it has indexed the last vectors. Deleting nothing flushes them again.
            self._delete_some(any_of("_id", [str(uuid.UUID(int=0))]))

    def _mend_last_write(self) -> None:
        thread = self._connection.thread
        mend, thread.cut_off = thread.cut_off, None
        if mend:
            try:
                mend()
            except UnavailableError:
                thread.cut_off = mend
                raise

    def _renewed(self, key: str) -> Iterator[Outgoing]:
        """The object as it is stored now, if it is, with a new nonce. Only the cursor reads without an index."""
        before = str(uuid.UUID(int=uuid.UUID(key).int - 1))
        for found in self._objects(self._schema.properties, self._schema.spaces, after=before, limit=1):
            if found.metadata.id == key:
                values = {name: _plain(value) for name, value in fields(found).items()}
                facets = values.pop("facets")
                vectors = {vector.name: vector.vector_bytes for vector in found.metadata.vectors if vector.vector_bytes}
                vectors[NONCE] = struct.pack("<2f", 1 + secrets.randbits(23), secrets.randbits(23))
                yield self.outgoing(key, facets, {name: v for name, v in values.items() if v is not None}, vectors)

    def _delete_some(self, where: Filter) -> bool:
        """Whether more are left: a call deletes no more than a query would return."""
        request = batch_delete_pb2.BatchDeleteRequest(
            **self._address, filters=where, consistency_level=self._connection.consistency
        )
        if not (reply := self._call("BatchDelete", request, write=True)):
            return False
        if reply.failed:
            raise refused_writes(f"Weaviate at {self._connection.url} failed to delete {reply.failed} objects.")
        return bool(reply.successful and reply.matches >= min(MOST, reply.successful + 1))

    def _select_at_once(
        self, match: Match, properties: Sequence[str], vectors: Sequence[str], descending: bool, limit: int | None
    ) -> Sequence[Found] | None:
        try:
            if limit is not None and limit <= MOST:
                order = [{"path": ["order"], "ascending": not descending}]
                return self._objects(properties, vectors, filters=match.filter(), sort_by=order, limit=limit)
            results = self._objects(properties, vectors, filters=match.filter(), limit=MOST)
        except TooLargeError:
            return None
        return results if len(results) < MOST else None

    def _objects(self, properties: Sequence[str], vectors: Sequence[str], **query: Any) -> Sequence[Found]:
        return self.search(properties, {"uuid": True, "vectors": vectors}, **query)

    def _call(self, method: str, request: Any, *, write: bool = False) -> Any | None:
        self._mend_last_write()
        if not self._schema.exists():
            return None
        try:
            return self._unstuck(partial(self._connection.call, method, request, write=write))
        except NoTenantError:
            return None
        except NoCollectionError:
            # A node that is starting up says the same, and must not pass for empty: ask the cluster's leader.
            if self._schema.exists(ask=True):
                raise
            return None

    def _unstuck(self, call: Callable[[], Any]) -> Any:
        try:
            return call()
        except StuckTenantError:
            if not self._address["tenant"]:
                raise
        # One at a time: a second deactivation would meet the first one's request, and shut the tenant again.
        with _UNSTICKING:
            with suppress(StuckTenantError):
                return call()
            # Whether or not Weaviate reports success, the next call tells.
            with suppress(UnavailableError):
                self._schema.deactivate([self._address["tenant"]])
            return call()


def _plain(value: Any) -> Any:
    kind = value.WhichOneof("kind")
    if kind == "list_value":
        return value.list_value.text_values.values
    return None if kind == "null_value" else getattr(value, kind)


def _by_size(objects: Iterable[Outgoing]) -> Iterator[list[Outgoing]]:
    batch: list[Outgoing] = []
    size = 0
    for message in objects:
        batch.append(message)
        size += message.ByteSize()
        if size >= _BATCH_BYTES or len(batch) >= MOST:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
