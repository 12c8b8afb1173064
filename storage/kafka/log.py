"""The log as a Kafka topic, keyed by user."""

import math
import weakref
from collections import deque
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from kafka import KafkaAdminClient, OffsetSpec, TopicPartition

from nightfold.schemas.errors import LimitError, UnavailableError
from nightfold.schemas.receipts import Position
from nightfold.schemas.settings.combined import Settings
from nightfold.storage.kafka import internals, topics
from nightfold.storage.kafka.cluster import Cluster, Layout
from nightfold.storage.kafka.feed import KafkaFeed
from nightfold.storage.kafka.subscription import KafkaSubscription, broker_time
from nightfold.storage.log import Appended, Backlog, Extent, Outgoing
from nightfold.storage.paging import microseconds

# The library's buffer has no bound of its own.
_BYTES_IN_FLIGHT = 4 * 2**20
_RECORD_OVERHEAD = 128
_SAME_TOPIC_SECONDS = 0.25


class KafkaLog:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._cluster = Cluster(settings)
        self.feed = KafkaFeed(self._cluster)
        self._subscriptions: weakref.WeakSet[KafkaSubscription] = weakref.WeakSet()

    def describe(self) -> str:
        return f"Kafka {self._settings.kafka_servers}, topic {self._settings.kafka_topic}"

    def append(self, records: Sequence[Outgoing]) -> list[Appended]:
        if not records:
            return []
        layout = self._cluster.last_layout()
        sizes = [_checked_size(record, layout) for record in records]
        sent: list[Any] = []
        in_flight: deque[Any] = deque()
        buffered = 0
        with self._cluster.producer.together() as producer:
            for record, size in zip(records, sizes, strict=True):
                key = record.user_id.encode()
                headers = [(name, value.encode()) for name, value in record.headers.items()]
                in_flight.append(producer.send(layout.topic.name, record.payload, key, headers, layout.home(key)))
                buffered += size
                while buffered > _BYTES_IN_FLIGHT:
                    buffered -= sizes[len(sent)]
                    sent.append(self._acknowledged(in_flight.popleft()))
            sent.extend(map(self._acknowledged, in_flight))
        # The topic may have been made anew since it was looked up, and the producer follows its name.
        generation = self._cluster.last_layout(_SAME_TOPIC_SECONDS).topic.id
        return [Appended(Position(generation, r.partition, r.offset), broker_time(r.timestamp)) for r in sent]

    def home(self, user_id: str) -> int:
        return self._cluster.layout(max_age=math.inf).home(user_id.encode())

    def subscribe(self) -> KafkaSubscription:
        subscription = KafkaSubscription(self._cluster)
        self._subscriptions.add(subscription)
        return subscription

    def committed(self) -> dict[int, int]:
        topic = self._cluster.layout().topic
        return self._cluster.ask(lambda admin: self._committed(admin, topic))

    def extents(self, since: Mapping[int, datetime | None]) -> dict[int, Extent]:
        topic = self.layout().topic
        return self._cluster.ask(lambda admin: _extents(admin, topic, since))

    def backlog(self) -> Backlog:
        topic = self.layout().topic
        return self._cluster.ask(lambda admin: self._backlog(admin, topic))

    def retention(self) -> timedelta | None:
        topic = self._cluster.layout().topic
        return topics.longest_stay(self._cluster.ask(lambda admin: topics.configs(admin, topic, self._settings)))

    def layout(self) -> Layout:
        """The topic as it is now, created and checked if need be."""
        return self._cluster.layout(max_age=0)

    def scrub(self) -> None:
        """Kafka keeps applied records until their retention ends."""

    def wake(self) -> None:
        """Make the current or next poll of this object's subscriptions return within a tenth of a second."""
        for subscription in list(self._subscriptions):
            subscription.interrupt()

    def close(self) -> None:
        self._cluster.close()

    def _acknowledged(self, send: Any) -> Any:
        # The producer gives up first, and says why.
        return send.get(self._settings.kafka_timeout + 2)

    def _committed(self, admin: KafkaAdminClient, topic: topics.Topic) -> dict[int, int]:
        group = self._settings.kafka_group
        offsets = admin.list_group_offsets({group: _partitions(topic)})[group]
        return {partition.partition: max(0, found.offset) for partition, found in offsets.items()}

    def _backlog(self, admin: KafkaAdminClient, topic: topics.Topic) -> Backlog:
        committed = self._committed(admin, topic)
        starts, ends = _edges(admin, topic)
        firsts = {partition: max(committed[partition.partition], start.offset) for partition, start in starts.items()}
        behind = {partition: first for partition, first in firsts.items() if first < ends[partition].offset}
        pending = sum(ends[partition].offset - first for partition, first in behind.items())
        return Backlog(pending, _oldest(admin, topic, behind), self._workers(admin))

    def _workers(self, admin: KafkaAdminClient) -> int:
        group = admin.describe_groups([self._settings.kafka_group])[self._settings.kafka_group]
        if group["error"] and "GroupIdNotFound" not in group["error"]:
            raise UnavailableError(f"Kafka cannot describe the group {self._settings.kafka_group}: {group['error']}")
        return len(group["members"])


def _partitions(topic: topics.Topic) -> list[TopicPartition]:
    return [TopicPartition(topic.name, partition) for partition in topic.leaders]


def _edges(admin: KafkaAdminClient, topic: topics.Topic) -> list[dict[TopicPartition, Any]]:
    edges = OffsetSpec.EARLIEST, OffsetSpec.LATEST
    return [admin.list_partition_offsets(dict.fromkeys(_partitions(topic), edge)) for edge in edges]


def _extents(admin: KafkaAdminClient, topic: topics.Topic, since: Mapping[int, datetime | None]) -> dict[int, Extent]:
    starts, ends = _edges(admin, topic)
    times = {each: microseconds(at) // 1000 + 1 if (at := since.get(each.partition)) else 0 for each in starts}
    newer = {
        each: Appended(Position(topic.id, each.partition, found.offset), broker_time(found.timestamp))
        for each, found in admin.list_partition_offsets(times).items()
        if found.offset >= 0
    }
    return {
        each.partition: Extent(topic.name, topic.id, each.partition, start.offset, ends[each].offset, newer.get(each))
        for each, start in starts.items()
    }


def _oldest(admin: KafkaAdminClient, topic: topics.Topic, firsts: dict[TopicPartition, int]) -> datetime | None:
    if "READ" not in topic.rights:
        return None  # A publisher needs no right to read.
    stamps = [
        batch.max_timestamp
        for partition, offset in firsts.items()
        for batch in internals.read_batches(admin, topic.leaders[partition.partition], partition, offset, 1)
    ]
    return broker_time(min(stamps)) if stamps else None


def _checked_size(record: Outgoing, layout: Layout) -> int:
    """Before anything is sent, so that a call is not refused halfway."""
    texts = [record.user_id, *record.headers, *record.headers.values()]
    size = _RECORD_OVERHEAD + len(record.payload) + sum(len(text.encode()) + 5 for text in texts)
    if size > layout.max_record_bytes:
        raise LimitError(
            f"A record is over the max.message.bytes of the topic {layout.topic.name} "
            f"({size:,} > {layout.max_record_bytes:,}). Send less, or raise it."
        )
    return size
