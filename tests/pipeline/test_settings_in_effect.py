"""Settings that no other test changes. Each must make a difference that a caller can see."""

import json
import os
import subprocess
import sys

import pytest

import nightfold
from nightfold.storage.log import Outgoing
from tests.talk import USER, in_days, say


def test_a_search_is_held_to_its_limits(tmp_path):
    with nightfold.connect(tmp_path, max_hits=5, max_query_bytes=10) as memory:
        assert memory.search("x" * 10, user_id=USER, limit=5) == []
        with pytest.raises(nightfold.LimitError, match="max_hits"):
            memory.search("tea", user_id=USER, limit=6)
        with pytest.raises(nightfold.LimitError, match="max_query_bytes"):
            memory.search("花" * 4, user_id=USER, limit=5)


@pytest.mark.parametrize(("least", "shown"), [(0.1, True), (1, False)])
def test_the_least_score_of_a_block_spares_constraints(tmp_path, least, shown):
    with nightfold.connect(tmp_path, context_min_score=least) as memory:
        memory.remember("The staging port is 8443.", user_id=USER, type="domain_knowledge")
        memory.remember("I'm allergic to peanuts.", user_id=USER, type="user_constraint")
        block = memory.context("Which port does staging use?", user_id=USER).text
    assert ("8443" in block, "peanuts" in block) == (shown, True)


def test_a_working_value_without_a_ttl_of_its_own_takes_the_setting(tmp_path):
    with nightfold.connect(tmp_path, working_ttl=1e-6) as memory:
        trip = memory.working(user_id=USER, session_id="trip")
        trip.set("gone", 1)
        trip.set("kept", 2, ttl=3600)
        assert trip.items() == {"kept": 2}


def test_dead_letters_are_kept_for_their_days(tmp_path):
    def letters(days, *records):
        with nightfold.connect(tmp_path, dead_letter_days=days) as memory:
            memory.service.backends.log.append(records)
            say(memory, "Hello")
            say(memory, "Bye")
            return len(memory.dead_letters(all_tenants=True))

    assert [letters(1, Outgoing(USER, b"garbage")), letters(1), letters(1e-9)] == [1, 1, 0]


def test_the_feed_refuses_a_cursor_from_before_its_days(tmp_path):
    with nightfold.connect(tmp_path, changes_days=2) as memory:
        memory.remember("I play the oboe.", user_id=USER)
        # In a folder, a cursor is a time in microseconds.
        recent, old = (str(int(in_days(-days).timestamp() * 10**6)) for days in (1, 3))
        assert memory.changes(recent).items
        with pytest.raises(nightfold.InvalidInputError, match="may have been missed"):
            memory.changes(old)


@pytest.mark.parametrize(("patience", "is_stuck"), [(3600, False), (1e-6, True)])
def test_a_record_that_waits_too_long_is_a_problem(tmp_path, patience, is_stuck):
    with nightfold.connect(tmp_path, stuck_after=patience) as memory:
        say(memory, "Hello")
        with memory.service.backends.log.exclusive():
            memory.add("Bye", user_id=USER)
            assert ["has waited" in problem for problem in memory.status().problems] == [True] * is_stuck


@pytest.mark.parametrize("layout", ["json", "text"])
def test_the_consolidator_logs_its_schedule_in_the_chosen_format(tmp_path, layout):
    settings = {"consolidate_cron": "@weekly", "consolidate_timezone": "Asia/Tokyo", "log_format": layout}
    environment = os.environ | {f"NIGHTFOLD_{name.upper()}": value for name, value in settings.items()}
    command = [sys.executable, "-m", "nightfold", "consolidator", "--data", tmp_path]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as daemon:
        line = daemon.stderr.readline()
        daemon.terminate()
    if layout == "json":
        assert json.loads(line).items() >= {"level": "info", "cron": "@weekly", "zone": "Asia/Tokyo"}.items()
    else:
        assert line.endswith("info: Consolidator started  cron=@weekly  zone=Asia/Tokyo\n")


@pytest.mark.parametrize("layout", ["json", "text"])
def test_a_log_has_an_exceptions_type_and_place_and_not_its_words(layout):
    program = f"""
import logging
from nightfold.cli.logs import configure_logging
configure_logging("info", "{layout}")
try:
    int("I have diabetes.")
except ValueError:
    logging.getLogger("nightfold").exception("Failed", extra=dict(partition=7))
"""
    (line,) = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr.splitlines()
    assert all(part in line for part in ("error", "Failed", "partition", "ValueError", "<string>:6"))
    assert "diabetes" not in line
