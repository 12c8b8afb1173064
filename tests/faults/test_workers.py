"""Workers and schedulers that die, freeze, come and go. Real processes, on real Kafka and Weaviate."""

import json
import signal
from contextlib import closing

import pytest
from kafka import KafkaProducer

from nightfold.schemas.commands import Erase
from nightfold.schemas.edits import RunRequest
from tests.faults import workload
from tests.faults.rig import ASSIGNED, OUTAGE, PATIENCE, Rig, until

pytestmark = pytest.mark.servers


def test_kill_in_the_middle_of_a_batch(rig, events, unharmed):
    rig.publish(events)
    assert rig.worker("kill").wait(PATIENCE) == -signal.SIGKILL
    assert rig.memory.status().lag > 0
    rig.worker()
    unharmed(rig)


def test_kill_in_the_middle_of_a_consolidation(rig, events, unharmed):
    rig.publish(events)
    first = rig.worker()
    rig.drain()
    first.stop()
    run = rig.memory.service.runs.consolidate("default", RunRequest(), wait=False)
    assert rig.worker("kill").wait(PATIENCE) == -signal.SIGKILL
    assert rig.memory.run(run.run_id).pending > 0

    rig.worker()
    unharmed(rig, consolidate=False)
    assert rig.memory.run(run.run_id).pending == 0


@pytest.mark.parametrize("erase", [False, True])
def test_a_worker_frozen_past_its_session_resumes_its_write(erase, rig, events, unharmed):
    """Meanwhile another has done its batch and all after it, and may have erased the user whom it is writing."""
    rig.publish(events)
    stale = rig.worker("freeze")
    stale.await_freeze()
    rig.worker()
    rig.drain()
    rig.memory.consolidate()
    erased = [stale.logged("Sabotage")[0]["user"]] if erase else []
    for user in erased:
        rig.memory.erase(user_id=user)

    assigned = len(stale.logged(ASSIGNED))
    stale.thaw()
    stale.await_log("Partitions moved")
    stale.await_log(ASSIGNED, assigned + 1)
    unharmed(rig, erased=erased)


def test_a_worker_frozen_in_an_erasure_takes_nothing_that_was_said_since(rig):
    rig.memory.add("before", user_id="emma")
    rig.memory.service.pipeline.send([Erase(tenant="default", user_id="emma")])
    stale = rig.worker("freeze-erasing")
    stale.await_freeze()
    rig.worker()
    rig.memory.wait(rig.memory.add("after", user_id="emma"), PATIENCE)

    stale.thaw()
    stale.await_log("Partitions moved")
    rig.drain()
    assert [row.text for row in rig.memory.memories(user_id="emma")] == ["after"]


def test_workers_join_and_leave_on_sigterm(rig, events, unharmed):
    workers = [rig.worker(), rig.worker()]
    for worker in workers:
        worker.await_log(ASSIGNED)
    rig.publish(events[:60])
    workers[0].stop()
    assert rig.memory.status().workers == 1, "it should leave the group, not be timed out of it"
    late = rig.worker()
    for event in events[60:100]:
        rig.publish([event])
    late.await_log(ASSIGNED)
    rig.publish(events[100:])
    workers[1].stop()
    unharmed(rig)


def test_every_write_of_every_batch_partly_fails_once(rig, events, unharmed):
    rig.publish(events)
    worker = rig.worker("fail")
    unharmed(rig)
    assert len(worker.logged(OUTAGE)) > 20
    assert {outcome.status for outcome in rig.memory.wait()} == {"stored"}


def test_replay_from_offset_zero_changes_nothing_and_brings_nothing_back(rig, events, unharmed):
    rig.publish(events)
    first = rig.worker()
    unharmed(rig)
    rig.memory.erase(user_id="user-0")
    rig.memory.add("I live in Tallinn.", user_id="user-0")
    rig.memory.forget(next(iter(rig.memory.memories(user_id="user-1", kinds=["fact"]))).id, user_id="user-1")
    rig.drain()
    first.stop()

    def everything():
        return {user: rig.memory.export(user_id=user).memories for user in rig.memory.users()}

    before = everything()
    with rig.admin() as admin:
        admin.delete_groups([rig.settings["kafka_group"]])
    assert rig.memory.status().lag > len(events)
    rig.worker()
    rig.drain()
    assert everything() == before


def test_two_schedulers_make_one_run(rig, events, unharmed):
    rig.publish(events)
    worker = rig.worker()
    rig.drain()
    worker.stop()
    # With no worker, neither finds the other's work done: both ask for every user.
    schedulers = [rig.run("nightfold", "consolidator") for _ in range(2)]
    until(lambda: rig.memory.status().lag == 2 * 6, "both schedulers have asked")
    rig.worker()

    unharmed(rig, consolidate=False)
    (run,) = rig.memory.runs()
    assert (run.scopes, run.pending) == (6, 0)
    for scheduler in schedulers:
        scheduler.stop()


def test_partitions_are_added_and_a_plain_client_uses_them(rig, events, unharmed):
    workers = [rig.worker(), rig.worker()]
    rig.publish(events[:60])
    for worker in workers:
        worker.await_log(ASSIGNED)
    servers, topic, log = rig.settings["kafka_servers"], rig.settings["kafka_topic"], rig.memory.service.backends.log
    with rig.admin() as admin:
        admin.create_partitions({topic: 8})
    until(lambda: len(log.layout().topic.leaders) == 8, "the partitions are there")

    with closing(KafkaProducer(bootstrap_servers=servers)) as producer:
        sent = [producer.send(topic, json.dumps(e).encode(), e["user_id"].encode()).get(30) for e in events[60:110]]
    assert max(record.partition for record in sent) >= 3
    rig.acknowledged += [event["event_id"] for event in events[60:110]]
    rig.publish(events[110:])
    unharmed(rig)


def test_moving_to_a_new_topic_changes_the_partition_count(rig, events, unharmed, tmp_path):
    rig.publish(events[:80])
    worker = rig.worker()
    rig.drain()
    worker.stop()
    (tmp_path / "moved").mkdir()
    wider = {"kafka_topic": f"{rig.settings['kafka_topic']}-wider", "kafka_partitions": 5}
    with closing(Rig(tmp_path / "moved", rig.settings | wider)) as moved:
        moved.acknowledged = rig.acknowledged
        moved.publish(events[70:])
        moved.worker()
        unharmed(moved, read_earlier=workload.announcements(rig.memory))


def test_json_with_no_key_and_no_id_becomes_searchable_after_garbage(rig):
    rig.worker().await_log(ASSIGNED)
    garbage = [b"\xff\xfe", b"", b"{not json", b"[]", b'{"content": "nobody said this"}', b"[" * 100_000]
    event = json.dumps({"user_id": "emma", "content": "I'm allergic to peanuts."}).encode()
    not_her_home = (rig.memory.service.backends.log.home("emma") + 1) % 3
    with closing(KafkaProducer(bootstrap_servers=rig.settings["kafka_servers"])) as producer:
        for value in [*garbage, event]:
            producer.send(rig.settings["kafka_topic"], value, partition=not_her_home).get(30)
    rig.drain()

    hits = rig.memory.search("What must she not eat?", user_id="emma", kinds=["fact"])
    assert "peanuts" in hits[0].text
    assert len(workload.stored_event_ids(rig.memory)) == 1
    assert len(rig.memory.dead_letters(all_tenants=True)) == len(garbage)
