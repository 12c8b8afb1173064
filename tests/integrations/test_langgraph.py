import asyncio
from datetime import UTC, datetime, timedelta
from typing import TypedDict
from uuid import uuid4

import pytest
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.store.memory import InMemoryStore

import nightfold
from nightfold.integrations import langgraph as adapter
from nightfold.integrations.langgraph import NightfoldStore
from nightfold.schemas.errors import InvalidInputError, LimitError

NOTES = ("emma", "notes")
ITEMS = [
    (NOTES, "food", {"text": "I love pizza and pasta", "stars": 5, "by": {"app": "web"}, "tags": ["a", "b"]}),
    (NOTES, "job", {"text": "I work as a plumber", "stars": 3, "by": {"app": "phone"}, "tags": ["a"]}),
    ((*NOTES, "old"), "pet", {"text": "My dog is called Rex", "stars": 1}),
    (("emma", "notes2"), "food", {"text": "Ich esse gern Käse", "stars": "4"}),
    (("emma",), "empty", {"stars": 0}),
    (("jonas", "notes"), "food", {"text": "I love sushi", "stars": 2}),
]


@pytest.fixture
def store(memory):
    return NightfoldStore(memory)


def filled(store):
    for item in ITEMS:
        store.put(*item)
    return store


def keys(items):
    return [item.key for item in items]


class State(TypedDict):
    user: str
    said: str
    recalled: list[str]


def note_and_recall(state: State, runtime: Runtime):
    found = runtime.store.search((state["user"], "notes"), query=state["said"], limit=1)
    runtime.store.put((state["user"], "notes"), str(uuid4()), {"text": state["said"]})
    return {"recalled": [item.value["text"] for item in found]}


async def note_and_recall_async(state: State, runtime: Runtime):
    found = await runtime.store.asearch((state["user"], "notes"), query=state["said"], limit=1)
    await runtime.store.aput((state["user"], "notes"), str(uuid4()), {"text": state["said"]})
    return {"recalled": [item.value["text"] for item in found]}


@pytest.mark.parametrize("node", [note_and_recall, note_and_recall_async])
def test_a_graph_recalls_across_runs(any_memory, node):
    graph = StateGraph(State).add_node("node", node).add_edge(START, "node").compile(store=NightfoldStore(any_memory))

    def say(user, said):
        state = {"user": user, "said": said}
        return (graph.invoke(state) if node is note_and_recall else asyncio.run(graph.ainvoke(state)))["recalled"]

    say("emma", "I love pizza.")
    say("emma", "I work as a plumber.")
    assert say("emma", "Which food do I like?") == ["I love pizza."]
    assert say("jonas", "Which food do I like?") == []


def test_it_takes_an_async_connection(tmp_path):
    async def scenario():
        async with nightfold.connect_async(tmp_path) as memory:
            store = NightfoldStore(memory)
            await store.aput(NOTES, "a", {"text": "Hello"})
            return await store.aget(NOTES, "a"), await store.alist_namespaces()

    item, namespaces = asyncio.run(scenario())
    assert (item.value, namespaces) == ({"text": "Hello"}, [NOTES])


@pytest.mark.parametrize("user_at", [0, 1])
def test_it_answers_as_langgraphs_own_store_does(memory, user_at):
    stores = filled(NightfoldStore(memory, user_at=user_at)), filled(InMemoryStore())
    filters = [None, {"stars": 3}, {"stars": {"$gte": 2, "$lt": 5}}, {"stars": {"$ne": 5}}, {"by": {"app": "web"}}]
    for prefix in [(), ("emma",), NOTES, ("nobody",)]:
        for wanted in [*filters, {"tags": ["a"]}, {"stars": {"$lt": "10"}}]:
            ours, theirs = ({(i.namespace, i.key): i.value for i in s.search(prefix, filter=wanted)} for s in stores)
            assert ours == theirs
    for question in [
        {},
        {"prefix": ("emma",)},
        {"prefix": ("*", "notes")},
        {"prefix": ("emma", "*")},
        {"suffix": ("notes",)},
        {"prefix": ("emma",), "suffix": ("*", "old")},
        {"max_depth": 1},
        {"limit": 2, "offset": 1},
    ]:
        assert stores[0].list_namespaces(**question) == stores[1].list_namespaces(**question)


def test_put_replaces_and_delete_removes(any_memory):
    store, key = NightfoldStore(any_memory), str(uuid4())
    store.put(NOTES, key, {"text": "I live in Graz.", "old": True})
    first = store.get(NOTES, key)
    store.put(NOTES, key, {"text": "I live in Oslo.", "none": None, "deep": {"list": [1, 2.5, "三"]}})
    second = store.get(NOTES, key)
    assert (second.namespace, second.key) == (NOTES, key)
    assert second.value == {"text": "I live in Oslo.", "none": None, "deep": {"list": [1, 2.5, "三"]}}
    assert first.created_at == second.created_at < second.updated_at

    store.delete(NOTES, key)
    store.delete(NOTES, key)
    assert (store.get(NOTES, key), store.search(NOTES), store.list_namespaces()) == (None, [], [])
    store.put(NOTES, key, {})
    assert store.get(NOTES, key).value == {}


