"""Workers sharing a topic, and kafka-python's two rebalance faults. On a real Kafka."""

import threading
import time
from contextlib import contextmanager

import pytest
from kafka.coordinator.assignors.range import RangePartitionAssignor

from nightfold.storage.kafka import internals
from nightfold.storage.kafka import subscription as module
from nightfold.storage.log import OwnershipLostError
from tests.logs.reading import PATIENCE, eventually, payloads, records, take

pytestmark = pytest.mark.servers


@contextmanager
def working(subscription):
    """Polls and commits in the background. Yields the list of what it has committed."""
    done, stop = [], threading.Event()

    def work():
        while not stop.is_set():
            batch = subscription.poll(100)
            try:
                subscription.commit(batch)
            except OwnershipLostError:
                continue
            done.extend(batch)

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    try:
        yield done
    finally:
        stop.set()
        thread.join(PATIENCE)


def assignments(caplog):
    return [record.partitions for record in caplog.records if record.message == "Partitions assigned"]


def test_two_workers_share_the_partitions(open_kafka, closing, caplog):
    caplog.set_level("INFO", "nightfold")
    log = open_kafka(kafka_partitions=4)
    with working(closing(log.subscribe())) as first, working(closing(log.subscribe())) as second:
        eventually(lambda: sorted(assignments(caplog)[-2:]) == [[0, 1], [2, 3]])
        appended = log.append([records(b"x", user=f"user-{number}")[0] for number in range(40)])
        positions = [position for position, _ in appended]
        eventually(lambda: len(first + second) >= 40)
        assert log.backlog().workers == 2
    assert sorted(delivery.position for delivery in first + second) == sorted(positions)
    assert first
    assert second


def test_the_broker_fences_a_worker_whose_partitions_went_elsewhere(open_kafka, closing):
    """The worker is frozen, heartbeats and all, so only the broker can tell it."""
    log = open_kafka(kafka_session_timeout=1.5)
    log.append(records(b"1"))
    frozen = closing(log.subscribe())
    batch = take(frozen, 1)
    frozen.confirm()
    frozen._consumer._coordinator._disable_heartbeat()

    with working(closing(open_kafka().subscribe())) as done:
        eventually(lambda: done)
    assert frozen._steady()
    with pytest.raises(OwnershipLostError):
        frozen.confirm()
    with pytest.raises(OwnershipLostError):
        frozen.commit(batch)
    assert log.committed()[log.home("emma")] == 1


def test_a_worker_that_overran_its_batch_gets_it_again(open_kafka, closing):
    log = open_kafka(kafka_batch_timeout=2)
    log.append(records(b"1"))
    subscription = closing(log.subscribe())
    batch = take(subscription, 1)
    eventually(lambda: log.backlog().workers == 0)
    with pytest.raises(OwnershipLostError):
        subscription.commit(batch)
    assert take(subscription, 1) == batch


def test_a_halt_outlasts_a_rebalance(open_kafka, closing, caplog):
    caplog.set_level("INFO", "nightfold")
    log = open_kafka(kafka_partitions=1)
    log.append(records(b"too new"))
    subscription = closing(log.subscribe())
    take(subscription, 1)
    subscription.halt(0)
    subscription.close()
    eventually(lambda: subscription.poll(1) or len(assignments(caplog)) == 2)
    assert subscription.poll(1) == []
    assert log.backlog().pending == 1


@pytest.mark.parametrize("cured", [True, False])
def test_a_leader_whose_rejoin_over_added_partitions_outlasts_a_poll_goes_on(
    cured, open_kafka, admin, topic, plain_producer, closing, caplog, monkeypatch
):
    """Without the cure the library stalls, and the watchdog steps in. Once that case fails, the cure can go."""
    if not cured:
        monkeypatch.setattr(internals, "finish_rejoin", lambda consumer: None)
    log = open_kafka(kafka_partitions=1, kafka_session_timeout=3, kafka_batch_timeout=60 if cured else 2)
    subscription = closing(log.subscribe())
    log.append(records(b"before"))
    subscription.commit(take(subscription, 1))
    assign, delays = RangePartitionAssignor.assign, [1.2]

    def assign_slowly_once(_, *arguments):
        time.sleep(delays.pop() if delays else 0)
        return assign(*arguments)

    monkeypatch.setattr(RangePartitionAssignor, "assign", assign_slowly_once)
    admin.create_partitions({topic: 2})
    eventually(lambda: len(log.layout().topic.leaders) == 2)
    plain_producer().send(topic, b"after", partition=1).get(30)
    subscription._consumer._cluster.request_update()

    assert payloads(take(subscription, 1)) == [b"after"]
    assert ("stalled" in caplog.text) is not cured


def test_a_join_that_is_slower_than_a_steady_poll_finishes(open_kafka, closing, monkeypatch):
    monkeypatch.setattr(module, "_STEADY_POLL_MS", 1)
    log = open_kafka()
    log.append(records(b"1"))
    subscription = closing(log.subscribe())
    assert payloads(eventually(lambda: subscription.poll(1) or time.sleep(0.3))) == [b"1"]
    assert subscription._consumer.group_metadata().generation_id == 1
