"""Faults of the embedded mode: one folder, several real processes."""

import json
import resource
import sys

import pytest

from nightfold.schemas.errors import UnavailableError
from nightfold.storage.log import Outgoing
from tests.faults import workload
from tests.faults.rig import OUTAGE, until


def test_processes_are_killed_while_they_all_write(folder_rig, events, unharmed):
    """Each has every third turn of the same conversations, so turns also arrive out of order."""
    rig, left = folder_rig, [events[number::3] for number in range(3)]
    for _ in range(2):
        writers = {}
        for number, share in enumerate(left):
            (rig.folder / f"{number}.json").write_text(json.dumps(share))
            writers[number] = rig.run("tests.faults.writer", f"{number}.json")
        while writers:
            number = until(lambda w=writers: [n for n in w if len(w[n].output().split()) >= 15], "one has written")[0]
            writer = writers.pop(number)
            writer.kill()
            writer.wait()
            acknowledged = writer.output().split("\n")[:-1]
            rig.acknowledged += acknowledged
            left[number] = left[number][len(acknowledged) :]

    rig.worker()
    rig.drain()
    assert set(rig.acknowledged) <= set(workload.stored_event_ids(rig.memory))
    rig.publish([event for share in left for event in share])
    unharmed(rig)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can limit the file size of a running process.")
def test_a_full_disk_holds_up_the_worker_and_refuses_a_publisher(folder_rig, events, unharmed):
    """A limit on the size of files stands in for the disk: the system refuses SQLite's writes, partway through."""
    rig, log = folder_rig, folder_rig.memory.service.backends.log

    def append(some):
        # Not through the client, which would start a worker in this process.
        log.append([Outgoing(event["user_id"], json.dumps(event).encode()) for event in some])
        rig.acknowledged += [event["event_id"] for event in some]

    worker = rig.worker()
    append(events[:20])
    rig.drain()
    soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    room = max(file.stat().st_size for file in rig.settings["data"].glob("*-wal")) + 50_000
    resource.prlimit(worker.pid, resource.RLIMIT_FSIZE, (room, hard))
    append(events[20:140])
    worker.await_log(OUTAGE, times=2)
    assert "disk space" in worker.logged(OUTAGE)[0]["reason"]

    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, hard))
    try:
        with pytest.raises(UnavailableError, match="disk space"):
            append(events[140:])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft, hard))

    resource.prlimit(worker.pid, resource.RLIMIT_FSIZE, (soft, hard))
    append(events[140:])
    unharmed(rig)
