"""The long crash test: faults strike real workers, Kafka and Weaviate while events stream in.

    python -m benchmarks.faults

It starts servers of its own, and fails unless every acknowledged event is stored exactly once and the active memories
equal those of an undisturbed run.
"""

import argparse
import json
import random
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

from nightfold.schemas.edits import RunRequest
from tests.faults import workload
from tests.faults.rig import ASSIGNED, OUTAGE, Process, Rig, until
from tests.servers.kafka import Kafka
from tests.servers.weaviate import Weaviate

Events = list[dict[str, Any]]

SESSION_SECONDS = 4
DRAIN_SECONDS = 1800
EVENTS_PER_USER = 200
DAYS = 2


class Storm:
    """Each fault ends with the servers up and a full crew of workers started."""

    def __init__(self, rig: Rig, kafka: Kafka, weaviate: Weaviate, workers: int, seed: int) -> None:
        self.rig, self.kafka, self.weaviate, self.chance = rig, kafka, weaviate, random.Random(seed)
        self.crew = [self._hire() for _ in range(workers)]
        self.struck: Counter[str] = Counter()
        self.struck_while_busy = 0

    def plan(self, count: int) -> list[Callable[[], None]]:
        mix = [
            *[self.kill_worker] * 4,
            *[self.freeze_worker, self.terminate_worker, self.kill_kafka, self.kill_weaviate] * 2,
            *[self.refuse_writes, self.restart_kafka, self.add_partitions, self.replay_from_zero],
        ]
        faults = [mix[index % len(mix)] for index in range(count)]
        self.chance.shuffle(faults)
        return faults

    def strike(self, fault: Callable[[], None], events: Events) -> None:
        """While `events` are being published, and a moment after the workers have begun on them."""
        with ThreadPoolExecutor(1) as publisher:
            published = publisher.submit(self.rig.publish, events)
            time.sleep(self.chance.uniform(0.05, 0.6))
            self.struck_while_busy += until(self.rig.memory.service.log.backlog, "Kafka answers").pending > 0
            fault()
            published.result()
        self.struck[fault.__name__] += 1
        for worker in self.crew:
            worker.await_log(ASSIGNED)
        print(f"{self.struck.total():3} {fault.__name__}", file=sys.stderr)

    def kill_worker(self) -> None:
        self._replace(Process.kill)

    def terminate_worker(self) -> None:
        self._replace(Process.stop)

    def freeze_worker(self) -> None:
        worker = self.chance.choice(self.crew)
        worker.freeze()
        time.sleep(SESSION_SECONDS + 3)
        worker.thaw()

    def kill_kafka(self) -> None:
        self.kafka.kill()
        self.kafka.start()

    def restart_kafka(self) -> None:
        self.kafka.stop()
        self.kafka.start()

    def kill_weaviate(self) -> None:
        self.weaviate.kill()
        self.weaviate.start()

    def refuse_writes(self) -> None:
        with self.weaviate.read_only(self.rig.settings["weaviate_prefix"]):
            time.sleep(2)

    def add_partitions(self) -> None:
        topic = self.rig.memory.service.log.layout().topic
        with self.rig.admin() as admin:
            admin.create_partitions({topic.name: len(topic.leaders) + 1})

    def replay_from_zero(self) -> None:
        for worker in self.crew:
            worker.stop()
        until(lambda: self.rig.memory.service.log.backlog().workers == 0, "the group is empty")
        with self.rig.admin() as admin:
            admin.delete_groups([self.rig.settings["kafka_group"]])
        self.crew = [self._hire() for _ in self.crew]

    def kill_mid_consolidation(self) -> None:
        """The night after a day of events. It is asked for twice, as by two schedulers."""
        runs, run_id = self.rig.memory.service.consolidation, f"night-{self.struck.total()}"
        for _ in range(2):
            runs.consolidate("default", RunRequest(), wait=False, run_id=run_id)
        until(lambda: self.rig.memory.run(run_id).scopes, "the run has begun")
        self.struck_while_busy += self.rig.memory.run(run_id).pending > 0
        self.kill_worker()
        self.struck["kill_mid_consolidation"] += 1

    def _replace(self, end: Callable[[Process], None]) -> None:
        place = self.chance.randrange(len(self.crew))
        end(self.crew[place])
        self.crew[place] = self._hire()

    def _hire(self) -> Process:
        worker: Process = self.rig.worker()
        return worker


def split(events: Events, parts: int) -> list[Events]:
    return [events[len(events) * part // parts : len(events) * (part + 1) // parts] for part in range(parts)]


def weather(storm: Storm, days: list[Events], faults: int) -> None:
    plan = storm.plan(faults - len(days))
    for worker in storm.crew:
        worker.await_log(ASSIGNED)
    for number, events in enumerate(days):
        todays = plan[number :: len(days)]
        for fault, share in zip(todays, split(events, len(todays)), strict=True):
            storm.strike(fault, share)
        storm.rig.drain(DRAIN_SECONDS)
        storm.kill_mid_consolidation()
        storm.rig.drain(DRAIN_SECONDS)


def audit(storm: Storm, expected: dict[str, list[Any]]) -> dict[str, Any]:
    rig = storm.rig
    stored, found = Counter(workload.stored_event_ids(rig.memory)), workload.active_memories(rig.memory)
    return {
        "faults": dict(storm.struck),
        "faults_with_work_pending": storm.struck_while_busy,
        "outages_waited_out": sum(len(process.logged(OUTAGE)) for process in rig.processes),
        "batches_fenced": sum(len(process.logged("Partitions moved")) for process in rig.processes),
        "acknowledged": len(set(rig.acknowledged)),
        "active_memories": sum(map(len, found.values())),
        "harm": {
            "lost": len(set(rig.acknowledged) - stored.keys()),
            "doubled": sum(count > 1 for count in stored.values()),
            "dead_letters": rig.memory.status().dead_letters,
            "users_who_differ": sum(found.get(user) != expected.get(user) for user in found.keys() | expected.keys()),
            "crashed_workers": sum(process.poll() not in (None, 0, -9) for process in rig.processes),
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--events", type=int, default=20_000)
    parser.add_argument("--workers", type=int, default=3)
    parser.add_argument("--faults", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1, help="for the order and moments of the faults")
    options = parser.parse_args()
    if options.faults < 2 * DAYS:
        parser.error(f"--faults must be at least {2 * DAYS}")

    users = max(options.events // EVENTS_PER_USER, 1)
    days = split(workload.conversations(options.events, users, workload.three_weeks_ago()), DAYS)
    with tempfile.TemporaryDirectory() as scratch, Kafka() as kafka, Weaviate() as weaviate:
        expected = workload.undisturbed(Path(scratch) / "undisturbed", *days)
        settings = kafka.fresh_settings() | weaviate.fresh_settings()
        settings |= {"kafka_partitions": 2 * options.workers, "kafka_session_timeout": SESSION_SECONDS}
        with closing(Rig(Path(scratch), settings)) as rig:
            storm, started = Storm(rig, kafka, weaviate, options.workers, options.seed), time.monotonic()
            weather(storm, days, options.faults)
            result = {"seconds": round(time.monotonic() - started)} | audit(storm, expected)
    print(json.dumps(result, indent=2))
    sys.exit(any(result["harm"].values()))


if __name__ == "__main__":
    main()
