"""The change feed as the topic `<topic>.changes`, keyed by the scope's hash."""

import logging
import math
import re
import time
from collections.abc import Sequence
from contextlib import suppress

from kafka import KafkaAdminClient, OffsetSpec, TopicPartition
from pydantic import ValidationError

from nightfold.schemas.errors import SetupError
from nightfold.schemas.feed import NOW, ChangeItem, ChangePage
from nightfold.storage.feed import bad_cursor, expired_cursor
from nightfold.storage.kafka import internals, topics
from nightfold.storage.kafka.cluster import Cluster
from nightfold.storage.kafka.failures import denied
from nightfold.storage.paging import batched

logger = logging.getLogger(__name__)

_ASKED_AGAIN_SECONDS = 10.0
_CURSOR = re.compile(r"\w+(?:\.\d{1,19}-\d{1,19})+", re.ASCII)
_ITEM_BYTES, _IN_FLIGHT = 300, 5000


class KafkaFeed:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._settings = cluster, cluster.settings
        self._blueprint = topics.changes_blueprint(cluster.settings)
        self._writable, self._asked_at = True, -math.inf

    def write(self, items: Sequence[ChangeItem]) -> None:
        """Where the topic may not be created or written to, there is no feed, and all else works."""
        if not items or not self._may_write():
            return
        asked_at, self._asked_at = self._asked_at, -math.inf  # After a failure, the topic may be gone.
        with self._cluster.producer.together() as producer:
            for batch in batched(items, _IN_FLIGHT):
                bodies = ((item.model_dump_json(exclude_none=True).encode(), item.scope.encode()) for item in batch)
                for send in [producer.send(self._blueprint.name, body, key) for body, key in bodies]:
                    send.get(self._settings.kafka_timeout + 2)
        self._asked_at = asked_at

    def read(self, cursor: str | None, limit: int) -> ChangePage:
        topic = self.topic("READ")
        return self._cluster.ask(lambda admin: _page(admin, topic, cursor, limit))

    def tidy(self) -> None:
        """The topic's retention does it."""

    def topic(self, right: str) -> topics.Topic:
        self._cluster.layout()
        topic = self._cluster.ask(lambda admin: topics.ensure(admin, self._blueprint, self._settings))
        if right not in topic.rights:
            raise denied(self._settings, f"{right.title()} on the topic {topic.name}")
        return topic

    def _may_write(self) -> bool:
        if time.monotonic() - self._asked_at > _ASKED_AGAIN_SECONDS:
            try:
                self.topic("WRITE")
                self._writable = True
            except SetupError as error:
                if self._writable:
                    logger.warning("There is no change feed", extra={"reason": str(error)})
                self._writable = False
            self._asked_at = time.monotonic()
        return self._writable


def _page(admin: KafkaAdminClient, topic: topics.Topic, cursor: str | None, limit: int) -> ChangePage:
    """A cursor is the topic's id, and for each partition the next offset and the time of the record before it.

    The time tells a broker that has lost its tail, and given those offsets to other changes.
    """
    partitions = [TopicPartition(topic.name, number) for number in sorted(topic.leaders)]
    starts, ends = (
        admin.list_partition_offsets(dict.fromkeys(partitions, edge))
        for edge in (OffsetSpec.EARLIEST, OffsetSpec.LATEST)
    )
    if cursor == NOW:
        return ChangePage(items=[], cursor=".".join([topic.id, *(f"{ends[each].offset}-0" for each in partitions)]))
    if cursor and not _CURSOR.fullmatch(cursor):
        raise bad_cursor()
    generation, *given = cursor.split(".") if cursor else [topic.id]
    places = {each: (starts[each].offset, 0) for each in partitions}
    for each, place in zip(partitions, given, strict=False):
        places[each] = int(place.partition("-")[0]), int(place.partition("-")[2])
    if generation != topic.id or any(not starts[p].offset <= places[p][0] <= ends[p].offset for p in partitions):
        raise expired_cursor()
    items = []
    for each, (offset, stamp) in places.items():
        leader = topic.leaders[each.partition]
        if stamp and offset > starts[each].offset:
            batches = internals.read_batches(admin, leader, each, offset - 1, 1)
            if any(r.offset == offset - 1 and r.timestamp != stamp for batch in batches for r in batch):
                raise expired_cursor()
        if offset < ends[each].offset:
            batches = internals.read_batches(admin, leader, each, offset, limit * _ITEM_BYTES)
            for record in [record for batch in batches for record in batch if record.offset >= offset][:limit]:
                places[each] = record.offset + 1, max(record.timestamp, 0)
                with suppress(ValidationError):  # Something published to the wrong topic.
                    items.append(ChangeItem.model_validate_json(record.value or b""))
    return ChangePage(items=items, cursor=".".join([topic.id, *(f"{o}-{stamp}" for o, stamp in places.values())]))
