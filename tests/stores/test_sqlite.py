"""The SQLite store's file: what is left in it, who shares it, and how it fails."""

import os
import random
import re
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from nightfold.schemas.errors import IncompatibleError, SetupError, UnavailableError
from nightfold.storage.sqlite.database import Database
from nightfold.storage.store import Document, Revision, Selection
from tests.stores.opening import open_sqlite
from tests.stores.rows import EMMA, LIAM, ids, row

TABLE = [["CREATE TABLE t (a)"]]


def markers_on_disk(folder):
    # Another process reads the files, since closing one here would give up this process's locks on it.
    dump = "import pathlib, sys; [sys.stdout.buffer.write(p.read_bytes()) for p in pathlib.Path(sys.argv[1]).iterdir()]"
    content = subprocess.run([sys.executable, "-c", dump, folder], capture_output=True, check=True).stdout
    return {marker.decode() for marker in re.findall(rb"secret\d{6}", content)}


@pytest.mark.parametrize("seed", [1, 2])
def test_scrub_leaves_no_deleted_or_replaced_text(sqlite_store, tmp_path, seed):
    """Rows of all sizes come, grow, shrink and go in random order, which splits and merges pages in every tree."""
    store, chance, live, written = sqlite_store, random.Random(seed), {}, 0
    for version in range(1, 41):
        with store.atomic():
            for _ in range(200):
                place, name = chance.choice([EMMA, LIAM, "shelf"]), f"{chance.randrange(500):032x}"
                marker = live[place, name] = f"secret{(written := written + 1):06}"
                text = f"{marker} " * chance.choice([1, 2, 5, 9, 20, 45, 400])
                if place == "shelf":
                    store.ledger.put(place, [Document(name, text)])
                else:
                    store.put(place, [row(name, text, scope=place, chunks=[(1, 2, 3)])], version)
            for place, name in chance.sample(list(live), len(live) // chance.choice([2, 10, 30])):
                (store.ledger if place == "shelf" else store).delete(place, [name])
                del live[place, name]
        if version % 15 == 0:
            store.drop(LIAM)
            live = {key: marker for key, marker in live.items() if key[0] != LIAM}
        if version % 5 == 0:
            assert markers_on_disk(tmp_path) > set(live.values())
            store.scrub()
            assert markers_on_disk(tmp_path) == set(live.values())


def test_freed_space_is_used_again(sqlite_store, tmp_path):
    sizes = []
    for version in range(1, 5):
        sqlite_store.put(EMMA, [row(f"{version}-{n}", "word " * n) for n in range(300)], version)
        sqlite_store.drop(EMMA)
        sqlite_store.scrub()
        sizes.append((tmp_path / "store.db").stat().st_size)
    assert sizes[-1] < 1.1 * sizes[0]


def test_a_failed_transaction_leaves_nothing_in_the_file_or_the_cache(sqlite_store):
    def write_and_fail():
        with sqlite_store.atomic():
            sqlite_store.put(EMMA, [row("a", "tea")], 1)
            sqlite_store.ledger.put("s", [Document("a", "")])
            assert sqlite_store.candidates(EMMA, Revision("", 1), terms=["tea"], limit=1).keyword
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_and_fail()
    assert sqlite_store.candidates(EMMA, Revision("", 1), terms=["tea"], limit=1).keyword == {}
    assert sqlite_store.ledger.count("s") == 0


def test_an_unfinished_read_blocks_no_scrub(sqlite_store, tmp_path):
    sqlite_store.put(EMMA, [row(str(n)) for n in range(600)], 1)
    reads = [sqlite_store.find(EMMA, Selection()), sqlite_store.scan(EMMA)]
    assert all(next(read) for read in reads)
    sqlite_store.drop(EMMA)
    sqlite_store.scrub()
    assert (tmp_path / "store.db-wal").stat().st_size == 0


def test_processes_create_and_write_one_file_at_once(sqlite_store, tmp_path):
    script = """
import pathlib, sys
from tests.stores.opening import open_sqlite
from tests.stores.rows import EMMA, row
store = open_sqlite(pathlib.Path(sys.argv[1]))
print(flush=True), input()
for n in range(20):
    store.put(EMMA, [row(f"{sys.argv[2]}-{n}", "tea")], 1)
    store.scrub()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    writers = [subprocess.Popen([sys.executable, "-c", script, tmp_path, name], env=env, **pipes) for name in "abc"]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.write(b"\n")
    for writer in writers:
        writer.communicate(timeout=60)
    assert [writer.returncode for writer in writers] == [0, 0, 0]
    assert len(set(ids(sqlite_store.find(EMMA, Selection())))) == 60


def test_migrations_run_once_and_a_newer_format_is_refused(tmp_path):
    later = [*TABLE, ["ALTER TABLE t ADD COLUMN b DEFAULT 2"]]
    with closing(Database(tmp_path / "x.db", TABLE)) as database, database.write() as connection:
        connection.execute("INSERT INTO t VALUES (1)")
    for _ in range(2):
        with closing(Database(tmp_path / "x.db", later)) as database, database.read() as connection:
            assert connection.execute("SELECT * FROM t").fetchall() == [(1, 2)]
    with pytest.raises(IncompatibleError, match=r"format 2.*Upgrade"):
        Database(tmp_path / "x.db", TABLE).checkpoint()


def test_a_failed_migration_changes_nothing(tmp_path):
    with pytest.raises(SetupError):
        Database(tmp_path / "x.db", [*TABLE, ["nonsense"]]).checkpoint()
    with closing(sqlite3.connect(tmp_path / "x.db")) as connection:
        assert connection.execute("SELECT count(*) FROM sqlite_schema").fetchone() == (0,)


@pytest.mark.parametrize(("obstacle", "message"), [("data", "Cannot write to the data"), ("data/store.db", "damaged")])
def test_an_unusable_folder_is_a_setup_error(tmp_path, obstacle, message):
    (tmp_path / obstacle).parent.mkdir(exist_ok=True)
    (tmp_path / obstacle).write_text("something else " * 100)
    with pytest.raises(SetupError, match=message):
        open_sqlite(tmp_path / "data").get(EMMA, ["a"])


def test_a_full_disk_and_a_held_lock_are_outages(tmp_path):
    def insert(database, pages, size):
        with database.write() as connection:
            connection.execute(f"PRAGMA max_page_count = {pages}")
            connection.execute("INSERT INTO t VALUES (zeroblob(?))", (size,))

    one, other = (Database(tmp_path / "x.db", TABLE, busy_timeout=0.05) for _ in range(2))
    with closing(one), closing(other):
        with pytest.raises(UnavailableError, match="disk space"):
            insert(one, 10, 10**6)
        with one.write(), pytest.raises(UnavailableError, match="locked"):
            insert(other, 10, 1)
        insert(one, 1000, 10**6)
