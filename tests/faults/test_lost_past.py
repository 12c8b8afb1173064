"""The log and the store come to disagree about the past. Real processes and servers."""

import json

import httpx
import pytest
from kafka import KafkaProducer, TopicPartition

from nightfold.engine.maintenance.backup import backup
from nightfold.engine.maintenance.restore import restore
from nightfold.producers.wire import COMMAND_HEADER
from nightfold.schemas.commands import Erase
from nightfold.schemas.errors import InvalidInputError
from tests.faults import workload
from tests.faults.rig import ASSIGNED, until
from tests.servers.runners import docker_runs, free_port

pytestmark = pytest.mark.servers
copies_files = pytest.mark.skipif(docker_runs(), reason="NOT RUN: copies a server's files, which a container hides")


def add(rig, user, *texts):
    receipts = [
        until(lambda text=text: rig.memory.add(text, user_id=user, idempotency_key=text), "a publish") for text in texts
    ]
    return [outcome.status for receipt in receipts for outcome in rig.memory.wait(receipt, 120)]


def turns(rig, user):
    return [row.text for row in rig.memory.memories(user_id=user, kinds=["episode"])]


def kinds(rig):
    return {incident.kind for incident in rig.memory.status().incidents}


def is_healthy_only_once_acknowledged(rig):
    rig.drain()
    assert not rig.memory.status().healthy
    rig.memory.service.incidents.acknowledge()
    until(lambda: rig.memory.status().healthy, "the pipeline is healthy", 20)


def wipe(rig, weaviate):
    with weaviate.client("") as rest:
        for found in rest.get("schema").json()["classes"]:
            if found["class"].startswith(rig.settings["weaviate_prefix"]):
                rest.delete(f"schema/{found['class']}").raise_for_status()


def expire_all(rig):
    extents = rig.memory.service.backends.log.extents({})
    with rig.admin() as admin:
        admin.delete_records({TopicPartition(e.log, e.partition): e.end for e in extents.values() if e.end})


def test_a_topic_is_made_anew_under_an_idle_worker(rig):
    rig.worker()
    add(rig, "emma", *"abcde")
    with rig.admin() as admin:
        admin.delete_topics([rig.settings["kafka_topic"]])
    later = [f"turn {number}" for number in range(10)]

    assert set(add(rig, "emma", *later)) <= {"stored", "duplicate"}
    assert turns(rig, "emma") == [*"abcde", *later]
    assert kinds(rig) == {"log_replaced"}
    is_healthy_only_once_acknowledged(rig)


@copies_files
def test_kafka_loses_its_tail_and_gives_offsets_out_again(rig, kafka, tmp_path):
    worker = rig.worker(kafka_session_timeout=60)
    add(rig, "noah", "first")
    kafka.copy_data(tmp_path / "older")
    add(rig, "emma", *"abc")
    add(rig, "noah", *"def")
    cursor = rig.memory.changes().cursor
    worker.freeze()
    unread = rig.memory.add("never read", user_id="emma")
    kafka.put_back(tmp_path / "older")
    # The log grows past the worker's place before the worker looks at it.
    later = [f"turn {number}" for number in range(6)]
    receipt = until(lambda: rig.memory.publish([{"user_id": "emma", "content": t, "event_id": t} for t in later]), "ok")
    worker.thaw()

    assert {outcome.status for outcome in rig.memory.wait(receipt, 120)} == {"stored"}
    assert turns(rig, "emma") == [*"abc", *later]
    assert [outcome.status for outcome in rig.memory.outcomes(unread)] == ["lost"]
    assert rig.memory.erase(user_id="noah").counts["episode"] == 4
    assert turns(rig, "noah") == []
    add(rig, "emma", *"uvwxyz")
    with pytest.raises(InvalidInputError, match="may have been missed"):
        rig.memory.changes(cursor)
    assert kinds(rig) == {"log_went_back"}
    is_healthy_only_once_acknowledged(rig)


def test_records_that_expire_unread_are_lost_until_that_is_acknowledged(rig):
    first = rig.worker()
    add(rig, "emma", "kept")
    first.stop()
    turn = rig.memory.add("expired", user_id="emma")
    erasure = rig.memory.service.pipeline.send([Erase(tenant="default", user_id="emma")])
    expire_all(rig)
    assert [(found.kind, found.records) for found in rig.memory.status().incidents] == [("records_lost", 2)]

    port = free_port()
    rig.worker(metrics_port=port)
    assert add(rig, "emma", "later") == ["stored"]
    assert [outcome.status for receipt in (turn, erasure) for outcome in rig.memory.wait(receipt)] == ["lost", "lost"]
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=30) as probes:
        assert [probes.get(path).status_code for path in ("/readyz", "/readyz?exclude=incidents")] == [503, 200]
        assert "nightfold_incidents 1.0" in probes.get("/metrics").text
        is_healthy_only_once_acknowledged(rig)
        assert probes.get("/readyz").status_code == 200


