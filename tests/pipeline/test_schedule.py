import threading
from datetime import UTC, datetime

import numpy as np
import pytest

import nightfold
from nightfold.consolidator.neighbours import near_pairs
from nightfold.consolidator.schedule import cron_trigger, last_slot, run_on_schedule
from tests.talk import say

WEDNESDAY = datetime(2026, 7, 15, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("cron", "zone", "slot"),
    [
        ("0 3 * * *", "UTC", "2026-07-15T03:00Z"),
        ("0 3 * * *", "Europe/Berlin", "2026-07-15T01:00Z"),
        ("0 3 * * 0", "UTC", "2026-07-12T03:00Z"),
        ("0 3 * * 7", "UTC", "2026-07-12T03:00Z"),
        ("0 3 * * MON", "UTC", "2026-07-13T03:00Z"),
        ("0 3 * * fri-sun", "UTC", "2026-07-12T03:00Z"),
        ("0 13 * * 1-5", "UTC", "2026-07-14T13:00Z"),
        ("0 3 14 * 0", "UTC", "2026-07-14T03:00Z"),
        ("*/7 * * * *", "UTC", "2026-07-15T12:00Z"),
    ],
)
def test_the_schedule_reads_as_cron_does(cron, zone, slot):
    assert last_slot(cron_trigger(cron, zone), WEDNESDAY) == datetime.fromisoformat(slot)


@pytest.mark.parametrize(
    ("cron", "zone"), [("daily", "UTC"), ("0 25 * * *", "UTC"), ("0 3 * * 8", "UTC"), ("0 3 * * *", "Mars")]
)
def test_a_bad_schedule_names_its_setting(cron, zone):
    with pytest.raises(nightfold.SetupError, match="NIGHTFOLD_CONSOLIDATE_"):
        cron_trigger(cron, zone)


def test_a_missed_slot_is_run_at_the_start_and_only_once(memory):
    say(memory, "I play the oboe.")
    say(memory, "I own a kayak.", tenant="acme")
    made = []
    for _ in range(2):
        stop = threading.Event()

        def consolidate(run_id, stop=stop):
            made.append([report.scopes for report in memory.service.consolidation.consolidate_all(run_id)])
            stop.set()

        run_on_schedule(cron_trigger("0 3 1 1 *", "UTC"), consolidate, stop)
    assert made == [[1, 1], []]
    assert memory.status().last_consolidation is not None


def test_near_pairs_are_found_in_a_large_set_without_comparing_all():
    random = np.random.default_rng(1)
    vectors = random.standard_normal((12_000, 64), dtype=np.float32)
    vectors[6000:6500] = vectors[:500] + 0.35 * vectors[6000:6500]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    found = near_pairs(vectors, lambda cosines: cosines, 0.85)
    assert found.keys() <= {(row, row + 6000) for row in range(500)}
    assert len(found) > 480
