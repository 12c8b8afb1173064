"""The searcher over a real store, with rows and vectors made by hand."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nightfold.language.analyzer import analyze
from nightfold.language.encoders.load import load_encoder
from nightfold.query.mirror import Mirror, new_cache
from nightfold.query.searcher import Searcher
from nightfold.query.stored_traits import body_format
from nightfold.schemas.base import Scope
from nightfold.schemas.search import SearchRequest
from nightfold.schemas.settings.combined import load_settings
from nightfold.schemas.stored import StoredMemory
from nightfold.storage.ledger_tables import LedgerTables
from nightfold.storage.sqlite.store import SqliteStore
from nightfold.storage.store import Record
from tests.talk import START

TEXTS = ["Which tea do you like?", "Green, mostly.", "I like coffee.", "The boiler is old.", "Tea again!"]


class Bench:
    def __init__(self, folder, **overrides):
        self.settings = load_settings(**overrides)
        self.mirrors = new_cache(self.settings)
        self.store = SqliteStore(folder, self.mirrors, body_format())
        self.tables = LedgerTables(self.store.ledger)
        self.encoder = load_encoder(self.settings)
        self.searcher = self.new_searcher(self.mirrors)
        self.vectors = dict(zip(TEXTS, self.encoder.passages(TEXTS), strict=True))

    def new_searcher(self, mirrors=None):
        mirrors = mirrors or new_cache(self.settings)
        return Searcher(self.store, self.tables, mirrors, self.settings, lambda: self.encoder, None)

    def put(self, number, text, user="u", picture=None, **fields):
        at = START + timedelta(minutes=number)
        times = {"created_at": at, "valid_from": at, "stated_at": at}
        fields |= {"kind": "episode", "session_id": "s", "speaker": "AB"[number % 2]}
        row = StoredMemory(id=f"m{number}", tenant="t", user_id=user, text=text, **times, **fields)
        vectors = {"text": self.vectors[text][None]} | ({"image": np.float32([picture])} if picture else {})
        version = self.tables.state(Scope("t", user)).version + 1
        self.store.put(Scope("t", user), [Record(row, analyze(text), vectors)], version)
        self.announce(user, version=version)

    def announce(self, user, **changes):
        self.tables.scopes.put(self.tables.state(Scope("t", user)).model_copy(update=changes))

    def search(self, query="tea", user="u", searcher=None, picture=None):
        request = SearchRequest(query=query, user_id=user, now=START)
        hits = (searcher or self.searcher).search("t", request, np.float32(picture) if picture else None)
        return {hit.id: hit for hit in hits}


@pytest.fixture
def bench(tmp_path):
    made = Bench(tmp_path, cache_memories=40)
    yield made
    made.store.close()


def test_a_refresh_reads_only_the_newer_rows(bench, monkeypatch):
    for number, text in enumerate(TEXTS):
        bench.put(number, text)
    cold = bench.search()["m4"]
    read, scan = [], bench.store.encoded_rows
    monkeypatch.setattr(bench.store, "encoded_rows", lambda *a: (read.append(row.id) or row for row in scan(*a)))
    bench.put(4, TEXTS[4], access_count=1_000_000)
    hot = bench.search()["m4"]
    bench.search()
    assert read == ["m4"]
    assert cold.explain["heat"] == 1 < hot.explain["heat"] < 1.1


@pytest.mark.parametrize("change", [{"epoch": "next"}, {"version": 1}])
def test_a_new_epoch_or_a_restored_backup_reloads(bench, change):
    bench.put(0, TEXTS[0])
    bench.put(1, TEXTS[1])
    assert len(bench.search()) == 2
    bench.store.delete(Scope("t", "u"), ["m1"])
    bench.announce("u", **change)
    assert list(bench.search()) == ["m0"]


@pytest.mark.parametrize(
    ("deletions", "kept"), [([["m1"], ["x"] * 31], True), ([["m1"], ["x"] * 32], False), ([["m1"], []], False)]
)
def test_a_mirror_is_kept_only_while_the_ledger_names_every_deletion(bench, deletions, kept):
    bench.put(0, TEXTS[0])
    bench.put(1, TEXTS[1])
    mirror = bench.searcher.mirror(Scope("t", "u"))
    bench.store.delete(Scope("t", "u"), ["m1"])
    state = bench.tables.state(Scope("t", "u"))
    for ids in deletions:
        state.begin_epoch(ids)
    bench.tables.scopes.put(state)
    assert list(bench.search()) == ["m0"]
    assert (bench.searcher.mirror(Scope("t", "u")) is mirror) == kept


def test_rows_that_the_ledger_does_not_yet_announce_break_nothing(bench):
    bench.put(0, TEXTS[0])
    bench.searcher.mirror(Scope("t", "u"))
    bench.put(1, TEXTS[4])
    bench.announce("u", version=1)
    assert list(bench.search()) == ["m0"]


def test_the_worker_and_the_searcher_share_one_snapshot(bench, monkeypatch):
    bench.put(0, TEXTS[0])
    bench.search()
    monkeypatch.delattr(SqliteStore, "encoded_rows")
    revision = bench.tables.state(Scope("t", "u")).revision
    assert list(bench.store.candidates(Scope("t", "u"), revision, terms=["tea"], limit=1).keyword) == ["m0"]


def test_a_refresh_that_was_cut_off_is_not_trusted(bench, monkeypatch):
    bench.put(0, TEXTS[0])
    bench.search()
    bench.put(1, TEXTS[4])
    with monkeypatch.context() as patch:
        patch.setattr(Mirror, "_write_columns", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            bench.search()
    assert bench.search() == bench.search(searcher=bench.new_searcher())
    assert len(bench.search()) == 2


def test_the_cache_is_bounded_also_by_users_without_memories(bench):
    for user in range(30):
        bench.put(0, TEXTS[0], user=f"u{user}")
        assert bench.search(user=f"u{user}")
        assert not bench.search(user=f"nobody{user}")
        assert 0 < bench.mirrors.weight <= 40


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 12), st.sampled_from(TEXTS)), min_size=1, max_size=12))
def test_a_mirror_kept_up_to_date_ranks_like_a_fresh_one(tmp_path_factory, writes):
    bench = Bench(tmp_path_factory.mktemp("store"))
    for number, text in writes:
        bench.put(number, text)
        bench.searcher.mirror(Scope("t", "u"))
    kept, fresh = (bench.search("green tea", searcher=s).values() for s in (None, bench.new_searcher()))
    assert [hit.score for hit in kept] == pytest.approx([hit.score for hit in fresh])
    bench.store.close()


def test_searches_in_threads_see_each_write_that_came_before(bench):
    bench.put(0, TEXTS[3])
    with ThreadPoolExecutor(4) as threads:
        searches = []
        for number in range(1, 60):
            bench.put(number, TEXTS[number % 5])
            searches += [(min(number + 1, 10), threads.submit(bench.search)) for _ in range(2)]
        assert all(len(search.result()) >= least for least, search in searches)


def test_a_picture_ranks_alone_or_together_with_words(bench):
    bench.put(0, TEXTS[3], picture=[0.8, 0.6])
    bench.put(10, TEXTS[4], picture=[0.7, 0.714])
    bench.put(5, TEXTS[2])
    alone = bench.search("", picture=[1, 0])
    assert list(alone) == ["m0", "m10"]
    assert alone["m0"].explain["relevance"] == pytest.approx(0.8)
    assert next(iter(bench.search("tea again", picture=[0.8, -0.1]))) == "m10"
