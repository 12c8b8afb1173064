import contextlib

import pytest
from kafka import KafkaAdminClient, KafkaProducer

from nightfold.schemas.settings.combined import load_settings
from nightfold.storage.kafka.log import KafkaLog
from nightfold.storage.sqlite.log import SqliteLog


@pytest.fixture
def closing():
    """Returns its argument, and closes it after the test."""
    with contextlib.ExitStack() as stack:
        yield lambda thing: stack.enter_context(contextlib.closing(thing))


@pytest.fixture
def open_sqlite(tmp_path, closing):
    return lambda: closing(SqliteLog(tmp_path))


@pytest.fixture
def open_kafka(kafka_settings, closing):
    defaults = kafka_settings | {"kafka_partitions": 3}
    return lambda **overrides: closing(KafkaLog(load_settings(**defaults | overrides)))


@pytest.fixture
def topic(kafka_settings):
    return kafka_settings["kafka_topic"]


@pytest.fixture
def admin(kafka_settings, closing):
    return closing(KafkaAdminClient(bootstrap_servers=kafka_settings["kafka_servers"]))


@pytest.fixture
def plain_producer(kafka_settings, closing):
    return lambda **options: closing(KafkaProducer(bootstrap_servers=kafka_settings["kafka_servers"], **options))
