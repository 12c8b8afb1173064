"""What every log must do. Each test runs on SQLite and on a real Kafka."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from nightfold.storage.log import Outgoing, OwnershipLostError
from tests.logs.reading import payloads, records, take


@pytest.fixture(params=["sqlite", pytest.param("kafka", marks=pytest.mark.servers)])
def open_log(request):
    return request.getfixturevalue(f"open_{request.param}")


@pytest.fixture
def log(open_log):
    return open_log()


@pytest.fixture
def subscription(log, closing):
    return closing(log.subscribe())


def test_records_arrive_as_sent_at_the_positions_that_were_promised(log, subscription):
    sent = [
        Outgoing("艾玛", b"\x00\xff", {"kind": "Befehl ü"}),
        Outgoing("艾玛", b""),
        Outgoing("艾玛", b"x" * 600_000),
    ]
    before = datetime.now(UTC)
    appended = log.append(sent)
    after = datetime.now(UTC)

    deliveries = take(subscription, 3)

    assert [(d.payload, d.headers) for d in deliveries] == [(r.payload, r.headers) for r in sent]
    assert [(delivery.position, delivery.appended_at) for delivery in deliveries] == appended
    slack = timedelta(seconds=5)  # A broker in a container has a clock of its own.
    assert all(before - slack <= delivery.appended_at <= after + slack for delivery in deliveries)


def test_nothing_is_nothing(log, subscription):
    assert log.append([]) == []
    subscription.commit([])
    assert set(log.committed().values()) == {0}
    assert (log.backlog().pending, log.backlog().oldest_at) == (0, None)


def test_threads_append_at_once_and_each_user_keeps_order_and_home(log, subscription):
    users = [f"user-{number}" for number in range(6)]

    def publish(user):
        return [log.append(records(f"{user} {turn}".encode(), user=user))[0].position for turn in range(10)]

    with ThreadPoolExecutor(len(users)) as pool:
        positions = dict(zip(users, pool.map(publish, users), strict=True))
    found = {delivery.position: delivery.payload for delivery in take(subscription, 60)}

    for user, promised in positions.items():
        assert promised == sorted(promised)
        assert {position.partition for position in promised} == {log.home(user)}
        assert [found[position] for position in promised] == [f"{user} {turn}".encode() for turn in range(10)]


def test_a_large_call_keeps_its_order(log, subscription):
    sent = [number.to_bytes(2) * 50_000 for number in range(100)]
    positions = [position for position, _ in log.append(records(*sent))]
    assert [position.offset for position in positions] == list(range(100))
    assert payloads(take(subscription, 100)) == sent


def test_poll_keeps_to_its_limit_and_goes_on_where_it_stopped(log, subscription):
    log.append(records(b"1", b"2", b"3"))
    assert payloads(take(subscription, 2)) == [b"1", b"2"]
    assert payloads(take(subscription, 1)) == [b"3"]


def test_the_next_worker_gets_what_was_not_committed(open_log, log, subscription, closing):
    log.append(records(b"1", b"2", b"3"))
    deliveries = take(subscription, 3)
    subscription.confirm()
    assert log.committed()[log.home("emma")] == 0
    subscription.commit(deliveries[:1])
    subscription.close()

    assert log.committed()[log.home("emma")] == 1
    assert take(closing(open_log().subscribe()), 2) == deliveries[1:]


def test_rewind_delivers_again_from_the_last_commit(log, subscription):
    log.append(records(b"1", b"2", b"3"))
    deliveries = take(subscription, 2) + take(subscription, 1)
    subscription.commit(deliveries[:1])
    subscription.rewind()
    assert take(subscription, 2) == deliveries[1:]


def test_a_batch_that_was_given_up_can_be_neither_confirmed_nor_committed(log, subscription):
    log.append(records(b"1"))
    deliveries = take(subscription, 1)
    subscription.close()
    with pytest.raises(OwnershipLostError):
        subscription.confirm()
    with pytest.raises(OwnershipLostError):
        subscription.commit(deliveries)
    assert log.backlog().pending == 1


def test_offsets_are_not_reused_once_all_is_applied(open_log, log, subscription):
    ((first, _),) = log.append(records(b"1"))
    subscription.commit(take(subscription, 1))
    log.scrub()
    assert open_log().append(records(b"2"))[0].position == first._replace(offset=first.offset + 1)


def test_backlog_counts_what_is_pending_and_dates_the_oldest(log, subscription):
    for payload in (b"1", b"2", b"3"):
        log.append(records(payload))
    deliveries = take(subscription, 3)
    subscription.commit(deliveries[:1])
    assert (log.backlog().pending, log.backlog().oldest_at) == (2, deliveries[1].appended_at)
    subscription.commit(deliveries[1:])
    assert (log.backlog().pending, log.backlog().oldest_at) == (0, None)


def test_a_halted_partition_keeps_its_records_for_another_worker(open_log, log, subscription, closing):
    log.append(records(b"understood", b"too new", b"later"))
    deliveries = take(subscription, 2)
    subscription.halt(log.home("emma"))
    subscription.commit(deliveries[:1])

    assert subscription.poll(10) == []
    subscription.close()
    assert payloads(take(closing(open_log().subscribe()), 2)) == [b"too new", b"later"]


def test_wake_ends_one_poll(log, subscription):
    log.append(records(b"1", b"2"))
    take(subscription, 1)
    log.wake()
    assert subscription.poll(1) == []
    assert payloads(take(subscription, 1)) == [b"2"]


def test_an_extent_names_the_first_record_after_a_time(log):
    ((first, at),) = log.append(records(b"1"))
    time.sleep(0.005)  # Kafka counts milliseconds.
    (second,) = log.append(records(b"2"))
    extent = log.extents({first.partition: at})[first.partition]
    assert (extent.generation, extent.start, extent.end, extent.newer) == (first.generation, 0, 2, second)
    assert log.extents({first.partition: second.at})[first.partition].newer is None
