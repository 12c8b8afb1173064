"""The Weaviate store against a real server: outages, refusals, tenants and a company's set-up."""

import random
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

import httpx
import numpy as np
import pytest
import trustme

from nightfold.schemas.base import Scope
from nightfold.schemas.errors import IncompatibleError, SetupError, UnavailableError
from nightfold.schemas.settings.combined import load_settings
from nightfold.storage.store import Document, Record, Revision, Selection
from nightfold.storage.weaviate import connection, tenants
from tests.servers.fixtures import running
from tests.servers.runners import docker_runs
from tests.servers.weaviate import Weaviate
from tests.stores.opening import open_weaviate
from tests.stores.rows import EMMA, ids, row, unit

pytestmark = pytest.mark.servers


@pytest.fixture
def open_store():
    with ExitStack() as stack:
        yield lambda settings, **more: stack.enter_context(closing(open_weaviate(**settings | more)))


@pytest.fixture
def rest(weaviate):
    with weaviate.client("schema") as client:
        yield client


@pytest.fixture
def rows_name(weaviate_settings):
    return f"{weaviate_settings['weaviate_prefix']}Memories1"


def search(store, terms=("tea",), vector=(1, 0), scope=EMMA):
    return store.candidates(scope, Revision("", 1), terms=terms, vector=unit(vector)[0], limit=50)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_reads_fail_while_it_is_down_and_never_look_empty_while_it_starts(weaviate_store, weaviate):
    store, answers, done = weaviate_store, set(), threading.Event()
    store.put(EMMA, [row("a", "tea", chunks=[(1, 0)])], 1)
    store.ledger.put("s", [Document("a", "")])
    reads = [lambda: store.get(EMMA, ["a"]), lambda: store.ledger.get("s", ["a"]), lambda: all(search(store))]
    writes = [lambda: store.put(EMMA, [row("b")], 2), lambda: store.drop(EMMA), lambda: store.delete(EMMA, ["b"])]

    def keep_reading(read):
        while not done.is_set():
            try:
                answers.add(bool(read()))
            except UnavailableError:
                answers.add("unavailable")

    weaviate.kill()
    with ThreadPoolExecutor(6) as pool:
        for attempt in [pool.submit(call) for call in reads + writes]:
            with pytest.raises(UnavailableError, match=r"Cannot reach Weaviate.*NIGHTFOLD_WEAVIATE_URL"):
                attempt.result()
        readers = [pool.submit(keep_reading, read) for read in reads]
        try:
            weaviate.start()
            assert all(read() for read in reads)
            assert writes[0]() is None
        finally:
            done.set()
    assert [reader.result() for reader in readers] == [None] * 3
    assert answers == {True, "unavailable"}


def test_a_server_that_never_answers_fails_the_read_at_its_deadline(open_store, weaviate_settings):
    open_store(weaviate_settings).put(EMMA, [row("a")], 1)
    with socket.create_server(("127.0.0.1", 0)) as http, socket.create_server(("127.0.0.1", 0)) as rpc:
        url, address = f"http://127.0.0.1:{http.getsockname()[1]}", f"127.0.0.1:{rpc.getsockname()[1]}"
        store = open_store({"weaviate_url": url, "weaviate_grpc": address}, weaviate_timeout=0.2)
        with pytest.raises(UnavailableError, match="timed out"):
            search(store)
        store = open_store(weaviate_settings, weaviate_grpc=address, weaviate_timeout=1)
        with pytest.raises(UnavailableError, match="no answer within 1 s"):
            search(store)


def test_a_write_has_a_deadline_of_its_own(open_store, weaviate_settings):
    open_store(weaviate_settings).put(EMMA, [row("a")], 1)
    with socket.create_server(("127.0.0.1", 0)) as rpc:
        silent = {"weaviate_grpc": f"127.0.0.1:{rpc.getsockname()[1]}"}
        with pytest.raises(UnavailableError, match="no answer within 2 s"):
            open_store(weaviate_settings | silent, weaviate_write_timeout=2).delete(EMMA, ["a"])


def test_a_write_that_a_quorum_confirms_is_read(open_store, weaviate_settings):
    store = open_store(weaviate_settings, weaviate_consistency="quorum")
    store.put(EMMA, [row("a", "tea", chunks=[(1, 0)])], 1)
    assert [list(side) for side in search(store)] == [["a"], ["a"]]


def test_a_read_only_shard_is_an_outage(weaviate_store, rest, rows_name):
    weaviate_store.put(EMMA, [row("a", "tea", chunks=[(1, 0)])], 1)
    rest.put(f"/{rows_name}/shards/{EMMA.key}", json={"status": "READONLY"}).raise_for_status()
    with pytest.raises(UnavailableError, match="refuses writes"):
        weaviate_store.put(EMMA, [row("b")], 2)
    with pytest.raises(UnavailableError, match="refuses writes"):
        weaviate_store.delete(EMMA, ["a"])
    assert list(search(weaviate_store).keyword) == ["a"]
    rest.put(f"/{rows_name}/shards/{EMMA.key}", json={"status": "READY"}).raise_for_status()
    weaviate_store.put(EMMA, [row("b")], 2)
    assert ids(weaviate_store.find(EMMA, Selection())) == ["a", "b"]


