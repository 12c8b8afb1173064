"""The long crash test: faults strike real workers, Kafka and Weaviate while events stream in.

    python -m benchmarks.faults [--nodes 3]

It starts servers of its own, natively. Six faults make the log and the store disagree; after those it sends again what
Nightfold calls lost, and nothing else. It fails unless every acknowledged event is then stored exactly once, the active
memories equal those of an undisturbed run on every node, and the change feed has told of them all.
"""

import argparse
import json
import secrets
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import nightfold
from tests.faults import workload
from tests.faults.rig import OUTAGE, Rig
from tests.faults.storm import DRAIN_SECONDS, SESSION_SECONDS, Losses, Storm
from tests.servers.kafka import Kafka
from tests.servers.runners import Cluster, docker_runs
from tests.servers.weaviate import Weaviate

Events = list[dict[str, Any]]

EVENTS_PER_USER = 200
DAYS, LOSSES = 2, 6


def split(items: list[Any], parts: int) -> list[list[Any]]:
    return [items[len(items) * part // parts : len(items) * (part + 1) // parts] for part in range(parts)]


def weather(storm: Storm, losses: Losses, days: list[Events], faults: int) -> None:
    plan = [partial(storm.strike, fault) for fault in storm.plan(faults - len(days) - LOSSES)]
    places = sorted(storm.chance.sample(range(1, len(plan) + LOSSES), LOSSES))
    for place, fault in zip(places, losses.plan(), strict=True):
        plan.insert(place, partial(losses.strike, fault))
    storm.await_crew()
    storm.rig.publish(days[0][: EVENTS_PER_USER // 2])
    losses.catch_up()
    for events, todays in zip([days[0][EVENTS_PER_USER // 2 :], *days[1:]], split(plan, len(days)), strict=True):
        for strike, share in zip(todays, split(events, len(todays)), strict=True):
            strike(share)
        storm.rig.drain(DRAIN_SECONDS)
        storm.kill_mid_consolidation()
        storm.rig.drain(DRAIN_SECONDS)


def harm_on(node: Weaviate, rig: Rig, expected: dict[str, list[Any]]) -> Counter[str]:
    with nightfold.connect(**rig.settings | node.settings) as memory:
        stored, found = Counter(workload.stored_event_ids(memory)), workload.active_memories(memory)
    return Counter(
        missing=len(set(rig.acknowledged) - stored.keys()),
        doubled=sum(count > 1 for count in stored.values()),
        users_who_differ=sum(found.get(user) != expected.get(user) for user in found.keys() | expected.keys()),
    )


def audit(storm: Storm, losses: Losses, expected: dict[str, list[Any]]) -> dict[str, Any]:
    rig, status = storm.rig, storm.rig.memory.status()
    harms = [harm_on(node, rig, expected) for node in storm.weaviate.nodes]
    return {
        "faults": dict(storm.struck),
        "faults_with_work_pending": storm.struck_while_busy,
        "outages_waited_out": sum(len(worker.logged(OUTAGE)) for worker in storm.hired),
        "batches_fenced": sum(len(worker.logged("Partitions moved")) for worker in storm.hired),
        "acknowledged": len(set(rig.acknowledged)),
        "called_lost_and_sent_again": losses.sent_again,
        "active_memories": sum(map(len, expected.values())),
        "harm": {
            **{name: max(harm[name] for harm in harms) for name in harms[0]},
            "dead_letters": status.dead_letters,
            "changes_not_in_the_feed": len(workload.unannounced(rig.memory, losses.announced)),
            "losses_not_reported": losses.unreported,
            "false_alarms": losses.false_alarms + len(status.incidents),
            "crashed_workers": sum(worker.poll() not in (None, 0, -9) for worker in storm.hired),
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--nodes", type=int, choices=(1, 3), default=1, help="of Kafka, and of Weaviate")
    parser.add_argument("--events", type=int, default=20_000)
    parser.add_argument("--workers", type=int, default=3)
    parser.add_argument("--faults", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1, help="for the order and moments of the faults")
    parser.add_argument("--keep", type=Path, help="a new folder, in which the workers' logs are left")
    options = parser.parse_args()
    if options.faults <= DAYS + LOSSES or options.events < 30 * options.faults:
        parser.error(f"--faults must be over {DAYS + LOSSES}, and --events at least 30 times that")
    if docker_runs():
        parser.error("it copies the servers' files, which containers hide: run it with Docker stopped")

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the servers end with it.
    users = max(options.events // EVENTS_PER_USER, 1)
    days = split(workload.conversations(options.events, users, workload.three_weeks_ago()), DAYS)
    key = secrets.token_hex()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := options.keep or Path(scratch)).mkdir(exist_ok=True)
        expected = workload.undisturbed(folder / "undisturbed", *days)
        with (
            Cluster([Kafka() for _ in range(options.nodes)]) as kafka,
            Cluster([Weaviate(key) for _ in range(options.nodes)]) as weaviate,
        ):
            settings = kafka.nodes[0].fresh_settings() | weaviate.nodes[0].fresh_settings()
            settings |= {
                "kafka_servers": ",".join(node.settings["kafka_servers"] for node in kafka.nodes),
                "kafka_partitions": 2 * options.workers,
                "kafka_replicas": options.nodes,
                "kafka_session_timeout": SESSION_SECONDS,
                "weaviate_replication": options.nodes,
            }
            with closing(Rig(folder, settings)) as rig:
                storm, started = Storm(rig, kafka, weaviate, options.workers, options.seed), time.monotonic()
                weather(storm, losses := Losses(storm), days, options.faults)
                result = {"seconds": round(time.monotonic() - started)} | audit(storm, losses, expected)
    print(json.dumps(result, indent=2))
    sys.exit(any(result["harm"].values()))


if __name__ == "__main__":
    main()
