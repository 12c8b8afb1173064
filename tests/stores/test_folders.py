"""Who can read a data folder, and when it comes to be."""

import subprocess
from contextlib import closing

import pytest

import nightfold
from nightfold.schemas.base import Scope
from nightfold.storage.blobs import Blobs
from nightfold.storage.sqlite.database import Database

TABLE = [["CREATE TABLE notes (text TEXT)"]]


def write(database):
    with database.write() as connection:
        connection.execute("INSERT INTO notes VALUES ('x')")


def ask(database, query):
    with database.read() as connection:
        return connection.execute(query).fetchone()[0]


def staged(root):
    for words in ("init", "-q"), ("add", "-A"):
        subprocess.run(["git", *words], cwd=root, check=True)
    return subprocess.check_output(["git", "ls-files"], cwd=root, text=True).split()


def test_files_are_private_in_an_open_folder_also_those_of_an_earlier_release(tmp_path):
    tmp_path.chmod(0o755)
    (tmp_path / "log.db").touch()
    (tmp_path / "log.db").chmod(0o644)
    with closing(Database(tmp_path / "store.db", TABLE)) as new, closing(Database(tmp_path / "log.db", TABLE)) as old:
        write(new)
        write(old)
        Blobs(tmp_path / "blobs").put(Scope("acme", "emma"), b"picture")
        assert (tmp_path / "store.db-wal").exists()
        assert [path for path in tmp_path.rglob("*") if path.stat().st_mode & 0o077] == []
        assert ask(new, "PRAGMA fullfsync") == 1


@pytest.mark.parametrize("folder", ["data", "."])
def test_git_stages_the_users_files_and_none_of_ours(tmp_path, folder):
    (tmp_path / "main.py").touch()
    (tmp_path / ".gitignore").write_text("*.log")
    (tmp_path / "run.log").touch()
    Blobs(tmp_path / folder / "blobs").put(Scope("acme", "emma"), b"picture")
    with closing(Database(tmp_path / folder / "store.db", TABLE)) as database:
        write(database)
        assert staged(tmp_path) == [".gitignore", "main.py"]
    assert (tmp_path / folder / ".gitignore").read_text().count("Nightfold") == 1


def test_connecting_makes_no_folder(tmp_path):
    nightfold.connect(tmp_path / "typo").close()
    assert list(tmp_path.iterdir()) == []


def test_a_lazy_file_reads_as_empty_until_anyone_writes(tmp_path):
    path = tmp_path / "data/store.db"
    with closing(Database(path, TABLE, lazy=True)) as reader, closing(Database(path, TABLE, lazy=True)) as writer:
        assert ask(reader, "SELECT count(*) FROM notes") == 0
        assert list(tmp_path.iterdir()) == []
        write(writer)
        assert ask(reader, "SELECT count(*) FROM notes") == 1