def test_a_partly_failed_batch_raises(weaviate_store):
    weaviate_store.put(EMMA, [row("a", chunks=[(1, 0)])], 1)
    with pytest.raises(IncompatibleError):
        weaviate_store.put(EMMA, [row("fits", chunks=[(0, 1)]), row("too wide", chunks=[(1, 0, 0)])], 2)
    assert "fits" in search(weaviate_store).vector


def test_several_writers_create_the_collections_at_once(open_store, weaviate_settings):
    def write(store, name):
        store.ledger.put("s", [Document(name, "")])
        store.put(EMMA, [row(name)], 1)

    stores = [open_store(weaviate_settings) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, stores, "abcd"))
    assert ids(stores[0].find(EMMA, Selection())) == list("abcd")
    assert stores[0].ledger.count("s") == 4


def test_a_collection_removed_behind_its_back_is_created_again(weaviate_store, rest, rows_name):
    weaviate_store.put(EMMA, [row("a")], 1)
    rest.delete(f"/{rows_name}").raise_for_status()
    weaviate_store.put(EMMA, [row("b")], 2)
    assert ids(weaviate_store.find(EMMA, Selection())) == ["b"]


@pytest.mark.parametrize(
    ("description", "message"), [("Products", "not Nightfold's"), ("Nightfold, format 2", "Upgrade Nightfold")]
)
def test_a_foreign_or_newer_collection_is_refused(weaviate_store, rest, rows_name, description, message):
    rest.post("", json={"class": rows_name, "description": description}).raise_for_status()
    with pytest.raises(SetupError, match=message):
        weaviate_store.get(EMMA, ["a"])
    with pytest.raises(SetupError, match=message):
        weaviate_store.put(EMMA, [row("a")], 1)


def test_more_replicas_than_nodes_is_a_setup_error(open_store, weaviate_settings):
    with pytest.raises(SetupError, match="NIGHTFOLD_WEAVIATE_REPLICATION"):
        open_store(weaviate_settings, weaviate_replication=3).ledger.put("s", [Document("a", "")])


def test_idle_tenants_are_deactivated_whoever_woke_them(open_store, weaviate_settings, rest, rows_name, monkeypatch):
    def active():
        return {t["name"] for t in rest.get(f"/{rows_name}/tenants").json() if t["activityStatus"] == "HOT"}

    monkeypatch.setattr(tenants, "_SURVEY_SECONDS", 0.1)
    monkeypatch.setattr(tenants, "_SURVEY_SHARE", 1)
    writer, reader = open_store(weaviate_settings, weaviate_active_users=3), open_store(weaviate_settings)
    scopes = [Scope("t", str(number)) for number in range(8)]
    writer.get(Scope("t", "never written"), ["a"])
    for scope in scopes:
        writer.put(scope, [row("a", "tea", scope=scope, chunks=[(1, 0)])], 1)
    eventually(lambda: len(active()) <= 3)
    assert all(all(search(reader, scope=scope)) for scope in scopes * 3)
    eventually(lambda: len(active()) <= 3)


def test_a_tenant_that_is_deactivated_while_in_use_comes_back(weaviate_store, rest, rows_name):
    weaviate_store.put(EMMA, [row(str(n), "tea", chunks=[(1, n)]) for n in range(500)], 1)
    done = threading.Event()

    def keep_searching():
        while not done.is_set():
            with suppress(UnavailableError):
                assert all(search(weaviate_store))

    with ThreadPoolExecutor(4) as pool:
        searchers = [pool.submit(keep_searching) for _ in range(4)]
        for _ in range(2):
            time.sleep(0.3)
            rest.put(f"/{rows_name}/tenants", json=[{"name": EMMA.key, "activityStatus": "COLD"}])
        done.set()
    assert [searcher.result() for searcher in searchers] == [None] * 4
    assert all(search(weaviate_store))
    weaviate_store.put(EMMA, [row("later")], 2)


def test_answers_too_large_for_one_message_come_in_several(open_store, weaviate_settings, monkeypatch):
    options = dict(connection._CHANNEL_OPTIONS) | {"grpc.max_receive_message_length": 2**21}
    monkeypatch.setattr(connection, "_CHANNEL_OPTIONS", tuple(options.items()))
    store, names = open_store(weaviate_settings), list("abcdefghijk")
    store.put(EMMA, [Record(row(name, name * 500_000).memory, [name * 70_000], {}) for name in names], 1)
    assert ids(store.find(EMMA, Selection(limit=20))) == names
    assert len(store.get(EMMA, names)) == len(list(store.scan(EMMA))) == len(names)


