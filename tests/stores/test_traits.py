"""What is derived from a memory and stored with it, so that a first search need not parse it."""

import json
import sqlite3
from contextlib import closing

import pytest

from nightfold.query.stored_traits import body_format, read_traits
from nightfold.schemas.stored import StoredMemory
from nightfold.storage.bodies import BodyFormat
from nightfold.storage.snapshot import Snapshot
from nightfold.storage.snapshots import SnapshotCache
from nightfold.storage.sqlite.store import SqliteStore
from tests.stores.rows import EMMA, row
from tests.stores.test_sqlite import markers_on_disk

TURN = row("a", "Hey Mel!\nsecret000001", speaker='"],\n', metadata={"project": "secret000002"}, chunks=[(1, 0)])


class Format1(BodyFormat):
    def dump(self, memory):
        return memory.dump().encode()


@pytest.fixture(params=[Format1(), BodyFormat("older")], ids=["no traits", "older traits"])
def old_store(request, tmp_path):
    with closing(SqliteStore(tmp_path, SnapshotCache(Snapshot, 1), request.param)) as store:
        store.put(EMMA, [TURN], 1)
        yield store


@pytest.fixture
def derived(monkeypatch):
    ids, dump = [], body_format().dump
    monkeypatch.setattr(body_format(), "dump", lambda memory: ids.append(memory.id) or dump(memory))
    return ids


def test_a_body_is_json_that_any_release_reads(store):
    store.put(EMMA, [TURN], 1)
    (encoded,) = store.encoded_rows(EMMA, 0)
    assert json.loads(encoded.body).keys() - StoredMemory.model_fields.keys() == {"traits"}
    assert StoredMemory.model_validate_json(encoded.body) == TURN.memory
    assert (encoded.id, encoded.kind, read_traits([encoded.body])[0].speaker) == ("a", "episode", TURN.memory.speaker)
    assert list(store.encoded_rows(EMMA, 1)) == []


def test_missing_traits_are_derived_once_and_change_no_memory(old_store, sqlite_store, derived):
    first, second = (list(sqlite_store.encoded_rows(EMMA, 0)) for _ in range(2))
    assert (first, derived) == (second, ["a"])
    assert "to mel" in read_traits([first[0].body])[0].labels
    assert old_store.get(EMMA, ["a"]) == {"a": TURN.memory}
    assert list(old_store.scan(EMMA, after_version=1)) == []


def test_a_reader_does_not_wait_for_a_writer_to_store_them(old_store, sqlite_store, tmp_path, derived):
    with closing(sqlite3.connect(tmp_path / "store.db", isolation_level=None)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        assert [encoded.id for encoded in sqlite_store.encoded_rows(EMMA, 0)] == ["a"]
    list(sqlite_store.encoded_rows(EMMA, 0))
    assert derived == ["a", "a"]


@pytest.mark.parametrize("removal", ["delete", "rewrite", "afterwards"])
def test_storing_them_leaves_no_removed_text(old_store, sqlite_store, tmp_path, monkeypatch, removal):
    def remove_meanwhile(memory):
        if removal == "delete":
            old_store.delete(EMMA, ["a"])
        elif removal == "rewrite":
            old_store.put(EMMA, [row("a", "forgotten")], 2)
        return dump(memory)

    dump = body_format().dump
    monkeypatch.setattr(body_format(), "dump", remove_meanwhile)
    list(sqlite_store.encoded_rows(EMMA, 0))
    if removal == "afterwards":
        old_store.delete(EMMA, ["a"])
    old_store.scrub()
    assert markers_on_disk(tmp_path) == set()
