"""Scores against references: rank-bm25's own formula, a plain scan, and the other store."""

import math
import random

import numpy as np
import pytest
from rank_bm25 import BM25Okapi

from nightfold.schemas.base import Scope
from nightfold.storage.arrays import NOWHERE
from nightfold.storage.bm25 import keyword_scores
from nightfold.storage.features import Features, load_many
from nightfold.storage.postings import Postings
from nightfold.storage.store import Deletion, Record, Revision
from nightfold.storage.vectors import SCREEN_FROM, VectorIndex
from tests.stores.opening import open_sqlite
from tests.stores.rows import EMMA, row, unit

WORDS = [f"w{number}" for number in range(40)]


def words(chance, most=15):
    return chance.choices(WORDS, [1 / rank for rank in range(1, 41)], k=chance.randint(1, most))


class Reference(BM25Okapi):
    def _calc_idf(self, nd):
        self.idf = {term: math.log(1 + (self.corpus_size - n + 0.5) / (n + 0.5)) for term, n in nd.items()}


@pytest.mark.parametrize("packed", [0, 60])
def test_postings_score_as_the_library_does_on_the_whole_corpus(packed):
    chance, postings, corpus = random.Random(0), Postings(), {}
    assert len(keyword_scores(postings, ["w0"], 0)) == 0
    for document in range(150):
        corpus[document] = words(chance)
        postings.replace([document], [" ".join(corpus[document])])
        if document % 4 == 3:
            postings.replace([gone := chance.choice(list(corpus))], [""])
            del corpus[gone]
        if document < packed:
            continue
        postings.commit()
        held = {word for terms in corpus.values() for word in terms}
        assert set(filter(postings.count, postings.starting_with("w1"))) == {w for w in held if w.startswith("w1")}
        assert set(filter(postings.count, postings.ending_with("1"))) == {w for w in held if w.endswith("1")}
        query = [*words(chance, 5), "unknown"]
        expected = np.zeros(document + 1)
        expected[list(corpus)] = Reference(list(corpus.values()), k1=1.2).get_scores(query)
        np.testing.assert_allclose(keyword_scores(postings, query, document + 1), expected, rtol=1e-5)


@pytest.mark.parametrize("crowding", [0, 3], ids=["spread", "crowded"])
def test_screening_loses_no_neighbour(crowding):
    chance, count = np.random.default_rng(0), SCREEN_FROM
    chunks = unit(*chance.normal(crowding, 1, (count, 2, 48)))
    allowed, index = chance.random(count) < 0.9, VectorIndex(48)
    allowed[NOWHERE] = False
    for size in (count - 1000, count):
        added = range(len(index) // 2, size)
        index.add([row for row in added for _ in range(2)], chunks[added.start : size].reshape(-1, 48))
        for query in unit(*chance.normal(crowding, 1, (20, 48))):
            expected = np.where(allowed[:size], (chunks[:size] @ query).max(axis=1), -np.inf)
            best, found = np.argsort(-expected)[:50], np.full(size, -np.inf)
            rows, found[rows] = index.nearest(query, 50, allowed[:size])
            np.testing.assert_allclose(found[best], expected[best], atol=1e-6)
            assert np.all(found <= expected + 1e-6)
    assert len(rows) < size // 2


def test_a_readers_cache_follows_another_writer(sqlite_store, tmp_path):
    chance, epoch = random.Random(0), 0
    reader, fresh = open_sqlite(tmp_path), open_sqlite(tmp_path)
    for version in range(1, 120):
        names = [str(number) for number in chance.sample(range(12), 3)]
        if version % 7 == 0:
            sqlite_store.delete(EMMA, names)
            epoch += 1
        else:
            rows = [row(name, " ".join(words(chance)), chunks=[(1, chance.random())]) for name in names]
            sqlite_store.put(EMMA, rows, version)
        question = {"terms": words(chance), "vector": unit((1, 0))[0], "limit": 20}
        revision = Revision(str(epoch), version)
        cached, rebuilt = (store.candidates(EMMA, revision, **question) for store in (reader, fresh))
        assert list(cached) == [pytest.approx(side) for side in rebuilt]
        fresh.close()
    reader.close()


@pytest.fixture
def loads(monkeypatch):
    """Each row's terms as they are read into an index."""
    seen = []

    def load(rows, contents):
        seen.extend(Features.load(content).terms for content in contents)
        return load_many(rows, contents)

    monkeypatch.setattr("nightfold.storage.snapshot.load_many", load)
    return seen


def test_only_changed_rows_are_loaded_again(sqlite_store, loads):
    sqlite_store.put(EMMA, [row(name, name) for name in "abcde"], 1)
    sqlite_store.candidates(EMMA, Revision("", 1), limit=1)
    sqlite_store.put(EMMA, [Record(row("a", "a", access_count=1).memory), row("f", "f")], 2)
    sqlite_store.candidates(EMMA, Revision("", 2), limit=1)
    sqlite_store.delete(EMMA, ["b"])
    revision = Revision("next", 3, (Deletion(before="", after="next", ids=["b"]),))
    assert sqlite_store.candidates(EMMA, revision, terms="abf", limit=5).keyword.keys() == {"a", "f"}
    assert loads == [[name] for name in "abcdef"]


def test_the_cache_drops_the_least_recently_searched_scope(tmp_path, loads):
    store = open_sqlite(tmp_path, cache_memories=45)
    for user in "abc":
        store.put(Scope("t", user), [row(str(n), user) for n in range(10)], 1)
    for user in "abacab":
        assert store.candidates(Scope("t", user), Revision("", 1), terms=[user], limit=1).keyword
    assert loads[::10] == [["a"], ["b"], ["c"], ["b"]]
    store.close()


@pytest.mark.servers
def test_both_stores_give_the_same_scores(sqlite_store, weaviate_store):
    chance, vectors = random.Random(0), np.random.default_rng(0).normal(size=(210, 16))
    rows = [row(str(n), " ".join(words(chance)), chunks=[vectors[n]]) for n in range(200)]
    for store in (sqlite_store, weaviate_store):
        store.put(EMMA, rows, 1)
    for vector in unit(*vectors[200:]):
        question = {"terms": words(chance, 6), "vector": vector, "limit": 200}
        ours, theirs = (s.candidates(EMMA, Revision("", 1), **question) for s in (sqlite_store, weaviate_store))
        assert theirs.keyword == pytest.approx(ours.keyword, rel=1e-3)
        assert theirs.vector == pytest.approx(ours.vector, abs=1e-5)