def test_it_agrees_with_sqlite_through_changes_and_flushes(sqlite_store, weaviate_store, rest, rows_name):
    """Weaviate updates an object in place or rewrites it, by what changed, and reads it from memory or from disk."""
    chance, words = random.Random(0), ["tea", "coffee", "milk", "juice"]
    directions = [(1, 0), (0, 1), (1, 1), (-1, 2)]

    def some(choices):
        return chance.choices(choices, k=chance.choice([0, 1, 1, 3]))

    def seen(store, version):
        rows = {r.memory.id: (r.memory, list(r.terms), dict(r.vectors)) for r in store.scan(EMMA, vectors=True)}
        ask = {"revision": Revision(str(version), version), "limit": 50}
        matches = [set(store.candidates(EMMA, terms=[word], **ask).keyword) for word in words]
        near = [store.candidates(EMMA, vector=unit((3, 1))[0], space=s, **ask).vector for s in ("text", "image")]
        cosines = [{name: round(cosine, 3) for name, cosine in side.items()} for side in near]
        return rows, matches, cosines, ids(store.find(EMMA, Selection(statuses=["active"], limit=4)))

    for version in range(1, 31):
        records, gone = [], chance.sample("abcdef", chance.choice([0, 0, 1]))
        for name in chance.choices("abcdef", k=4):
            fields = {"minute": chance.randrange(3), "status": chance.choice(["active", "merged"])}
            record = row(name, " ".join(some(words)), chunks=some(directions), pictures=some(directions), **fields)
            records.append(record if chance.random() < 0.7 else Record(record.memory))
        for store in (sqlite_store, weaviate_store):
            store.put(EMMA, records, version)
            store.delete(EMMA, gone)
        if version % 4 == 0:
            rest.put(f"/{rows_name}/tenants", json=[{"name": EMMA.key, "activityStatus": "COLD"}]).raise_for_status()
        np.testing.assert_equal(seen(weaviate_store, version), seen(sqlite_store, version))


class WeaviateWithTls(Weaviate):
    def __init__(self, api_key):
        super().__init__(api_key)
        authority = trustme.CA()
        self.authority, self._certificate = self.folder / "authority.pem", str(self.folder / "server.pem")
        authority.cert_pem.write_to_path(self.authority)
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(self._certificate)
        self.url = self.settings["weaviate_url"] = self.url.replace("http", "https")

    def _environment(self):
        return super()._environment() | {"GRPC_CERT_FILE": self._certificate, "GRPC_KEY_FILE": self._certificate}

    def _arguments(self, host):
        address = ["--scheme", "https", "--tls-host", host, "--tls-port", str(self._ports["http"])]
        return [*address, "--tls-certificate", self._certificate, "--tls-key", self._certificate]

    def _answers(self):
        try:
            return httpx.get(f"{self.url}/v1/.well-known/ready", timeout=2).is_success
        except httpx.TransportError:
            return False


def test_an_api_key_and_tls(open_store, monkeypatch):
    if docker_runs():
        pytest.skip("The TLS test hands its certificate to a native Weaviate, and this machine uses Docker.")
    server = WeaviateWithTls("right-key")
    calls = [lambda store: store.ledger.put("s", [Document("a", "")]), search]
    monkeypatch.setenv("SSL_CERT_FILE", str(server.authority))
    with running(server):
        store = open_store(server.settings)
        store.put(EMMA, [row("a", "tea", chunks=[(1, 0)])], 1)
        assert all(search(store))
        assert "right-key" not in store.describe()
        for call in calls:
            for key in ("wrong-key", None):
                with pytest.raises(SetupError, match="NIGHTFOLD_WEAVIATE_API_KEY") as refused:
                    call(open_store(server.settings, weaviate_api_key=key))
                assert "wrong-key" not in str(refused.value)
        trustme.CA().cert_pem.write_to_path(server.authority)
        for call in calls:
            with pytest.raises(UnavailableError, match="SSL_CERT_FILE"):
                call(open_store(server.settings))


@pytest.mark.parametrize(
    "setting",
    [
        {"weaviate_url": "localhost:8080"},
        {"weaviate_url": "http://me:hunter2@localhost"},
        {"weaviate_url": "http://localhost:port"},
        {"weaviate_grpc": "localhost:99999"},
        {"weaviate_prefix": "my-app"},
        {"weaviate_api_key": "hunter2\nX: y"},
    ],
)
def test_a_bad_setting_is_named_and_not_quoted(setting):
    with pytest.raises(SetupError, match=next(iter(setting))) as refused:
        load_settings(**setting)
    assert "hunter2" not in str(refused.value)


def test_importing_it_leaves_the_callers_warnings_alone():
    script = "import warnings, nightfold.storage.weaviate.store; warnings.warn('hidden by default', ResourceWarning)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stderr == b""