def test_a_query_ranks_within_the_namespace_and_pages_do_not_overlap(store):
    found = filled(store).search(NOTES, query="What is my job?")
    assert (found[0].key, sorted(keys(found))) == ("job", ["food", "job", "pet"])
    assert 0 < found[0].score <= 1
    pages = [store.search(NOTES, query="What is my job?", limit=1, offset=offset) for offset in range(4)]
    assert [keys(page) for page in pages] == [[key] for key in keys(found)] + [[]]
    assert store.search((), query="sushi", limit=1)[0].namespace == ("jonas", "notes")


def test_a_filter_reaches_items_beyond_the_limit_of_one_search(any_memory, monkeypatch):
    monkeypatch.setattr(adapter, "_MOST_HITS", 2)
    found = filled(NightfoldStore(any_memory)).search(("emma",), query="pizza or my dog", filter={"stars": {"$lt": 5}})
    assert (found[0].key, len(found)) == ("pet", 4)
    assert found[0].score > 0


@pytest.mark.parametrize("label", ["4111111111111111", "100%25", "名前"])
def test_labels_come_back_as_given_while_values_are_redacted(store, label):
    store.put((label, label), label, {"card": "4111111111111111"})
    (item,) = store.search((label,))
    assert (item.namespace, item.key, item.value) == ((label, label), label, {"card": "[REDACTED]"})
    assert item.created_at == item.updated_at


def test_without_a_query_the_newest_comes_first(store):
    filled(store).put(*ITEMS[1])
    assert keys(store.search(NOTES)) == ["job", "pet", "food"]


def test_only_the_indexed_fields_are_searched(memory):
    store = NightfoldStore(memory, fields=["title"])
    store.put(NOTES, "title", {"title": "Pizza dough", "body": "Tax return"})
    store.put(NOTES, "body", {"title": "Pizza dough", "body": "Tax return"}, index=["body"])
    store.put(NOTES, "neither", {"title": "Tax return"}, index=False)
    found = store.search(NOTES, query="tax return")
    assert found[0].key == "body"
    assert {item.key: item.score for item in found}["neither"] is None


def test_items_are_the_users_memories_and_consolidation_leaves_them_alone(memory, store):
    for key, text in (("a", "I live in Graz."), ("b", "I live in Graz."), ("c", "I live in Oslo.")):
        store.put(NOTES, key, {"text": text})
    memory.remember("I play the cello.", user_id="emma")
    memory.consolidate(now=datetime.now(UTC) + timedelta(days=1000))
    assert sorted(keys(store.search(("emma",), query="Where do I live?"))) == ["a", "b", "c"]
    assert memory.search("Oslo", user_id="emma")[0].text == "I live in Oslo."
    store.delete(NOTES, "a")
    assert sorted(keys(store.search(NOTES))) == ["b", "c"]
    memory.erase(user_id="emma")
    assert store.search(NOTES) == []


def test_what_cannot_be_stored_or_asked_is_refused(store):
    with pytest.raises(InvalidInputError, match="must be JSON"):
        store.put(NOTES, "a", {"value": object()})
    with pytest.raises(LimitError, match="max_metadata_bytes"):
        store.put(NOTES, "a", {"text": "word " * 5000})
    store.put(NOTES, "a", {"stars": "many"})
    assert store.search(NOTES, filter={"stars": {"$gt": 1}}) == []
    with pytest.raises(InvalidInputError, match=r"\$regex"):
        store.search(NOTES, filter={"stars": {"$regex": "m"}})


def test_an_item_lives_for_its_minutes_from_the_last_read(memory):
    def ends():
        return {fact.text: fact.expires_at for fact in memory.memories(user_id="emma")}

    store = NightfoldStore(memory, ttl={"default_ttl": 60})
    for key, options in {"hour": {}, "day": {"ttl": 24 * 60}, "ever": {"ttl": None}, "gone": {"ttl": 1e-8}}.items():
        store.put(NOTES, key, {"text": key}, **options)
    first = ends()
    later = memory.memories(user_id="emma", now=datetime.now(UTC) + timedelta(minutes=61))
    assert [fact.text for fact in later] == ["day", "ever"]
    assert store.get(NOTES, "gone") is None
    assert sorted(keys(store.search(NOTES, refresh_ttl=False))) == ["day", "ever", "hour"]
    assert ends() == first

    item = store.get(NOTES, "hour")
    assert [ends()["hour"] > first["hour"], ends()["day"] > first["day"]] == [True, False]
    store.search(NOTES, query="day")
    assert [ends()["day"] > first["day"], ends()["ever"]] == [True, None]
    assert store.get(NOTES, "hour").updated_at == item.updated_at

    store.put(NOTES, "hour", {"text": "hour"}, ttl=None)
    assert ends()["hour"] is None
    with pytest.raises(InvalidInputError, match="no time to live"):
        memory.update(memory.remember("I live in Graz.", user_id="emma").id, user_id="emma", ttl=60)
