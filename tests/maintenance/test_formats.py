"""Every release opens the folder and the backup of every earlier format."""

import sqlite3
import tarfile
from contextlib import closing
from datetime import timedelta

import pytest

from nightfold.engine.maintenance.reindex import reindex
from nightfold.engine.maintenance.restore import restore
from nightfold.schemas.base import Scope
from nightfold.schemas.claims import Claim
from nightfold.schemas.memories import Memory
from nightfold.schemas.settings.models import DEFAULT_EMBEDDING_MODEL
from nightfold.storage.log import Outgoing
from tests.maintenance.freeze import FORMATS
from tests.maintenance.scenes import PICTURE, START, Place, fact_about, texts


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
        assert len(memory.runs()) == len(memory.service.keys.list()) == 1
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
            engine.backends.tables.scopes.put(engine.backends.tables.state(Scope("default", "nobody")))
            engine.backends.log.append([Outgoing("emma", b"{}")])
        with closing(sqlite3.connect(place.folder / name)) as connection:
            return connection.execute("SELECT name, sql FROM sqlite_schema ORDER BY name").fetchall()

    assert tables(folder) == tables(empty)


LIFE = FORMATS / "1" / "life"
FROZEN = [Memory.model_validate_json(line) for line in (LIFE / "memories.jsonl").read_text().splitlines()]
THEN = START + timedelta(days=24)


def state(rows):
    return {
        row.id: (row.text, row.status, row.type, row.pinned, row.links, row.valid_until, row.sources) for row in rows
    }


def check_life(place):
    with place.connect(embedding_model=DEFAULT_EMBEDDING_MODEL) as memory:
        rows = [row for user in ("emma", "liam") for row in memory.memories(user_id=user, status=None)]
        assert all(row.updated_at >= row.created_at for row in rows)
        assert [row.model_copy(update={"updated_at": None}) for row in rows] == FROZEN
        assert memory.status().problems == []
        for user in "emma", "liam":
            assert memory.consolidate(user, now=THEN).changes == []
        rows = [row for user in ("emma", "liam") for row in memory.memories(user_id=user, status=None)]
        assert state(rows) == state(FROZEN)


def test_a_folder_keeps_every_status_through_a_consolidation(life):
    check_life(life)


def test_a_backup_keeps_every_status_through_a_consolidation(target):
    target.run(restore, LIFE / "backup.jsonl.gz", embedding_model=DEFAULT_EMBEDDING_MODEL)
    check_life(target)


def test_new_facts_meet_old_ones_and_move_no_others(life):
    with life.connect() as memory:
        memory.wait(memory.add(["I moved to Oslo.", "I have a beagle named Waffle."], user_id="emma"))
        now = {row.id: row for row in memory.memories(user_id="emma", kinds=["fact"], status=None)}
        moved = [row.text for row in FROZEN if row.id in now and now[row.id].status != row.status]
        assert moved == ["I moved to Lisbon."]
        assert sorted(len(row.sources) for row in now.values() if "Waffle" in row.text) == [1, 3]


def test_forgetting_an_old_update_frees_what_it_replaced(life):
    with life.connect() as memory:
        memory.forget(fact_about(memory, "sweatpants", "liam").id, user_id="liam")
        assert texts(memory, "liam", kinds=["fact"]) == ["I live in Cork."]


def test_a_claim_that_waits_in_an_old_log_is_read():
    old = {"text": "I keep bees", "slot": "user|standing", "cue": None, "leaning": [0.1, 0.2], "tense": "present"}
    claim = Claim.model_validate(old | {"terms": ["bee", "~keep", "roof"], "gist": {"context_words": ["roof"]}})
    assert (claim.text, claim.terms, claim.reader) == ("I keep bees", ["bee"], 0)
