"""What is particular to the log in a folder."""

import subprocess
import sys
import threading
from datetime import timedelta

import pytest

from nightfold.schemas.errors import SetupError, UnavailableError
from nightfold.storage.sqlite import log as module
from nightfold.storage.sqlite.log import SqliteLog
from tests.logs.reading import PATIENCE, payloads, records, take

PRELUDE = """
import os, sys, pathlib
from nightfold.storage.log import Outgoing
from nightfold.storage.sqlite.log import SqliteLog
log = SqliteLog(pathlib.Path(sys.argv[1]))
"""


def python(program, *arguments):
    command = [sys.executable, "-u", "-c", PRELUDE + program, *map(str, arguments)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def test_what_a_killed_process_was_promised_is_there(tmp_path, open_sqlite, closing):
    program = "for n in range(10**6): print(log.append([Outgoing('u', f'{sys.argv[2]}-{n}'.encode())])[0][0][2])"
    writers = {name: python(program, tmp_path, name) for name in "abc"}
    promised = {}
    for name, writer in writers.items():
        with writer:
            offsets = [int(writer.stdout.readline()) for _ in range(20)]
            writer.kill()
        promised |= {offset: f"{name}-{number}".encode() for number, offset in enumerate(offsets)}

    log = open_sqlite()
    found = {d.position.offset: d.payload for d in take(closing(log.subscribe()), log.backlog().pending)}
    assert len(promised) == 60
    assert promised.items() <= found.items()


def test_one_worker_at_a_time_and_another_takes_over_from_a_killed_one(tmp_path, open_sqlite, closing):
    log = open_sqlite()
    log.append(records(b"1", b"2"))
    waiting = closing(log.subscribe())
    with python("mine = log.subscribe(); print(len(mine.poll(1))); input()", tmp_path) as holder:
        assert holder.stdout.readline() == "1\n"
        assert waiting.poll(10) == []
        holder.kill()
    assert payloads(take(waiting, 2)) == [b"1", b"2"]


def test_an_idle_worker_blocks_nobody(open_sqlite, closing):
    log = open_sqlite()
    first, second = closing(log.subscribe()), closing(open_sqlite().subscribe())
    log.append(records(b"1"))
    first.commit(take(first, 1))
    log.append(records(b"2"))
    assert payloads(second.poll(10)) == [b"2"]


@pytest.mark.parametrize("cause", ["append", "wake"])
def test_a_blocked_poll_is_woken_without_looking_again(cause, open_sqlite, closing, monkeypatch):
    monkeypatch.setattr(module, "_LOOK_SECONDS", 3600)
    log = open_sqlite()
    subscription, polled = closing(log.subscribe()), []
    worker = threading.Thread(target=lambda: polled.append(subscription.poll(10)), daemon=True)
    worker.start()
    worker.join(0.1)

    open_sqlite().append(records(b"1")) if cause == "append" else log.wake()
    worker.join(PATIENCE)
    assert [payloads(batch) for batch in polled] == [[b"1"] if cause == "append" else []]


def test_scrub_leaves_no_trace_of_applied_records_and_keeps_the_rest(tmp_path, open_sqlite, closing):
    log = open_sqlite()
    subscription = closing(log.subscribe())
    for size in range(1, 120):
        log.append(records(b"peanut allergy " * size * 3))
    log.append(records(b"still pending"))
    subscription.commit(take(subscription, 119))

    def on_disk():
        return b"".join(file.read_bytes() for file in tmp_path.glob("log.db*") if not file.name.endswith("shm"))

    assert b"peanut" in on_disk()
    log.scrub()
    assert b"peanut" not in on_disk()
    assert payloads(take(subscription, 1)) == [b"still pending"]
    assert log.retention() == timedelta(0)


def test_maintenance_waits_for_the_batch_and_then_keeps_a_busy_worker_out(open_sqlite, closing):
    log = open_sqlite()
    log.append(records(*[b"x"] * 5000))
    subscription = closing(log.subscribe())
    batch = take(subscription, 1)
    with pytest.raises(UnavailableError, match="busy"), log.exclusive(timeout=0.05):
        pass
    subscription.commit(batch)

    def work_until_shut_out():
        while batch := subscription.poll(1):
            subscription.commit(batch)

    worker = threading.Thread(target=work_until_shut_out, daemon=True)
    worker.start()
    with open_sqlite().exclusive():
        pending = log.backlog().pending
        log.append(records(b"appends go on"))
        worker.join(PATIENCE)
        assert log.backlog().pending == pending + 1 > 1
    assert subscription.poll(1)


def test_times_keep_their_order_when_the_clock_is_set_back(open_sqlite, closing, monkeypatch):
    log = open_sqlite()
    log.append(records(b"1"))
    with monkeypatch.context() as patch:
        patch.setattr(module.time, "time_ns", lambda: 0)
        log.append(records(b"2"))
    first, second = take(closing(log.subscribe()), 2)
    assert first.appended_at < second.appended_at


def test_another_file_is_another_generation(tmp_path, closing):
    one, other = (closing(SqliteLog(tmp_path / name)).append(records(b"1"))[0].position for name in "ab")
    assert one.generation != other.generation


def test_a_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(SetupError, match="data folder"):
        SqliteLog(tmp_path / "file" / "data").append(records(b"1"))
