"""Topics, routing, and what plain clients can put on the topic. On a real Kafka."""

import os
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from kafka import TopicPartition

from nightfold.schemas.errors import LimitError, SetupError
from nightfold.storage.kafka import topics
from nightfold.storage.log import OwnershipLostError
from tests.logs.reading import eventually, payloads, records, take

pytestmark = pytest.mark.servers

USERS = [f"user-{number}" for number in range(30)] + ["Jürgen", "艾玛"]


def create(admin, name, partitions=1, **configs):
    configs = {name.replace("_", "."): value for name, value in configs.items()}
    admin.create_topics({name: {"num_partitions": partitions, "configs": configs}}, wait_for_metadata=True)


def test_homes_are_where_a_plain_client_sends_the_same_key(open_kafka, topic, plain_producer):
    log = open_kafka()
    homes = [log.home(user) for user in USERS]
    producer = plain_producer()
    sends = [producer.send(topic, b"{}", key=user.encode()) for user in USERS]
    assert [send.get(30).partition for send in sends] == homes
    assert set(homes) == {0, 1, 2}


def test_added_partitions_move_no_user_and_are_read(open_kafka, admin, topic, plain_producer, closing):
    log = open_kafka()
    homes = [log.home(user) for user in USERS]
    subscription = closing(log.subscribe())
    log.append(records(b"before"))
    subscription.commit(take(subscription, 1))

    admin.create_partitions({topic: 7})
    eventually(lambda: len(log.layout().topic.leaders) == 7)
    plain_producer().send(topic, b"on a new one", partition=6).get(30)

    newcomer = open_kafka()
    assert [newcomer.home(user) for user in USERS] == homes
    assert payloads(take(subscription, 1)) == [b"on a new one"]


def test_processes_that_start_together_agree_on_one_topic(open_kafka):
    logs = [open_kafka(kafka_partitions=count) for count in (2, 3, 5)]
    with ThreadPoolExecutor(3) as pool:
        layouts = list(pool.map(lambda log: log.layout(), logs))
    assert len({(layout.topic.id, layout.homes) for layout in layouts}) == 1


def test_an_existing_topic_keeps_its_size_and_stray_records_in_the_meta_topic_do_no_harm(
    open_kafka, admin, topic, plain_producer
):
    create(admin, topic, 5, message_timestamp_type="LogAppendTime", retention_ms="-1")
    create(admin, f"{topic}.meta", cleanup_policy="compact")
    plain_producer().send(f"{topic}.meta", b"\xff not ours", key=b"k").get(30)
    log = open_kafka()
    assert log.layout().homes == 5
    assert log.retention() is None


def test_retention_counts_the_segment_that_stays_open(open_kafka):
    assert open_kafka(kafka_retention_days=3).retention() == timedelta(days=4)


@pytest.mark.parametrize(
    ("suffix", "configs", "remedy"),
    [
        ("", {"cleanup_policy": "compact,delete", "message_timestamp_type": "LogAppendTime"}, "cleanup.policy=delete"),
        ("", {}, "message.timestamp.type=LogAppendTime"),
        (".meta", {}, "retention.ms=-1"),
    ],
)
def test_an_unsuitable_topic_is_refused_with_the_remedy(suffix, configs, remedy, open_kafka, admin, topic):
    create(admin, topic + suffix, **configs)
    with pytest.raises(SetupError, match=remedy):
        open_kafka().append(records(b"1"))


def test_more_replicas_than_brokers_is_a_setup_error(open_kafka):
    with pytest.raises(SetupError, match=r"(?i)replica"):
        open_kafka(kafka_replicas=3).layout()


def test_topics_are_not_created_against_the_setting(open_kafka, admin, topic):
    with pytest.raises(SetupError, match="does not exist"):
        open_kafka(kafka_create_topics=False).append(records(b"1"))
    assert topic not in admin.list_topics()


