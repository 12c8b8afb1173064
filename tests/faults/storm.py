"""The faults of the long crash test, on one node of each server or on three."""

import random
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from kafka import TopicPartition

import nightfold
from nightfold.engine.maintenance import lease
from nightfold.engine.maintenance.backup import backup
from nightfold.schemas.edits import RunRequest
from tests.faults import workload
from tests.faults.rig import ASSIGNED, PATIENCE, Process, until

SESSION_SECONDS = 4
DRAIN_SECONDS = 1800


class Storm:
    """Each fault ends with the servers up and a full crew of workers started."""

    def __init__(self, rig, kafka, weaviate, workers, seed):
        self.rig, self.kafka, self.weaviate, self.chance = rig, kafka, weaviate, random.Random(seed)
        self.is_cluster = len(kafka.nodes) > 1
        self.hired = []
        self.crew = [self.hire() for _ in range(workers)]
        self.struck, self.struck_while_busy = Counter(), 0

    def plan(self, count):
        """Each kind comes once before any comes again."""
        mix = [
            *[self.kill_kafka, self.kill_weaviate, self.kill_worker, self.freeze_worker, self.kill_worker_and_weaviate],
            *[self.terminate_worker, self.refuse_writes, self.restart_kafka, self.add_partitions],
            *[self.replay_from_zero, self.kill_kafka, self.kill_weaviate, self.kill_worker, self.kill_worker],
        ]
        faults = [mix[index % len(mix)] for index in range(count)]
        self.chance.shuffle(faults)
        return faults

    def strike(self, fault, events):
        with self.publishing(events):
            fault()
        self.note(fault)

    @contextmanager
    def publishing(self, events):
        """Entered a moment after the workers have begun on them."""
        with ThreadPoolExecutor(1) as publisher:
            published = publisher.submit(self.rig.publish, events)
            time.sleep(self.chance.uniform(0.05, 0.6))
            self.struck_while_busy += until(self.rig.memory.service.backends.log.backlog, "Kafka answers").pending > 0
            yield
            published.result()

    def note(self, fault):
        self.struck[fault.__name__] += 1
        self.await_crew()
        print(f"{time.strftime('%X')} {self.struck.total():3} {fault.__name__}", file=sys.stderr)

    def kill_worker(self):
        self._replace(Process.kill)

    def terminate_worker(self):
        self._replace(Process.stop)

    def freeze_worker(self):
        worker = self.chance.choice(self.crew)
        worker.freeze()
        time.sleep(SESSION_SECONDS + 3)
        worker.thaw()

    def kill_kafka(self):
        """The leader of a partition. In a cluster, all work is done before it comes back."""
        leaders = until(self.rig.memory.service.backends.log.layout, "Kafka answers").topic.leaders
        broker = self.kafka.nodes[self.chance.choice(list(leaders.values())) - 1]
        broker.kill()
        if self.is_cluster:
            self.rig.drain(DRAIN_SECONDS)
        self._start(broker)

    def restart_kafka(self):
        broker = self.chance.choice(self.kafka.nodes)
        broker.stop()
        self._start(broker)

    def kill_weaviate(self):
        """Raft's leader. In a cluster, another node has to answer a search before it comes back."""
        leader = until(self.weaviate.nodes[0].leader, "Weaviate has a leader")
        leader.kill()
        for node in [node for node in self.weaviate.nodes if node is not leader][:1]:
            with nightfold.connect(**self.rig.settings | node.settings) as memory:
                until(lambda memory=memory: memory.search("live", user_id="user-0", track=False), "a search finds")
        leader.start()

    def kill_worker_and_weaviate(self):
        """No worker is left that knows which write was cut off."""
        leader = until(self.weaviate.nodes[0].leader, "Weaviate has a leader")
        leader.kill()
        for worker in self.crew:
            worker.kill()
        leader.start()
        self.crew = [self.hire() for _ in self.crew]

    def refuse_writes(self):
        with self.weaviate.nodes[0].read_only(self.rig.settings["weaviate_prefix"]):
            time.sleep(2)

    def add_partitions(self):
        topic = self.rig.memory.service.backends.log.layout().topic
        with self.rig.admin() as admin:
            admin.create_partitions({topic.name: len(topic.leaders) + 1})

    def replay_from_zero(self):
        with self.without_workers(), self.rig.admin() as admin:
            admin.delete_groups([self.rig.settings["kafka_group"]])

    def kill_mid_consolidation(self):
        """The night after a day of events. It is asked for twice, as by two schedulers."""
        runs, run_id = self.rig.memory.service.runs, f"night-{self.struck.total()}"
        for _ in range(2):
            until(lambda: runs.consolidate("default", RunRequest(), wait=False, run_id=run_id), "a run is asked for")
        until(lambda: self.rig.memory.run(run_id).scopes, "the run has begun")
        self.struck_while_busy += self.rig.memory.run(run_id).pending > 0
        self.kill_worker()
        self.note(self.kill_mid_consolidation)

    @contextmanager
    def without_workers(self):
        for worker in self.crew:
            worker.stop()
        until(lambda: self.rig.memory.service.backends.log.backlog().workers == 0, "the group is empty")
        yield
        self.crew = [self.hire() for _ in self.crew]

    def await_crew(self):
        for worker in self.crew:
            worker.await_log(ASSIGNED)

    def hire(self):
        """Each on the next node of Weaviate, as a load balancer would spread them."""
        node = self.weaviate.nodes[len(self.hired) % len(self.weaviate.nodes)]
        self.hired.append(self.rig.worker(**node.settings))
        return self.hired[-1]

    def _replace(self, end):
        place = self.chance.randrange(len(self.crew))
        end(self.crew[place])
        self.crew[place] = self.hire()

    def _start(self, broker):
        broker.start()
        until(self._is_in_sync, "every replica is in sync")

    def _is_in_sync(self):
        topics = self.rig.memory.service.backends.log._cluster.ask(lambda admin: admin.describe_topics())
        return all(len(p["isr_nodes"]) == len(self.kafka.nodes) for topic in topics for p in topic["partitions"])


