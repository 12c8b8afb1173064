import threading
from datetime import UTC, datetime, timedelta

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
        ("*/60 * * * *", "Asia/Kolkata", "2026-07-15T11:30Z"),
        ("0 */24 * * *", "UTC", "2026-07-15T00:00Z"),
        ("0 3 * * sun-sun", "UTC", "2026-07-12T03:00Z"),
        ("0 3 * * sun-mon", "UTC", "2026-07-13T03:00Z"),
        ("@daily", "Europe/Helsinki", "2026-07-14T21:00Z"),
        ("@weekly", "UTC", "2026-07-12T00:00Z"),
        ("@MONTHLY", "UTC", "2026-07-01T00:00Z"),
    ],
)
def test_the_schedule_reads_as_cron_does(cron, zone, slot):
    assert last_slot(cron_trigger(cron, zone), WEDNESDAY) == datetime.fromisoformat(slot)


@pytest.mark.parametrize(
    ("cron", "zone", "start", "hours"),
    [
        ("0 3 * * *", "Europe/Helsinki", "2026-10-24T22:00Z", [2, 27]),
        ("30 2 * * *", "Europe/Berlin", "2026-10-24T22:00Z", [2.5, 27.5]),
        ("30 1 * * *", "America/New_York", "2026-11-01T03:00Z", [2.5, 27.5]),
        ("0 3 * * *", "Europe/Helsinki", "2026-03-28T22:00Z", [3, 26]),
        ("30 2 * * *", "Europe/Berlin", "2026-03-28T22:00Z", [3, 26.5]),
        ("@daily", "America/Santiago", "2026-09-06T01:00Z", [3, 26]),
        ("@hourly", "Europe/Helsinki", "2026-10-24T22:00Z", list(range(30))),
    ],
)
def test_a_change_of_the_clocks_neither_repeats_nor_skips_a_run(cron, zone, start, hours):
    trigger, start = cron_trigger(cron, zone), datetime.fromisoformat(start)
    slots = [start + timedelta(hours=hour) for hour in hours]
    assert [trigger.get_next_fire_time(slot, slot) for slot in slots[:-1]] == slots[1:]
    for now in (start + timedelta(minutes=minutes) for minutes in range(0, 26 * 60, 10)):
        assert trigger.get_next_fire_time(None, now) == min(slot for slot in slots if slot >= now)
        if now >= slots[0]:
            assert last_slot(trigger, now) == max(slot for slot in slots if slot <= now)


@pytest.mark.parametrize(
    ("cron", "zone"),
    [
        *((cron, "UTC") for cron in ("daily", "@reboot", "0 25 * * *", "0 3 * * 8", "0 3 30 2 *", "0 0 3 * * *")),
        ("0 3 * * *", "Mars"),
        ("0 3 * * *", "Europe"),
    ],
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
            made.append([report.scopes for report in memory.service.runs.consolidate_all(run_id)])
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