def test_a_topic_made_anew_is_another_generation_for_running_clients(open_kafka, admin, topic, closing):
    log = open_kafka()
    ((old, _),) = log.append(records(b"old"))
    subscription = closing(log.subscribe())
    take(subscription, 1)
    admin.delete_topics([topic])
    eventually(lambda: topic not in admin.list_topics())
    ((new, _),) = open_kafka().append(records(b"new"))

    with pytest.raises(OwnershipLostError, match="made anew"):
        subscription.confirm()
    assert new.generation != old.generation
    assert [delivery.position for delivery in take(subscription, 1)] == [new]
    assert log.append(records(b"newer"))[0].position == new._replace(offset=1)


def test_one_record_over_the_topics_limit_refuses_the_whole_call(open_kafka):
    log = open_kafka()
    with pytest.raises(LimitError, match=r"max\.message\.bytes"):
        log.append(records(b"small", b"x" * 2**20))
    assert log.append(records(b"x" * (2**20 - 140)))[0].position.offset == 0


class _NotUtf8(str):
    def encode(self, *_):
        return b"\xff\xfe"


def test_any_codec_null_values_odd_headers_and_wrong_clocks_are_delivered(open_kafka, topic, plain_producer, closing):
    log = open_kafka()
    log.layout()
    codecs = ["gzip", "snappy", "lz4", "zstd"]
    for codec in codecs:
        plain_producer(compression_type=codec).send(topic, codec.encode() * 200, partition=0).get(30)
    producer = plain_producer(linger_ms=200)
    producer.send(topic, None, key=b"\xff", partition=0)
    producer.send(topic, b"odd", headers=[(_NotUtf8("x"), b"1"), ("twice", b"1"), ("twice", b"\xff")], partition=0)
    producer.send(topic, b"from 1970", timestamp_ms=1, partition=0).get(30)

    deliveries = take(closing(log.subscribe()), 7)

    assert payloads(deliveries) == [*(codec.encode() * 200 for codec in codecs), b"", b"odd", b"from 1970"]
    assert deliveries[5].headers == {"\ufffd\ufffd": "1", "twice": "\ufffd"}
    assert deliveries[6].appended_at > datetime.now(UTC) - timedelta(hours=1)


def test_aborted_transactions_are_not_delivered_and_leave_no_lag(open_kafka, topic, plain_producer, closing):
    log = open_kafka()
    log.layout()
    producer = plain_producer(transactional_id=topic)
    producer.init_transactions()
    for payload, end in [(b"aborted", producer.abort_transaction), (b"committed", producer.commit_transaction)]:
        producer.begin_transaction()
        producer.send(topic, payload, partition=0).get(30)
        end()

    subscription = closing(log.subscribe())
    deliveries = take(subscription, 1)
    subscription.commit(deliveries)
    assert payloads(deliveries) == [b"committed"]
    eventually(lambda: not subscription.poll(10) and log.backlog().pending == 0)


def test_records_that_retention_took_are_not_counted_as_pending(open_kafka, admin, topic):
    log = open_kafka()
    log.append(records(b"1", b"2", b"3"))
    admin.delete_records({TopicPartition(topic, log.home("emma")): 2})
    assert log.backlog().pending == 1


@pytest.mark.skipif(not hasattr(os, "fork"), reason="This system has no fork.")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_publishes_on_connections_of_its_own(open_kafka):
    log = open_kafka()
    log.append(records(b"parent"))
    if (child := os.fork()) == 0:
        try:
            log.append(records(b"child"))
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    assert log.append(records(b"parent again"))[0].position.offset == 2


def test_a_broker_that_gives_no_topic_id_is_refused_with_the_least_version():
    old_broker = SimpleNamespace(describe_topics=lambda names: [{"error_code": 0, "partitions": []}])
    with pytest.raises(SetupError, match=r"Kafka 2\.8"):
        topics.describe(old_broker, "events")


def test_a_topic_without_replicas_confirms_only_what_is_on_disk(open_kafka):
    log = open_kafka()
    found = log._cluster.ask(lambda admin: topics.configs(admin, log.layout().topic, log._settings))
    assert found["flush.messages"] == "1"
