"""Weaviate keeps an object and its index entries in separate files, so a kill can leave one without the other."""

import threading
from contextlib import ExitStack, closing
from functools import partial

import numpy as np
import pytest

from nightfold.schemas.base import Scope, utc_now
from nightfold.schemas.errors import UnavailableError
from nightfold.schemas.stored import StoredMemory
from nightfold.storage.store import Document, Record, Revision, Selection
from tests.faults.rig import until
from tests.servers.runners import docker_runs
from tests.stores.opening import open_weaviate

pytestmark = pytest.mark.servers
watches_files = pytest.mark.skipif(docker_runs(), reason="NOT RUN: watches Weaviate's files, which a container hides")

SCOPE, ROWS = Scope("default", "emma"), 400


def records(status):
    now, vectors = utc_now(), np.random.default_rng(0).random((ROWS, 1, 384), np.float32)
    times = {"created_at": now, "stated_at": now, "valid_from": now}
    return [
        Record(
            StoredMemory(id=f"m{number}", **SCOPE._asdict(), text="x", kind="fact", status=status, **times),
            ["word"],
            {"text": vector / np.linalg.norm(vector)},
        )
        for number, vector in enumerate(vectors)
    ]


def kill_inside(write, weaviate, shard=f"*/{SCOPE.key}", after=50_000):
    """As soon as the tenant's objects begin to reach the disk, which is before their index entries do."""

    def on_disk():
        return sum(file.stat().st_size for file in weaviate.folder.glob(f"data/{shard}/lsm/objects/*.wal"))

    def watch(before):
        while on_disk() < before + after and not over.wait(0.0005):
            pass
        weaviate.kill()

    over = threading.Event()
    watcher = threading.Thread(target=watch, args=(on_disk(),))
    watcher.start()
    try:
        write()
    except UnavailableError:
        return True
    finally:
        over.set()
        watcher.join()
        weaviate.start()
    return False


def succeed(write):
    until(lambda: write() is None, "the write succeeds")


def indexed(store, batch):
    """How many rows each index gives."""
    vector = batch[0].vectors["text"][0]
    found = store.candidates(SCOPE, Revision("", 0), terms=["word"], vector=vector, limit=2 * ROWS)
    listed = [len(list(store.find(SCOPE, Selection(statuses=[each])))) for each in ("active", "archived")]
    return *listed, len(found.keyword), len(found.vector)


@pytest.fixture
def new_store(weaviate_settings):
    with ExitStack() as stack:
        yield lambda: stack.enter_context(closing(open_weaviate(**weaviate_settings)))


@watches_files
@pytest.mark.parametrize("writer_dies", [False, True])
def test_a_write_that_a_kill_of_weaviate_cut_off_is_made_whole_by_its_repeat(writer_dies, weaviate, new_store):
    store, cut_off = new_store(), []
    store.put(SCOPE, records("active")[:1], 1)
    for version, (status, listed) in enumerate([("active", (ROWS, 0)), ("archived", (0, ROWS))], 2):
        batch = records(status)
        cut_off.append(kill_inside(partial(store.put, SCOPE, batch, version), weaviate))
        if writer_dies:
            store = new_store()
            succeed(partial(store.mend, SCOPE, version - 1))
        succeed(partial(store.put, SCOPE, batch, version))
        assert indexed(store, batch) == (*listed, ROWS, ROWS)
    assert any(cut_off), "each kill came too late to prove anything"


@watches_files
def test_a_deletion_that_a_kill_of_weaviate_cut_off_is_finished_by_another_writer(weaviate, new_store):
    store, batch = new_store(), records("active")
    store.put(SCOPE, batch, 1)
    doomed = [record.memory.id for record in batch[1:]]
    assert kill_inside(partial(store.delete, SCOPE, doomed), weaviate, after=1), "the kill came too late"
    store = new_store()
    succeed(partial(store.mend, SCOPE, 1))
    succeed(partial(store.delete, SCOPE, doomed))
    assert indexed(store, batch) == (1, 0, 1, 1)


@watches_files
def test_documents_that_a_kill_of_weaviate_tore_are_made_whole_by_another_writer(weaviate, new_store):
    ledger = new_store().ledger
    documents = [Document(f"key-{number}", "x" * 1000, "owner", number) for number in range(ROWS)]
    ledger.put("shelf", documents[:1])
    assert kill_inside(partial(ledger.put, "shelf", documents), weaviate, "*ledger/*"), "the kill came too late"
    ledger = new_store().ledger
    with ledger.mending():
        succeed(partial(ledger.put, "shelf", documents))
    assert list(ledger.find("shelf", owner="owner", min_rank=0)) == documents
    assert len(ledger.get("shelf", [document.key for document in documents])) == ROWS


def test_the_vectors_of_a_confirmed_write_outlive_a_kill_of_weaviate(weaviate, weaviate_settings):
    batch, scopes = records("active")[:21], [Scope("default", f"user-{number}") for number in range(4)]
    vector = batch[0].vectors["text"][0]
    with closing(open_weaviate(**weaviate_settings)) as store:
        for scope in scopes:
            store.put(scope, batch, 1)
        weaviate.kill()
        weaviate.start()

        def nearest():
            return [len(store.candidates(scope, Revision("", 0), vector=vector, limit=99).vector) for scope in scopes]

        assert until(nearest, "Weaviate answers") == [len(batch)] * len(scopes)
