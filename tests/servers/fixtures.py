"""A pytest plugin: one Kafka and one Weaviate per run, and a fresh topic or prefix per test."""

import contextlib
import os

import pytest

from tests.servers.install import MissingToolError
from tests.servers.kafka import Kafka
from tests.servers.weaviate import Weaviate

# Read on import, since tests run with the NIGHTFOLD_ variables cleared.
REQUIRED = os.environ.get("NIGHTFOLD_TEST_REQUIRE_SERVERS") == "1"


@contextlib.contextmanager
def running(server):
    """Start a server for a test, or skip the test saying how to get one."""
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(server)
        except MissingToolError as error:
            (pytest.fail if REQUIRED else pytest.skip)(str(error))
        yield server


@pytest.fixture(scope="session")
def kafka():
    with running(Kafka()) as server:
        yield server


@pytest.fixture(scope="session")
def weaviate():
    with running(Weaviate()) as server:
        yield server


@pytest.fixture
def kafka_settings(kafka):
    kafka.start()  # An earlier test may have failed while it was down.
    return kafka.fresh_settings()


@pytest.fixture
def weaviate_settings(weaviate):
    weaviate.start()
    return weaviate.fresh_settings()
