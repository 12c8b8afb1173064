"""What the log and its subscriptions share: the connections, and the topic's identity and routing."""

import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

from kafka import KafkaAdminClient, KafkaProducer, TopicPartition
from kafka.partitioner.default import murmur2
from pydantic import BaseModel, PositiveInt, ValidationError

from nightfold.schemas.errors import UnavailableError
from nightfold.schemas.settings.combined import Settings
from nightfold.storage.kafka import clients, internals, topics
from nightfold.storage.kafka.failures import denied

Answer = TypeVar("Answer")

_FRESH_SECONDS = 5.0
_RETRY_PAUSE = 0.05


@dataclass(frozen=True, slots=True)
class Layout:
    topic: topics.Topic
    homes: int
    """The partitions that the topic had when Nightfold first saw it. Users stay on these."""
    max_record_bytes: int
    seen_at: float

    def home(self, key: bytes) -> int:
        return int(murmur2(key) & 0x7FFFFFFF) % self.homes


class _Routing(BaseModel):
    """A record of the meta topic. The first for a topic id holds."""

    topic_id: str
    partitions: PositiveInt


class Cluster:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._layout: Layout | None = None
        self._admin = clients.Shared(settings, lambda: clients.new_admin(settings), KafkaAdminClient.close)
        self.producer = clients.Shared(settings, self._new_producer, internals.abandon)
        self._max_record_bytes = 0

    def ask(self, question: Callable[[KafkaAdminClient], Answer]) -> Answer:
        """Retries while the brokers answer "not yet", as they do while a leader is elected. Fails at once if down."""
        deadline = time.monotonic() + self.settings.kafka_timeout
        while True:
            connected = False
            try:
                with self._admin.alone() as admin:
                    connected = True
                    return question(admin)
            except UnavailableError:
                if not connected or time.monotonic() > deadline:
                    raise
            time.sleep(_RETRY_PAUSE)

    def layout(self, max_age: float = _FRESH_SECONDS) -> Layout:
        """Looked up again when older than `max_age`, since the topic may have grown, or been deleted and made anew."""
        layout = self._layout
        if layout is None or time.monotonic() - layout.seen_at >= max_age:
            layout = self.ask(self._look_up)
        return layout

    def last_layout(self, max_age: float = _FRESH_SECONDS) -> Layout:
        """For a publisher, which can sit out a restart of the broker with what it knows."""
        try:
            return self.layout(max_age)
        except UnavailableError:
            if self._layout is None:
                raise
            return self._layout

    def close(self) -> None:
        self.producer.close()
        self._admin.close()

    def _new_producer(self) -> KafkaProducer:
        return clients.new_producer(self.settings, self._max_record_bytes)

    def _look_up(self, admin: KafkaAdminClient) -> Layout:
        events, meta = topics.blueprints(self.settings)
        topic = topics.ensure(admin, events, self.settings)
        if self._layout is not None and self._layout.topic.id == topic.id:
            self._layout = replace(self._layout, topic=topic, seen_at=time.monotonic())
            return self._layout
        configs = topics.configs(admin, topic, self.settings)
        topics.check_events(topic.name, configs)
        self._max_record_bytes = int(configs["max.message.bytes"])
        # Its sequence numbers belong to the topic that is gone.
        self.producer.close()
        homes = self._homes(admin, topic, topics.ensure(admin, meta, self.settings))
        self._layout = Layout(topic, homes, self._max_record_bytes, time.monotonic())
        return self._layout

    def _homes(self, admin: KafkaAdminClient, topic: topics.Topic, meta: topics.Topic) -> int:
        topics.check_meta(meta.name, topics.configs(admin, meta, self.settings))
        if homes := _recorded_homes(admin, topic, meta):
            return homes
        if "WRITE" not in meta.rights:
            raise denied(self.settings, f"Write on the topic {meta.name}, which the first client to connect needs")
        routing = _Routing(topic_id=topic.id, partitions=len(topic.leaders)).model_dump_json().encode()
        with self.producer.together() as producer:
            # A key of its own, so that compaction keeps every record.
            producer.send(meta.name, routing, key=uuid.uuid4().bytes, partition=0).get(self.settings.kafka_timeout)
        if homes := _recorded_homes(admin, topic, meta):
            return homes
        raise UnavailableError(f"The topic {meta.name} does not show what was just written to it. Try again.")


def _recorded_homes(admin: KafkaAdminClient, topic: topics.Topic, meta: topics.Topic) -> int | None:
    offset = 0
    while batches := internals.read_batches(admin, meta.leaders[0], TopicPartition(meta.name, 0), offset, 2**20):
        for record in (record for batch in batches for record in batch):
            try:
                routing = _Routing.model_validate_json(record.value or b"")
            except ValidationError:
                continue  # Something published to the wrong topic.
            if routing.topic_id == topic.id and routing.partitions <= len(topic.leaders):
                return routing.partitions
        offset = batches[-1].next_offset
    return None
