import asyncio
import threading

import pytest

import nightfold
from nightfold.async_client import AsyncClient
from nightfold.client import Client
from nightfold.schemas.listing import Listing
from tests.talk import START, USER, fact_with, facts, say, texts


def actions(memory, row):
    return [entry.action for entry in memory.history(row.id, user_id=USER)]


def test_a_key_overwrites_and_keeps_its_id_and_history(any_memory):
    first = any_memory.remember("The plan is A.", user_id=USER, key="plan", metadata={"a": 1})
    second = any_memory.remember("The plan is B.", user_id=USER, key="plan", type="task_result")
    assert (second.id, second.type, second.metadata) == (first.id, "task_result", {})
    assert any_memory.get_by_key("plan", user_id=USER).text == "The plan is B."
    assert any_memory.history(first.id, user_id=USER)[-1].previous_text == "The plan is A."

    any_memory.forget(first.id, user_id=USER)
    assert any_memory.remember("The plan is C.", user_id=USER, key="plan").text == "The plan is C."


def test_remember_redacts_and_joins_the_timeline(memory):
    say(memory, "I live in Berlin.")
    assert "Plumtree" not in memory.remember("The router's password is Plumtree!4471", user_id=USER).text
    moved = memory.remember("I live in Lisbon.", user_id=USER)
    assert fact_with(memory, "Berlin", "superseded").linked("superseded_by") == [moved.id]
    assert memory.remember("I live in Lisbon.", user_id=USER).id == moved.id


def test_an_edit_keeps_the_id_and_its_old_copies_stay_merged(any_memory):
    say(any_memory, "I live in Berlin.", "I live in Berlin.")
    fact = fact_with(any_memory, "Berlin")
    edited = any_memory.update(fact.id, user_id=USER, text="I live in Bern.", pinned=True)
    any_memory.consolidate(USER)

    assert (edited.id, edited.pinned, len(edited.event_ids)) == (fact.id, True, 2)
    assert texts(facts(any_memory)) == ["I live in Bern."]
    assert any_memory.search("Bern", user_id=USER, kinds=["fact"])[0].id == fact.id
    assert actions(any_memory, fact) == ["created", "reinforced", "updated"]


def test_edits_that_make_no_sense_say_why(memory):
    say(memory, "I own a kayak.", "I own a kayak.")
    episode = next(memory.memories(user_id=USER, kinds=["episode"]))
    with pytest.raises(nightfold.InvalidInputError, match="keeps its words"):
        memory.update(episode.id, user_id=USER, text="Other words")
    with pytest.raises(nightfold.InvalidInputError, match="merged into"):
        memory.update(fact_with(memory, "kayak", "merged").id, user_id=USER, text="Other words")
    with pytest.raises(nightfold.InvalidInputError, match="nothing to change"):
        memory.update(episode.id, user_id=USER)
    with pytest.raises(nightfold.NotFoundError):
        memory.forget(episode.id, user_id="someone else")


def test_a_restored_fact_stands_until_there_is_new_evidence(memory):
    say(memory, "I live in Berlin.", "I live in Lisbon.")
    memory.restore(fact_with(memory, "Berlin", "superseded").id, user_id=USER)
    memory.consolidate(USER)
    assert texts(facts(memory)) == ["I live in Berlin.", "I live in Lisbon."]
    say(memory, "I live in Oslo.", day=5)
    assert texts(facts(memory)) == ["I live in Oslo."]


def test_recalls_are_counted_on_close(tmp_path):
    with nightfold.connect(tmp_path) as memory:
        fact = memory.remember("I play the oboe.", user_id=USER)
        for track in True, True, False:
            memory.search("oboe", user_id=USER, track=track)
    with nightfold.connect(tmp_path) as memory:
        assert memory.get(fact.id, user_id=USER).access_count == 2


def test_working_values_belong_to_a_conversation_and_expire(any_memory):
    trip = any_memory.working(user_id=USER, session_id="trip")
    trip.set("destination", {"city": "Lisbon"}, ttl=3600)
    trip.set("gone", 1, ttl=1e-6)
    trip.set("nights", 3)
    trip.delete("nights")

    assert trip.items() == {"destination": {"city": "Lisbon"}}
    assert trip.get("nights", "none") == "none"
    assert any_memory.working(user_id=USER, session_id="other").items() == {}
    assert list(any_memory.memories(user_id=USER, status=None)) == []
    any_memory.consolidate()
    assert any_memory.export(user_id=USER).working == {"trip": {"destination": {"city": "Lisbon"}}}


def test_lists_go_on_past_a_page(any_memory):
    say(any_memory, *(f"ok {number}" for number in range(7)))
    scope, seen, cursor = next(any_memory.memories(user_id=USER)).scope, [], None
    for _ in range(3):
        page = any_memory.service.memories.page(scope, Listing(kinds=["episode"], status=None), cursor, 3)
        seen, cursor = seen + [row.text for row in page.items], page.next_cursor
    assert (seen, cursor) == ([f"ok {number}" for number in range(7)], None)
    with pytest.raises(nightfold.InvalidInputError, match=r"kinds.* 'fact'"):
        list(any_memory.memories(user_id=USER, kinds=["facts"]))


def test_the_async_client_has_every_verb():
    assert {name for name in vars(Client) if not name.startswith("_")} - {"service"} <= set(vars(AsyncClient))


def test_the_async_client_leaves_the_event_loop_free(tmp_path):
    async def converse():
        async with nightfold.connect_async(tmp_path) as memory:
            with memory.sync.service.backends.log.exclusive():
                waiting = asyncio.create_task(
                    memory.wait(await memory.add("I play the oboe.", user_id=USER, timestamp=START))
                )
                # Were `wait` to hold the loop, this block could never end, and the worker never start.
                await asyncio.sleep(0.05)
                assert not waiting.done()
            await waiting
            await memory.working(user_id=USER, session_id="s").set("a", 1)
            return [row.text async for row in memory.memories(user_id=USER, kinds=["fact"])]

    assert asyncio.run(converse()) == ["I play the oboe."]
    assert "nightfold-worker" not in {thread.name for thread in threading.enumerate()}
