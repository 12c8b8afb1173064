"""Every release opens the folder and the backup of every earlier format."""

import sqlite3
import tarfile
from contextlib import closing

import pytest

from nightfold.keys import Keys
from nightfold.maintenance.reindex import reindex
from nightfold.maintenance.restore import restore
from tests.maintenance.freeze import FORMATS
from tests.maintenance.scenes import PICTURE, Place, fact_about, texts


@pytest.fixture(params=sorted({"1", *(sample.name for sample in FORMATS.glob("[0-9]*"))}))
def sample(request):
    return FORMATS / request.param


@pytest.fixture
def folder(sample, tmp_path):
    with tarfile.open(sample / "folder.tar.gz") as files:
        files.extractall(tmp_path / "old", filter="data")
    return Place(tmp_path / "old")


def check_contents(place):
    assert list(place.contents()["blobs"].values()) == [PICTURE]
    with place.connect() as memory:
        assert "peanuts" in memory.search("food allergy", user_id="emma")[0].text
        assert fact_about(memory, "Berlin").status == "superseded"
        locker = memory.get_by_key("locker", user_id="emma")
        assert (locker.text, locker.pinned) == ("Emma's locker is number 23.", True)
        assert memory.history(locker.id, user_id="emma")[-1].previous_text == "Emma's locker is number 17."
        assert texts(memory, "noah") == []
        assert len(memory.runs()) == len(Keys(memory.service.base_store.ledger).list()) == 1
        memory.wait(memory.publish([{"user_id": "emma", "content": "I moved to Oslo."}]))
        assert fact_about(memory, "Lisbon").status == "superseded"


def test_the_folder_opens_with_its_pending_event(folder):
    folder.run(reindex)  # Does nothing unless the analyzer has changed since.
    check_contents(folder)
    with folder.connect() as memory:
        assert "I keep bees." in texts(memory, "emma", kinds=["episode"])


def test_the_backup_restores(sample, target):
    target.run(restore, sample / "backup.jsonl.gz")
    check_contents(target)


@pytest.mark.parametrize("name", ["store.db", "log.db"])
def test_migrating_gives_the_tables_of_a_new_folder(folder, empty, name):
    def tables(place):
        with place.engine() as engine:
            engine.shelves.scopes.count()
            engine.log.committed()
        with closing(sqlite3.connect(place.folder / name)) as connection:
            return connection.execute("SELECT name, sql FROM sqlite_schema ORDER BY name").fetchall()

    assert tables(folder) == tables(empty)
