import contextlib

import pytest

import nightfold
from tests.faults import workload
from tests.faults.rig import Rig

SMALL_AND_QUICK = {"kafka_partitions": 3, "kafka_session_timeout": 3, "batch_size": 32}


@pytest.fixture(scope="session")
def events():
    return workload.conversations(160, users=6, start=workload.three_weeks_ago())


@pytest.fixture(scope="session")
def expected(events, tmp_path_factory):
    found = workload.undisturbed(tmp_path_factory.mktemp("undisturbed"), events)
    rows = [row for rows in found.values() for row in rows]
    assert {"episode", "fact", "composite"} <= {kind for kind, *_ in rows}
    assert any(len(event_ids) > 1 for _, _, _, event_ids, _ in rows), "the workload should have repeats"
    return found


@contextlib.contextmanager
def _watched(rig):
    with contextlib.closing(rig):
        yield rig
    for process in rig.processes:
        print(f"--- {' '.join(process.args[2:])}: exit {process.returncode}\n{process.output()[-3000:]}")
        assert "Traceback" not in process.output()


@pytest.fixture
def rig(tmp_path, kafka_settings, weaviate_settings, expected):
    with _watched(Rig(tmp_path, kafka_settings | weaviate_settings | SMALL_AND_QUICK)) as rig:
        yield rig


@pytest.fixture
def folder_rig(tmp_path, expected):
    with _watched(Rig(tmp_path, {"batch_size": 32})) as rig:
        yield rig


@pytest.fixture
def unharmed(events, expected):
    """Asserts the end of every fault: each event stored once, and the memories of an undisturbed run."""

    def check(rig, *, consolidate=True, erased=(), read_earlier=()):
        rig.drain()
        if consolidate:
            rig.memory.consolidate()
        assert set(rig.acknowledged) == {event["event_id"] for event in events}
        kept = sorted(event["event_id"] for event in events if event["user_id"] not in erased)
        assert workload.stored_event_ids(rig.memory) == kept
        assert workload.active_memories(rig.memory) == {u: rows for u, rows in expected.items() if u not in erased}
        assert rig.memory.dead_letters(all_tenants=True) == []
        assert workload.unannounced(rig.memory, read_earlier) == []
        assert rig.memory.status().incidents == []

    return check


@pytest.fixture
def connect():
    """Another client of a rig's back ends."""
    return lambda rig, **overrides: nightfold.connect(**rig.settings | overrides)
