import sys

import pytest

from nightfold.producers.importers.items import BadRow
from nightfold.producers.importers.options import ImportOptions
from nightfold.producers.importers.reader import read_file
from nightfold.schemas.errors import InvalidInputError, SetupError

OPTIONS = ImportOptions(user_id="emma")


@pytest.fixture
def chromadb():
    return pytest.importorskip("chromadb", reason="Chroma is not installed: pip install '.[chroma]'")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_real_folder_is_read_whole_and_left_as_it_was(chromadb, tmp_path, monkeypatch):
    folder = tmp_path / "chroma folder"
    with chromadb.PersistentClient(folder, chromadb.Settings(anonymized_telemetry=False)) as client:
        names = [f"Note {number}" for number in range(1200)]
        client.create_collection("notes").add(ids=names, documents=names, embeddings=[[1.0, 0.0]] * len(names))
        as_mem0 = {"data": "Is vegan", "user_id": "alice", "created_at": "2026-01-05T09:00:00Z", "hash": "x", "n": 2}
        client.create_collection("mem0").add(ids=["a", "b"], embeddings=[[1.0], [0.5]], metadatas=[as_mem0, {"n": 3}])
    before, progress = contents(folder), []
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").write_text("NIGHTFOLD_TENANT=default\n")

    found = list(read_file(folder, OPTIONS, lambda *pair: progress.append(pair)))

    facts = {item.text: item for item in found if not isinstance(item, BadRow)}
    assert facts.keys() == {*names, "Is vegan"}
    assert facts["Note 7"].scope.user_id == "emma"
    vegan = facts["Is vegan"]
    assert (vegan.scope.user_id, vegan.at.day, vegan.metadata) == ("alice", 5, {"collection": "mem0", "n": 2})
    assert [str(item.place) for item in found if isinstance(item, BadRow)] == ["collection mem0, document 2"]
    assert progress[-1] == (1202, 1202)
    assert list(read_file(folder, OPTIONS)) == found
    assert contents(folder) == before


@pytest.mark.usefixtures("chromadb")
def test_a_damaged_database(tmp_path):
    (tmp_path / "chroma.sqlite3").write_text("not a database" * 100)
    with pytest.raises(InvalidInputError, match="Chroma's database cannot be read"):
        list(read_file(tmp_path, OPTIONS))


def test_another_folder(tmp_path):
    with pytest.raises(InvalidInputError, match=r"no chroma\.sqlite3"):
        list(read_file(tmp_path, OPTIONS))


def test_the_missing_extra_is_named(tmp_path, monkeypatch):
    (tmp_path / "chroma.sqlite3").touch()
    monkeypatch.setitem(sys.modules, "chromadb", None)
    with pytest.raises(SetupError, match="'chroma' extra"):
        list(read_file(tmp_path, OPTIONS))