def test_a_wiped_store_is_caught_up_with_the_key_that_it_held(rig, weaviate, connect):
    del rig.settings["command_key"]
    rig.memory.close()
    rig.memory = connect(rig)
    first = rig.worker()
    add(rig, "emma", *"ab")
    add(rig, "noah", "to be erased")
    rig.memory.erase(user_id="noah")
    rig.memory.remember("The shed is red.", user_id="emma", key="shed")
    rig.drain()
    first.stop()
    rig.memory.close()
    wipe(rig, weaviate)
    rig.memory = connect(rig)
    assert kinds(rig) == {"store_went_back"}

    rig.worker().await_log("The log and the store disagree")
    is_healthy_only_once_acknowledged(rig)
    assert (turns(rig, "emma"), turns(rig, "noah")) == ([*"ab"], [])
    assert rig.memory.get_by_key("shed", user_id="emma")
    assert rig.memory.dead_letters(all_tenants=True) == []


@copies_files
def test_a_store_that_is_put_back_under_a_running_worker_is_caught_up(rig, weaviate, tmp_path):
    rig.worker()
    add(rig, "emma", "I play the oboe.")
    add(rig, "noah", "to be erased")
    weaviate.copy_data(tmp_path / "older")
    add(rig, "emma", *"abc")
    rig.memory.erase(user_id="noah")
    assert rig.memory.search("oboe", user_id="emma")
    weaviate.put_back(tmp_path / "older")

    assert add(rig, "emma", "I own a kayak.") == ["stored"]
    until(lambda: not turns(rig, "noah"), "the erasure is applied again")
    assert turns(rig, "emma") == ["I play the oboe.", *"abc", "I own a kayak."]
    assert "kayak" in rig.memory.search("kayak", user_id="emma")[0].text
    assert kinds(rig) == {"store_went_back"}
    is_healthy_only_once_acknowledged(rig)


@copies_files
def test_a_store_that_is_put_back_in_the_middle_of_a_batch_is_caught_up(rig, weaviate, events, tmp_path):
    """The worker sees no outage."""
    rig.publish(events[:30])
    first = rig.worker()
    rig.drain()
    weaviate.copy_data(tmp_path / "older")
    rig.publish(events[30:60])
    rig.drain()
    first.stop()
    rig.publish(events[60:])
    worker = rig.worker("freeze", kafka_session_timeout=90)
    worker.await_freeze()
    weaviate.put_back(tmp_path / "older")
    worker.thaw()

    rig.drain()
    assert workload.stored_event_ids(rig.memory) == sorted(rig.acknowledged)
    assert kinds(rig) == {"store_went_back"}


def test_a_backup_and_the_log_together_bring_a_lost_store_back(rig, connect, tmp_path):
    """The way back that docs/operations.md gives, where the log no longer reaches to the beginning."""
    first = rig.worker()
    add(rig, "emma", "in the backup")
    rig.drain()
    backup(rig.memory.service, tmp_path / "backup")
    expire_all(rig)
    add(rig, "emma", "in the log")
    rig.drain()
    first.stop()

    rig.settings["weaviate_prefix"] += "New"
    rig.memory.close()
    rig.memory = connect(rig)
    restore(rig.memory.service, tmp_path / "backup")
    rig.worker().await_log("The log and the store disagree")
    assert kinds(rig) == {"store_went_back"}
    is_healthy_only_once_acknowledged(rig)
    assert turns(rig, "emma") == ["in the backup", "in the log"]


def test_a_plain_producer_can_neither_erase_nor_halt_and_its_transactions_raise_no_alarm(rig, connect):
    del rig.settings["command_key"]
    rig.memory.close()
    rig.memory = connect(rig)
    first = rig.worker()
    first.await_log(ASSIGNED)
    add(rig, "emma", "kept")
    topic, erase = rig.settings["kafka_topic"], Erase(tenant="default", user_id="emma").model_dump_json().encode()
    framed = b"\0\0\0\0\7" + json.dumps({"user_id": "emma", "content": "framed"}).encode()
    producer = KafkaProducer(bootstrap_servers=rig.settings["kafka_servers"], transactional_id=topic)
    producer.init_transactions()
    for payload, headers in (erase, [(COMMAND_HEADER, b"1")]), (b"{}", [(COMMAND_HEADER, b"99")]), (framed, []):
        producer.begin_transaction()
        producer.send(topic, payload, b"emma", headers)
        producer.commit_transaction()
    producer.close()
    rig.drain()
    first.stop()
    rig.worker()

    assert add(rig, "emma", "later") == ["stored"]
    assert turns(rig, "emma") == ["kept", "framed", "later"]
    assert ["not signed" in letter.reason for letter in rig.memory.dead_letters(all_tenants=True)] == [True, True]
    assert rig.memory.status().problems == []
