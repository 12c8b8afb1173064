"""Servers that die or refuse writes while a worker is in the middle of a batch. Real processes and servers."""

import signal

import pytest

from nightfold.schemas.errors import UnavailableError
from tests.faults.rig import OUTAGE

pytestmark = pytest.mark.servers


def caught_mid_batch(rig, events):
    """Some events are stored, and a worker stands frozen in a write of the next. Its session outlasts the freeze."""
    rig.publish(events[:50])
    first = rig.worker()
    rig.drain()
    first.stop()
    rig.publish(events[50:120])
    worker = rig.worker("freeze", kafka_session_timeout=10, kafka_timeout=3)
    worker.await_freeze()
    return worker


def search(memory):
    return memory.search("Where do I live?", user_id="user-1")


def test_kafka_is_killed_and_restarted_and_search_works_meanwhile(rig, kafka, events, unharmed, connect):
    worker = caught_mid_batch(rig, events)
    kafka.kill()
    worker.thaw()
    worker.await_log(OUTAGE)

    assert search(rig.memory)
    with connect(rig) as newcomer:
        assert search(newcomer)
        with pytest.raises(UnavailableError, match="Kafka"):
            newcomer.publish(events[120])
        assert not newcomer.status().healthy

    kafka.launch()
    rig.publish(events[120:])
    unharmed(rig)


def test_weaviate_is_killed_and_restarted_and_publishing_works_meanwhile(rig, weaviate, events, unharmed):
    worker = caught_mid_batch(rig, events)
    weaviate.kill()
    worker.thaw()
    worker.await_log(OUTAGE)

    with pytest.raises(UnavailableError, match="Weaviate") as raised:
        search(rig.memory)
    assert raised.value.retryable
    rig.publish(events[120:])

    weaviate.start()
    unharmed(rig)


def test_search_ends_at_its_deadline_while_weaviate_hangs(rig, weaviate, events, connect):
    rig.publish(events[:30])
    rig.worker()
    rig.drain()
    with connect(rig, weaviate_timeout=1) as memory:
        assert search(memory)
        weaviate.signal(signal.SIGSTOP)
        try:
            with pytest.raises(UnavailableError, match="no answer within 1 s"):
                search(memory)
        finally:
            weaviate.signal(signal.SIGCONT)
        assert search(memory)


def test_weaviate_refuses_writes_as_on_a_full_disk(rig, weaviate, events, unharmed):
    worker = caught_mid_batch(rig, events)
    with weaviate.read_only(rig.settings["weaviate_prefix"]):
        worker.thaw()
        worker.await_log(OUTAGE, times=2)
        rig.publish(events[120:])
        assert search(rig.memory)
        assert rig.memory.status().lag > 0
    unharmed(rig)
