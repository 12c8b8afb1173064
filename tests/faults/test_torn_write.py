"""Weaviate keeps an object and its index entries in separate files, so a kill can leave one without the other."""

import threading
from contextlib import closing

import numpy as np
import pytest

from nightfold.schemas.base import Scope, utc_now
from nightfold.schemas.errors import UnavailableError
from nightfold.schemas.settings.combined import load_settings
from nightfold.schemas.stored import StoredMemory
from nightfold.storage.store import Record, Revision, Selection
from nightfold.storage.weaviate.store import WeaviateStore
from tests.faults.rig import until

pytestmark = pytest.mark.servers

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


def kill_inside(write, weaviate):
    """As soon as the tenant's objects begin to reach the disk, which is before their index entries do."""

    def on_disk():
        return sum(file.stat().st_size for file in weaviate.folder.glob(f"data/*/{SCOPE.key}/lsm/objects/*.wal"))

    def watch(before):
        while on_disk() < before + 50_000 and not over.wait(0.0005):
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


def test_a_write_that_a_kill_of_weaviate_cut_off_is_made_whole_by_its_repeat(weaviate, weaviate_settings):
    if weaviate.pid is None:
        pytest.skip("This test watches Weaviate's files, which a container hides.")
    cut_off = []
    with closing(WeaviateStore(load_settings(**weaviate_settings))) as store:
        store.put(SCOPE, records("active")[:1], 1)
        for version, (status, other) in enumerate([("active", "archived"), ("archived", "active")], 2):
            batch = records(status)

            def write(batch=batch, version=version):
                store.put(SCOPE, batch, version)
                return True

            cut_off.append(kill_inside(write, weaviate))
            until(write, "the write is repeated")

            vector = batch[0].vectors["text"][0]
            found = store.candidates(SCOPE, Revision("", 0), terms=["word"], vector=vector, limit=2 * ROWS)
            listed = [len(list(store.find(SCOPE, Selection(statuses=[each])))) for each in (status, other)]
            assert (listed, len(found.keyword), len(found.vector)) == ([ROWS, 0], ROWS, ROWS)
    assert any(cut_off), "each kill came too late to prove anything"


def test_the_vectors_of_a_confirmed_write_outlive_a_kill_of_weaviate(weaviate, weaviate_settings):
    batch, scopes = records("active")[:21], [Scope("default", f"user-{number}") for number in range(4)]
    vector = batch[0].vectors["text"][0]
    with closing(WeaviateStore(load_settings(**weaviate_settings))) as store:
        for scope in scopes:
            store.put(scope, batch, 1)
        weaviate.kill()
        weaviate.start()

        def nearest():
            return [len(store.candidates(scope, Revision("", 0), vector=vector, limit=99).vector) for scope in scopes]

        assert until(nearest, "Weaviate answers") == [len(batch)] * len(scopes)
