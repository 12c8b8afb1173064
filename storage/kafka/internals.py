"""All that reaches into kafka-python 3.0's private parts. Each piece has a test against a real broker."""

import time
from collections.abc import Iterator
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition, errors
from kafka.consumer.fetcher import Fetcher
from kafka.net.compat import KafkaNetClient
from kafka.protocol.consumer import FetchRequest
from kafka.record import MemoryRecords
from kafka.record.default_records import DefaultRecordBatch


def connected_client(**config: Any) -> KafkaNetClient:
    """For the `kafka_client` option: fail at once, with the real cause and no thread left behind.

    The library's own bootstrap retries until it times out, and then words a wrong password like a closed port.
    """
    client = KafkaNetClient(**config)
    manager = client._manager
    try:
        manager.run(_greet_any, manager, config["bootstrap_timeout_ms"])
        manager.bootstrap(config["bootstrap_timeout_ms"])
    except BaseException:
        client.close()
        raise
    return client


async def _greet_any(manager: Any, timeout_ms: float) -> None:
    brokers, failures = manager.cluster.bootstrap_brokers(), []
    deadline = time.monotonic() + timeout_ms / 1000
    for index, broker in enumerate(brokers):
        share_ms = 1000 * (deadline - time.monotonic()) / (len(brokers) - index)
        try:
            await _greet(manager, broker.node_id, share_ms)
            return
        except (errors.KafkaError, OSError) as failure:
            failures.append(failure)
    # A refusal says more than a broker that is merely down.
    raise max(failures, key=lambda failure: isinstance(failure, errors.SaslAuthenticationFailedError))


async def _greet(manager: Any, node: str, timeout_ms: float) -> None:
    """The library drops a refusal that arrives together with the hang-up, so two hang-ups at the login count as one."""
    for _ in range(2):
        manager.reset_backoff(node)
        connection = manager.get_connection(node, timeout_ms=timeout_ms, refresh_metadata_on_err=False)
        try:
            await connection
        except errors.KafkaConnectionError:
            if not connection.sasl_enabled or connection.broker_version_data is None:
                raise
        else:
            connection.close()
            return
    raise errors.SaslAuthenticationFailedError("The broker hung up at the login")


def await_metadata(consumer: KafkaConsumer, timeout_ms: float) -> None:
    """A consumer that joins before it knows the partitions makes the whole group rebalance twice."""
    (topic,) = consumer.subscription()
    for _ in range(2):  # The first answer may be to a question from before the subscription.
        if consumer._cluster.partitions_for_topic(topic) is None:
            consumer._manager.run(consumer._manager.wait_for, consumer._cluster.request_update(), timeout_ms)


def abandon(producer: KafkaProducer) -> None:
    """Close at once, failing what is unsent. `close` alone raises in that case, and leaves its thread running."""
    producer._sender.force_close()
    producer._sender.join(1)
    producer.flush = lambda timeout: None
    producer.close(timeout=0)


def finish_rejoin(consumer: KafkaConsumer) -> None:
    """Call when a rejoin starts. One caused by new partitions is otherwise forgotten if it outlasts a poll."""
    consumer._coordinator.request_rejoin()


def known_position(consumer: KafkaConsumer, partition: TopicPartition) -> int | None:
    """`position` would wait for the broker, and for ever on a partition that has no leader."""
    state = consumer._subscription.assignment.get(partition)
    return int(state.position.offset) if state and state.has_valid_position else None


def read_batches(admin: KafkaAdminClient, leader: int, partition: TopicPartition, offset: int, size: int) -> list[Any]:
    """About `size` bytes of record batches from `offset` on, and at least one, without a consumer of their own."""
    wanted = FetchRequest.FetchTopic.FetchPartition(
        partition=partition.partition, fetch_offset=offset, partition_max_bytes=size
    )
    topics = [FetchRequest.FetchTopic(topic=partition.topic, partitions=[wanted])]
    # Later versions name topics by id.
    request = FetchRequest(replica_id=-1, max_wait_ms=0, min_bytes=0, max_bytes=size, topics=topics, max_version=12)

    async def send() -> Any:
        return await admin._manager.send(request, node_id=leader)

    answer = admin._manager.run(send).responses[0].partitions[0]
    if answer.error_code:
        raise errors.for_code(answer.error_code)(partition.topic)
    return list(iter(MemoryRecords(answer.records).next_batch, None))


def forgive_header_names(consumer: KafkaConsumer) -> None:
    """Brokers accept a header name that is not UTF-8, and it would stop its partition for good."""
    consumer._fetcher.PartitionRecords = _ForgivingRecords


class _ForgivingBytes(bytearray):
    def __getitem__(self, index: Any) -> Any:
        item = super().__getitem__(index)
        return _ForgivingBytes(item) if isinstance(item, bytearray) else item

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


class _ForgivingBatch(DefaultRecordBatch):  # type: ignore[misc]
    __slots__ = ()

    def _read_msg(self) -> Any:
        try:
            return super()._read_msg()
        except UnicodeDecodeError:
            self._buffer = _ForgivingBytes(self._buffer)  # type: ignore[misc, has-type]
            return super()._read_msg()


class _ForgivingBatches:
    def __init__(self, records: MemoryRecords) -> None:
        self._records = records

    def next_batch(self) -> Any:
        batch = self._records.next_batch()
        if type(batch) is DefaultRecordBatch:
            batch.__class__ = _ForgivingBatch
        return batch


class _ForgivingRecords(Fetcher.PartitionRecords):  # type: ignore[misc]
    def _unpack_records(self, partition: TopicPartition, records: MemoryRecords, *rest: Any) -> Iterator[Any]:
        yield from super()._unpack_records(partition, _ForgivingBatches(records), *rest)
