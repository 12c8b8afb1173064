"""What both stores promise about rows."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest

from nightfold.schemas.base import Scope
from nightfold.schemas.errors import IncompatibleError
from nightfold.schemas.stored import session_tag
from nightfold.storage.store import Record, Revision, Selection
from tests.stores.rows import EMMA, LIAM, START, ids, row, unit

EAST, NORTH, WEST = (1, 0, 0), (0, 1, 0), (-1, 0, 0)


def search(store, version=1, scope=EMMA, *, epoch="a", terms="", near=None, limit=10, **options):
    vector = None if near is None else unit(near)[0]
    return store.candidates(scope, Revision(epoch, version), terms=terms.split(), vector=vector, limit=limit, **options)


@pytest.mark.parametrize("others", [False, True])
def test_a_scope_that_was_never_written_is_empty(store, others):
    if others:
        store.put(LIAM, [row("a", "tea", scope=LIAM, chunks=[EAST])], 1)
    assert store.get(EMMA, ["a"]) == {}
    assert list(store.find(EMMA, Selection())) == []
    assert list(store.scan(EMMA, vectors=True)) == []
    assert search(store, terms="tea", near=EAST) == ({}, {})
    store.delete(EMMA, ["a"])
    store.drop(EMMA)
    store.edition(2).discard()
    store.scrub()
    assert len(store.get(LIAM, ["a"])) == others


def test_empty_arguments_select_nothing(store):
    store.put(EMMA, [row("a", "tea", chunks=[EAST])], 1)
    store.put(EMMA, [], 2)
    store.delete(EMMA, [])
    assert store.get(EMMA, []) == {}
    for selection in (Selection(kinds=[]), Selection(statuses=[]), Selection(tags=[]), Selection(limit=0)):
        assert list(store.find(EMMA, selection)) == []
    assert search(store) == search(store, terms="tea", near=EAST, among=[]) == ({}, {})
    assert search(store, terms="tea", near=EAST, limit=0) == ({}, {})
    assert ids(store.find(EMMA, Selection())) == ["a"]


def test_candidates_can_be_facts_only(store):
    store.put(EMMA, [row("turn", "tea", chunks=[EAST]), row("fact", "tea", chunks=[NORTH], kind="fact")], 1)
    found = search(store, terms="tea", near=EAST, limit=1, facts_only=True)
    assert (list(found.keyword), list(found.vector)) == (["fact"], ["fact"])
    assert search(store, terms="tea", near=EAST, among=["turn"], facts_only=True) == ({}, {})


def test_a_row_comes_back_as_it_went_in(store):
    at = datetime(2026, 3, 2, 10, 0, 0, 123456, timezone(timedelta(hours=8)))
    text = 'Grüße 花生 \'; DROP TABLE cells; -- \x00 "🥜"\n'
    record = row("a", text, at=at, chunks=[EAST, NORTH, WEST], pictures=[(3, 4), (4, 3)], metadata={"n": [1, None]})
    store.put(EMMA, [record], 1)
    [scanned] = store.scan(EMMA, vectors=True)
    assert store.get(EMMA, ["a", "absent"]) == {"a": record.memory}
    assert scanned.memory.stated_at.utcoffset() == timedelta(hours=8)
    assert list(scanned.terms) == record.terms
    assert scanned.vectors.keys() == {"text", "image"}
    for space, vectors in record.vectors.items():
        np.testing.assert_array_equal(scanned.vectors[space], vectors)
    assert next(store.scan(EMMA)).vectors is None


def test_similar_scopes_stay_apart(store):
    scopes = [Scope("t", user) for user in ("a", "A", "a ", "user-a", "USER_A", "*", "用户")] + [Scope("u", "a")]
    for number, scope in enumerate(scopes):
        store.put(scope, [row("same", f"tea word{number}", scope=scope, chunks=[EAST])], 1)
    store.drop(scopes[0])
    assert list(store.scan(scopes[0])) == []
    for number, scope in enumerate(scopes[1:], 1):
        assert [memory.text for memory in store.find(scope, Selection())] == [f"tea word{number}"]
        assert search(store, scope=scope, terms=f"word{number - 1}").keyword == {}


def test_find_orders_by_time_then_id_and_pages_through_ties(store):
    early, late = datetime(1700, 1, 1, tzinfo=UTC), datetime(2199, 12, 31, tzinfo=UTC)
    rows = [row("z", at=early), row("B"), row("a"), row("ab"), row("ä"), row("0", minute=1), row("1", at=late)]
    order = ids(record.memory for record in rows)
    store.put(EMMA, rows[::-1], 1)
    assert ids(store.find(EMMA, Selection())) == order
    assert ids(store.find(EMMA, Selection(newest_first=True))) == order[::-1]
    assert ids(store.find(EMMA, Selection(limit=3))) == ["z", "B", "a"]
    assert ids(store.find(EMMA, Selection(after=(START, "a"), limit=3))) == ["ab", "ä", "0"]
    assert ids(store.find(EMMA, Selection(before=(START, "ab"), newest_first=True, limit=2))) == ["a", "B"]
    assert ids(store.find(EMMA, Selection(after=(START, ""), before=(late, "")))) == order[1:-1]


def test_find_meets_every_condition_and_follows_changes(store):
    first, second = session_tag("s1"), session_tag("s2")
    rows = [
        row("a", session_id="s1"),
        row("b", session_id="s2", minute=1),
        row("c", session_id="s1", minute=2, status="archived"),
        row("d", kind="fact", minute=3, evidence=["a", "b"]),
    ]
    store.put(EMMA, rows, 1)
    assert ids(store.find(EMMA, Selection(kinds=["fact", "pattern"]))) == ["d"]
    assert ids(store.find(EMMA, Selection(kinds=["episode"], statuses=["active"]))) == ["a", "b"]
    assert ids(store.find(EMMA, Selection(tags=[first], newest_first=True, limit=1))) == ["c"]
    assert ids(store.find(EMMA, Selection(tags=[first], statuses=["active"], newest_first=True, limit=1))) == ["a"]
    assert ids(store.find(EMMA, Selection(tags=[first, second], after=(START, "a")))) == ["b", "c"]
    assert ids(store.find(EMMA, Selection(tags=rows[3].memory.tags()))) == ["d"]
    store.put(EMMA, [row("a", session_id="s2", minute=5)], 2)
    assert ids(store.find(EMMA, Selection(tags=[first]))) == ["c"]
    assert ids(store.find(EMMA, Selection(tags=[second]))) == ["b", "a"]


def test_the_last_of_two_rows_with_one_id_wins(store):
    store.put(EMMA, [row("a", "tea", chunks=[EAST, WEST]), row("a", "coffee", chunks=[NORTH])], 1)
    assert [record.memory.text for record in store.scan(EMMA)] == ["coffee"]
    assert search(store, terms="tea", near=WEST) == ({}, {"a": pytest.approx(0, abs=1e-6)})


def test_scan_gives_what_was_written_after_a_version(store):
    store.put(EMMA, [row("a"), row("b", chunks=[EAST, WEST])], 1)
    store.put(EMMA, [row("c")], 2)
    store.put(EMMA, [Record(row("b").memory)], 3)
    later = {record.memory.id: record for record in store.scan(EMMA, after_version=1, vectors=True)}
    assert later.keys() == {"b", "c"}
    assert (len(later["b"].vectors["text"]), later["c"].vectors) == (2, {})
    assert list(store.scan(EMMA, after_version=3)) == []


def test_a_put_without_vectors_keeps_vectors_and_terms(store):
    store.put(EMMA, [row("a", "green tea", chunks=[EAST, NORTH], pictures=[(1, 0)])], 1)
    before = search(store, terms="tea", near=NORTH)
    store.put(EMMA, [Record(row("a", "green tea", access_count=3).memory), Record(row("new").memory)], 2)
    assert store.get(EMMA, ["a"])["a"].access_count == 3
    assert search(store, 2, near=NORTH).vector == before.vector == {"a": pytest.approx(1)}
    assert list(search(store, 2, terms="tea").keyword) == ["a"]
    assert search(store, 2, near=(1, 0), space="image").vector == {"a": pytest.approx(1)}


def test_replacing_a_row_removes_its_old_terms_chunks_and_pictures(store):
    store.put(EMMA, [row("a", "tea", chunks=[EAST, NORTH, WEST], pictures=[(1, 0), (0, 1)])], 1)
    assert search(store, near=WEST).vector == {"a": pytest.approx(1)}
    store.put(EMMA, [row("a", "coffee", chunks=[EAST])], 2)
    assert search(store, 2, terms="tea", near=WEST) == ({}, {"a": pytest.approx(-1)})
    assert search(store, 2, near=(0, 1), space="image").vector == {}
    store.put(EMMA, [row("a")], 3)
    assert search(store, 3, terms="coffee", near=EAST) == ({}, {})


def test_deleted_rows_are_gone_from_every_read(store):
    store.put(EMMA, [row("a", "tea", chunks=[EAST, NORTH]), row("b", "tea", chunks=[WEST])], 1)
    assert len(search(store, terms="tea").keyword) == 2
    store.delete(EMMA, ["a", "absent"])
    assert [list(side) for side in search(store, epoch="b", terms="tea", near=NORTH)] == [["b"], ["b"]]
    assert ids(store.find(EMMA, Selection(tags=[session_tag(None)]))) == ["b"]
    store.drop(EMMA)
    store.put(EMMA, [row("b", "coffee", chunks=[EAST])], 1)
    assert search(store, epoch="c", terms="tea", near=EAST) == ({}, {"b": pytest.approx(1)})


def test_terms_match_exactly_and_a_single_memory_scores_above_zero(store):
    store.put(EMMA, [row("a", "the will INV-2024/17 花生")], 1)
    for term in ("the", "will", "INV-2024/17", "花生"):
        assert search(store, terms=term).keyword == {"a": pytest.approx(np.log(4 / 3), rel=1e-4)}
    assert search(store, terms="inv-2024/17 INV 花 *").keyword == {}


def test_ids_of_any_shape_come_back_from_a_search(store):
    names = ["0123456789abcdef" * 2, "0123456789ABCDEF" * 2, "0" * 31 + "1", "f" * 33, "名字"]
    store.put(EMMA, [row(name, "tea", chunks=[WEST, EAST]) for name in names], 1)
    for direction in (EAST, WEST, EAST):
        found = search(store, terms="tea", near=direction)
        assert found.keyword.keys() == store.get(EMMA, names).keys() == set(names)
        assert found.vector == pytest.approx(dict.fromkeys(names, 1))


def test_a_long_row_does_not_crowd_out_others(store):
    long = row("long", chunks=[(100, step, 0) for step in range(40)])
    store.put(EMMA, [long, row("near", chunks=[(1, 1, 0)]), row("far", chunks=[WEST]), row("bare", "tea")], 1)
    found = search(store, near=EAST, limit=2).vector
    assert list(found.items()) == [("long", pytest.approx(1)), ("near", pytest.approx(0.5**0.5))]


def test_among_narrows_the_rows_and_keeps_their_scores(store):
    store.put(EMMA, [row(name, "tea " + name * 2, chunks=[WEST, (1, n, 0)]) for n, name in enumerate("abcd")], 1)
    everyone = search(store, terms="tea aa", near=EAST)
    some = search(store, terms="tea aa", near=EAST, among=["d", "c", "absent"])
    assert some.keyword == pytest.approx({name: everyone.keyword[name] for name in "cd"})
    assert some.vector == pytest.approx({name: everyone.vector[name] for name in "cd"})
    assert list(search(store, near=EAST, among=["d", "c"], limit=1).vector) == ["c"]


def test_a_query_of_another_width_is_refused(store):
    store.put(EMMA, [row("a", chunks=[EAST])], 1)
    with pytest.raises(IncompatibleError, match="reindex"):
        search(store, near=(1, 0))


def test_editions_hold_their_own_rows_and_share_the_ledger(store):
    second = store.edition(2)
    store.put(EMMA, [row("a", "old", chunks=[EAST])], 1)
    second.put(EMMA, [row("a", "new", chunks=[(1, 0)])], 1)
    assert second.ledger is store.ledger
    assert (list(search(store, terms="old").keyword), search(second, terms="old").keyword) == (["a"], {})
    store.discard()
    assert list(store.scan(EMMA)) == []
    assert search(second, near=(1, 0)).vector == {"a": pytest.approx(1)}
    store.put(EMMA, [row("b", chunks=[(1, 0, 0, 0)])], 1)
    assert ids(store.find(EMMA, Selection())) == ["b"]


def test_threads_write_and_read_at_once(store):
    def work(number):
        scope = Scope("default", f"user{number}")
        for version in range(1, 6):
            with store.atomic():
                store.put(scope, [row(f"m{version}", "tea", scope=scope, chunks=[EAST])], version)
            assert len(search(store, version, scope, terms="tea", near=EAST).vector) == version

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(6)))


def test_more_than_ten_thousand_rows(store):
    names = [f"m{number:05}" for number in range(10_300)]
    rows = [row(name, "tea", minute=n // 700, chunks=[(1, n / 1000, 0)]) for n, name in enumerate(names)]
    store.put(EMMA, [*rows, row("fact", kind="fact", chunks=[WEST, WEST])], 1)
    tagged = Selection(tags=[session_tag(None)], after=(START, names[9]), newest_first=True, limit=10_200)
    assert ids(store.find(EMMA, tagged)) == names[:-10_201:-1]
    assert len(store.get(EMMA, names)) == len(names)
    assert sum(len(record.vectors["text"]) for record in store.scan(EMMA, vectors=True)) == len(names) + 2
    assert [len(side) for side in search(store, terms="tea", near=EAST, limit=10_100)] == [10_100, 10_100]
    assert list(search(store, near=EAST, among=names[200:], limit=2).vector) == names[200:202]

    seen = []
    for memory in store.find(EMMA, Selection(kinds=["episode"])):
        seen.append(memory.id)
        if len(seen) % 2000 == 1:
            store.put(EMMA, [row(memory.id, minute=10_000)], 2)
    assert seen == names
    store.delete(EMMA, names)
    assert ids(store.find(EMMA, Selection())) == ["fact"]
