"""One member of the workers' consumer group."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from kafka import ConsumerRebalanceListener, KafkaConsumer, OffsetAndMetadata, TopicPartition, errors
from kafka.structs import MemberState

from nightfold.schemas.receipts import Position
from nightfold.storage.kafka import clients, internals
from nightfold.storage.kafka.cluster import Cluster
from nightfold.storage.kafka.failures import translated
from nightfold.storage.log import Delivery, OwnershipLostError

logger = logging.getLogger(__name__)

_POLL_SECONDS = 1.0
_STEADY_POLL_MS = 100
# kafka-python throws away a join that ends between two polls, so a joining member polls for long and without a pause.
_JOINING_POLL_MS = 1000
_CHECK_IN_SECONDS = 3.0
_LEAVE_MS = 2000
_FENCED = (errors.CommitFailedError, errors.RebalanceInProgressError)
_EPOCH = datetime.fromtimestamp(0, UTC)


class KafkaSubscription:
    """Joins the group on its first poll, and again whenever its consumer has had to be thrown away."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._settings = cluster, cluster.settings
        self._consumer: KafkaConsumer | None = None
        self._generation = ""
        self._uncommitted: dict[int, range] = {}  # By partition, the offsets handed out.
        self._halted: set[int] = set()
        self._interrupted = False
        self._steady_at = self._checked_in_at = time.monotonic()

    def poll(self, limit: int) -> list[Delivery]:
        self._take_back(self._halted)
        self._check_in()
        self._watch_for_stall()
        deadline = time.monotonic() + _POLL_SECONDS
        while not self._interrupted:
            deliveries = self._fetch(limit)
            if deliveries or time.monotonic() >= deadline:
                return deliveries
        self._interrupted = False
        return []

    def confirm(self) -> None:
        """The broker takes a commit only from a member of the current generation, so commit what already is."""
        if not self._uncommitted:
            raise OwnershipLostError("This worker holds no batch: its partitions were reassigned.")
        self._require_same_topic()
        self._commit({partition: offsets.start for partition, offsets in self._uncommitted.items()})

    def commit(self, deliveries: Sequence[Delivery]) -> None:
        reached: dict[int, int] = {}
        for generation, partition, offset in (delivery.position for delivery in deliveries):
            if generation != self._generation or offset not in self._uncommitted.get(partition, ()):
                self.rewind()
                raise OwnershipLostError(f"Partition {partition} was reassigned after this batch was polled.")
            reached[partition] = max(reached.get(partition, 0), offset + 1)
        if reached:
            self._commit(reached)
        for partition, offset in reached.items():
            if rest := range(offset, self._uncommitted.pop(partition).stop):
                self._uncommitted[partition] = rest

    def rewind(self) -> None:
        self._take_back(self._uncommitted)

    def places(self) -> dict[int, int]:
        places = {number: offsets.start for number, offsets in self._uncommitted.items()}
        if self._consumer is not None and self._steady():
            with self._leaving_on_error():
                idle = [each for each in self._consumer.assignment() if each.partition not in places]
                found = {each.partition: internals.known_position(self._consumer, each) for each in idle}
            places |= {number: offset for number, offset in found.items() if offset is not None}
        return {number: offset for number, offset in places.items() if number not in self._halted}

    def seek(self, partition: int, offset: int) -> None:
        self.rewind()
        if self._consumer is None or self._partition(partition) not in self._consumer.assignment():
            raise OwnershipLostError(f"Partition {partition} was reassigned.")
        self._consumer.seek(self._partition(partition), offset)
        # So that the lag counts what is to be read again.
        self._commit({partition: offset})

    def halt(self, partition: int) -> None:
        self._halted.add(partition)
        self._pause_halted()

    def interrupt(self) -> None:
        self._interrupted = True

    def close(self) -> None:
        consumer, self._consumer = self._consumer, None
        self._uncommitted.clear()
        if consumer is not None:
            with translated(self._settings):
                consumer.close(autocommit=False, timeout_ms=_LEAVE_MS)

    def _fetch(self, limit: int) -> list[Delivery]:
        consumer = self._consumer or self._join()
        with self._leaving_on_error():
            fetched = consumer.poll(_STEADY_POLL_MS if self._steady() else _JOINING_POLL_MS, max_records=limit)
        for partition, records in fetched.items():
            earlier = self._uncommitted.get(partition.partition)
            first = earlier.start if earlier else records[0].offset
            self._uncommitted[partition.partition] = range(first, records[-1].offset + 1)
        return [self._delivery(record) for records in fetched.values() for record in records]

    def _join(self) -> KafkaConsumer:
        self._generation = self._cluster.layout(max_age=0).topic.id
        with self._leaving_on_error():
            self._consumer = consumer = clients.new_consumer(self._settings)
            consumer.subscribe([self._settings.kafka_topic], listener=_Listener(self._revoked, self._assigned))
            internals.await_metadata(consumer, self._settings.kafka_timeout * 1000)
        self._steady_at = self._checked_in_at = time.monotonic()
        return consumer

    @contextmanager
    def _leaving_on_error(self) -> Iterator[None]:
        """After an error in a fetch, the library can spin for ever on the records that it was reading."""
        with translated(self._settings):
            try:
                yield
            except errors.KafkaError:
                self.close()
                raise

    def _delivery(self, record: Any) -> Delivery:
        headers = {name: (value or b"").decode(errors="replace") for name, value in record.headers}
        position = Position(self._generation, record.partition, record.offset)
        return Delivery(position, broker_time(record.timestamp), record.value or b"", headers)

    def _commit(self, offsets: dict[int, int] | None) -> None:
        """None stands for all that was read."""
        assert self._consumer is not None
        marks = offsets and {self._partition(number): OffsetAndMetadata(mark) for number, mark in offsets.items()}
        with translated(self._settings):
            try:
                self._consumer.commit(marks, timeout_ms=self._settings.kafka_timeout * 1000)
            except _FENCED as error:
                self.rewind()
                raise OwnershipLostError("The consumer group went on without this worker.") from error

    def _check_in(self) -> None:
        """Between batches: notice an outage or a new topic, and step over transaction markers, which look like lag."""
        if self._consumer is None or self._uncommitted or time.monotonic() - self._checked_in_at < _CHECK_IN_SECONDS:
            return
        # With no batch in hand nothing is lost, and the poll that follows joins again.
        with suppress(OwnershipLostError):
            self._require_same_topic()
            if self._steady():
                self._commit(None)
        self._checked_in_at = time.monotonic()

    def _require_same_topic(self) -> None:
        """Offsets of a topic that was made anew must not pass for those of the old one."""
        if self._cluster.layout(max_age=0).topic.id != self._generation:
            self.close()
            raise OwnershipLostError(f"The topic {self._settings.kafka_topic} was deleted and made anew.")

    def _watch_for_stall(self) -> None:
        """No rebalance outlasts the time that its slowest member may spend on a batch."""
        patience = self._settings.kafka_batch_timeout + self._settings.kafka_session_timeout
        if self._consumer is None or self._steady():
            self._steady_at = time.monotonic()
        elif time.monotonic() - self._steady_at > patience:
            logger.warning("A rebalance has stalled; joining anew", extra={"group": self._settings.kafka_group})
            self.close()

    def _steady(self) -> bool:
        return self._consumer is not None and self._consumer.group_metadata().state == MemberState.STABLE

    def _take_back(self, partitions: Iterable[int]) -> None:
        for number in self._uncommitted.keys() & partitions:
            assert self._consumer is not None
            self._consumer.seek(self._partition(number), self._uncommitted.pop(number).start)

    def _pause_halted(self) -> None:
        if self._consumer is not None:
            self._consumer.pause(*(each for each in self._consumer.assignment() if each.partition in self._halted))

    def _revoked(self) -> None:
        if self._consumer is not None:
            self.rewind()
            internals.finish_rejoin(self._consumer)

    def _assigned(self, partitions: list[int]) -> None:
        self._pause_halted()
        logger.info("Partitions assigned", extra={"partitions": partitions})

    def _partition(self, number: int) -> TopicPartition:
        return TopicPartition(self._settings.kafka_topic, number)


class _Listener(ConsumerRebalanceListener):  # type: ignore[misc]
    """Runs on the library's I/O thread while the worker's own waits in a poll, so it must not block."""

    def __init__(self, revoked: Callable[[], None], assigned: Callable[[list[int]], None]) -> None:
        self._revoked, self._assigned = revoked, assigned

    def on_partitions_revoked(self, revoked: set[TopicPartition]) -> None:
        self._revoked()

    def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        self._assigned(sorted(partition.partition for partition in assigned))


def broker_time(milliseconds: int) -> datetime:
    # Records from before the topic was set to LogAppendTime can carry any number.
    return _EPOCH + timedelta(milliseconds=min(max(milliseconds, 0), 2**42))