class Losses:
    """Faults after which the log and the store disagree. Each is followed by the runbook's way back."""

    def __init__(self, storm):
        self.storm, self.rig = storm, storm.rig
        self.announced = set()
        """What a reader of the change feed had when Kafka lost its tail."""
        self.sent_again = self.unreported = self.false_alarms = 0

    def plan(self):
        """The wipe comes first, while the log still reaches to the beginning."""
        later = [self.put_back_store, self.lose_tail, self.make_topic_anew, self.expire_unread, self.restore_twice]
        self.storm.chance.shuffle(later)
        return [self.wipe_store, *later]

    def strike(self, fault, events):
        self.catch_up()
        self.false_alarms += len(self.rig.memory.status().incidents)
        self.rig.receipts.clear()
        kind = fault(events[: len(events) // 2], events[len(events) // 2 :])
        self.catch_up()
        self.unreported += kind not in {incident.kind for incident in self.rig.memory.status().incidents}
        outcomes = [outcome for receipt in self.rig.receipts for outcome in self.rig.memory.wait(receipt, PATIENCE)]
        lost = {outcome.event_id for outcome in outcomes if outcome.status == "lost"}
        self.rig.publish([event for event in events if event["event_id"] in lost])
        self.sent_again += len(lost)
        self.rig.memory.service.incidents.acknowledge()
        self.storm.note(fault)

    def catch_up(self):
        """By the store's own checkpoints: the group's offsets do not go back with it."""

        def is_level():
            service = self.rig.memory.service
            reached = {(c.generation, c.partition, c.offset) for c in service.backends.tables.checkpoints.find()}
            return all((e.generation, e.partition, e.end) in reached for e in service.backends.log.extents({}).values())

        until(is_level, "the store has caught up", DRAIN_SECONDS)

    def wipe_store(self, first, second):
        with self.storm.publishing(first + second):
            self.storm.weaviate.put_back(None)
        return "store_went_back"

    def put_back_store(self, first, second):
        self.storm.weaviate.copy_data(copy := self.rig.folder / "older-store")
        self.rig.publish(first)
        self.catch_up()
        with self.storm.publishing(second):
            self.storm.weaviate.put_back(copy)
        return "store_went_back"

    def lose_tail(self, first, second):
        self.storm.kafka.copy_data(copy := self.rig.folder / "older-log")
        self.rig.publish(first)
        self.catch_up()
        self.announced |= until(lambda: workload.announcements(self.rig.memory), "the feed is read")
        for worker in self.storm.crew:
            worker.freeze()
        self.rig.publish(second[::2])
        self.storm.kafka.put_back(copy)
        self.rig.publish(second[1::2])
        for worker in self.storm.crew:
            worker.thaw()
        return "log_went_back"

    def make_topic_anew(self, first, second):
        with self.storm.publishing(first), self.rig.admin() as admin:
            admin.delete_topics([self.rig.settings["kafka_topic"]])
        self.rig.publish(second)
        return "log_replaced"

    def expire_unread(self, first, second):
        with self.storm.without_workers(), self.rig.admin() as admin:
            self.rig.publish(first)
            extents = self.rig.memory.service.backends.log.extents({}).values()
            admin.delete_records({TopicPartition(e.log, e.partition): e.end for e in extents if e.end})
        self.rig.publish(second)
        return "records_lost"

    def restore_twice(self, first, second):
        """A lost store comes back from a backup that was made under load, and two operators restore it at once."""
        rig, file = self.rig, self.rig.folder / "backup"
        with self.storm.publishing(first):
            backup(rig.memory.service, file)
        rig.publish(second)
        self.catch_up()
        with self.storm.without_workers():
            rig.settings["weaviate_prefix"] += "New"
            rig.memory.close()
            rig.memory = nightfold.connect(**rig.settings)
            job = rig.run("nightfold", "restore", file)
            until(
                lambda: rig.memory.service.backends.base_store.ledger.count(lease.TABLE),
                "the first job holds its lease",
            )
            job.freeze()
            rival = rig.run("nightfold", "restore", file)
            assert rival.wait(PATIENCE), "the second job should be refused"
            assert "Another reindex or restore" in " ".join(rival.output().split()), rival.output()
            job.thaw()
            assert job.wait(DRAIN_SECONDS) == 0, job.output()
        return "store_went_back"
