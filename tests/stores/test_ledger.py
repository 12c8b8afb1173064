"""What both stores promise about the ledger."""

from nightfold.storage.ledger_tables import NEVER
from nightfold.storage.store import Document
from tests.stores.rows import EMMA, row


def keys(documents):
    return [document.key for document in documents]


def test_a_new_ledger_is_empty(store):
    ledger = store.ledger
    ledger.delete("s", ["a"])
    assert (ledger.get("s", ["a"]), list(ledger.find("s")), ledger.count("s"), ledger.table_names()) == ({}, [], 0, [])


def test_documents_are_replaced_and_deleted_within_their_table(store):
    ledger, odd = store.ledger, Document(" Key/1 ", '{"text": "花生"}\n', "o ", NEVER)
    ledger.put("one", [Document("a", "first", "x", 1), odd, Document("empty", "")])
    ledger.put("two", [Document("a", "other")])
    ledger.put("one", [Document("a", "lost"), Document("a", "second" * 100, "y", -2)])
    ledger.put("one", [])
    ledger.delete("one", [])
    assert ledger.get("one", ["a", odd.key, "Key/1"]) == {"a": Document("a", "second" * 100, "y", -2), odd.key: odd}
    assert [ledger.count("one", owner=owner) for owner in (None, "x", "y", "", "o")] == [3, 0, 1, 1, 0]
    ledger.delete("one", ["a", "absent"])
    assert list(ledger.find("one")) == [Document("empty", ""), odd]
    assert ledger.get("two", ["a"])["a"].body == "other"
    assert ledger.table_names() == ["one", "two"]


def test_find_orders_by_rank_then_key_with_both_bounds_included(store):
    ranks = {"z": -5, "B": 0, "a": 0, "b": 7, "c": 7, "d": NEVER}
    store.ledger.put("s", [Document(key, "", "x" if key in "abd" else "y", rank) for key, rank in ranks.items()])
    find = store.ledger.find
    assert keys(find("s")) == list(ranks)
    assert keys(find("s", min_rank=0, max_rank=7)) == ["B", "a", "b", "c"]
    assert keys(find("s", max_rank=NEVER - 1, descending=True, limit=3)) == ["c", "b", "a"]
    assert keys(find("s", owner="x", min_rank=1)) == ["b", "d"]
    assert keys(find("s", limit=0)) == []


def test_the_ledger_outlives_rows(store):
    store.put(EMMA, [row("a")], 1)
    store.ledger.put("s", [Document("a", "kept", EMMA.key)])
    store.drop(EMMA)
    store.discard()
    assert store.ledger.count("s") == 1


def test_more_than_ten_thousand_documents(store):
    ledger, names = store.ledger, [f"k{number:05}" for number in range(10_300)]
    ledger.put("s", [Document(name, "{}", "x", number // 3000) for number, name in enumerate(names)])
    ledger.put("other", [Document("k00001", "{}", "x")])
    assert ledger.count("s", owner="x") == len(ledger.get("s", names)) == len(names)
    assert keys(ledger.find("s", min_rank=1, descending=True)) == names[:2999:-1]
    assert keys(ledger.find("s", owner="x", limit=10_100)) == names[:10_100]
    ledger.delete("s", names)
    assert (ledger.count("s"), ledger.count("other")) == (0, 1)
