"""Whatever the order, the batches and the crashes, the same events end in the same memories."""

import random
from contextlib import nullcontext
from itertools import count

from hypothesis import given, settings
from hypothesis import strategies as st

from nightfold.schemas.errors import UnavailableError
from tests.talk import event, in_days

STATEMENTS = [
    "I live in Ghent.",
    "I moved to Bergen.",
    "I live in Bergen.",
    "I moved back to Ghent.",
    "My sister Maren lives in Graz.",
    "I have a beagle.",
    "I have a beagle named Waffle.",
    "I drink coffee every morning.",
    "I don't drink coffee any more.",
    "I'm allergic to sesame.",
    "I have a sesame allergy.",
    "I went to Rome yesterday.",
    "Ich wohne in Kassel.",
    "我住在青岛。",
    "Where do you live?",
    "Lisbon",
]
stories = st.lists(st.sampled_from(STATEMENTS), min_size=2, max_size=9)
users = (f"user-{number}" for number in count())


def events_of(story, user):
    return [
        event(text, day, user, event_id=f"e{day}", session_id="s", role="assistant" if text.endswith("?") else "user")
        for day, text in enumerate(story)
    ]


def picture(memory, user, kinds=("fact", "episode")):
    rows = memory.memories(user_id=user, kinds=kinds, status=None)
    return sorted((row.kind, row.status, row.text, row.event_ids, row.valid_from, str(row.valid_until)) for row in rows)


def told(memory, story):
    user = next(users)
    memory.wait(memory.publish(events_of(story, user)))
    return user


@settings(max_examples=60)
@given(story=stories, data=st.data())
def test_any_order_and_any_redelivery_give_the_same_facts(memory, story, data):
    user = next(users)
    events = events_of(story, user)
    for shuffled in data.draw(st.permutations(events + data.draw(st.lists(st.sampled_from(events), max_size=3)))):
        memory.publish([shuffled])
        if data.draw(st.booleans()):
            memory.wait()
    memory.wait()
    assert picture(memory, user) == picture(memory, told(memory, story))


@settings(max_examples=25)
@given(story=stories, days=st.sampled_from([0, 100, 1000]))
def test_a_second_run_changes_nothing_and_undo_restores(memory, story, days):
    user, now = told(memory, story), in_days(days)
    before = picture(memory, user)
    first = memory.consolidate(user, now=now)
    after = memory.export(user_id=user).memories

    second = memory.consolidate(user, now=now)
    assert (second.changes, second.decayed, memory.export(user_id=user).memories) == ([], 0, after)

    memory.undo(first.run_id)
    assert picture(memory, user) == before
    assert list(memory.memories(user_id=user, kinds=["composite", "pattern"])) == []
    memory.consolidate(user, now=now)
    assert picture(memory, user) == before


@settings(max_examples=15)
@given(story=stories, data=st.data())
def test_writes_that_are_cut_off_anywhere_are_finished_by_redelivery(any_memory, monkeypatch, story, data):
    """The real store takes some rows of each write and then fails, with no transaction to fall back on."""

    def life(user):
        events = events_of(story, user)
        for half in events[1::2], events[::2]:
            any_memory.wait(any_memory.publish(half))
        any_memory.remember("I live in Oslo.", user_id=user, timestamp="2026-03-04T00:00Z")
        any_memory.consolidate(user, now=in_days(100))
        any_memory.forget(next(any_memory.memories(user_id=user, kinds=["episode"], status=None)).id, user_id=user)
        return picture(any_memory, user)

    undisturbed = life(next(users))
    store, chance = type(any_memory.service.backends.store), random.Random(data.draw(st.integers()))
    real_put, attempts = store.put, count()

    def failing_put(self, scope, records, version):
        if next(attempts) % 2:
            return real_put(self, scope, records, version)
        real_put(self, scope, chance.sample(list(records), chance.randint(0, len(records))), version)
        raise UnavailableError("Cut off.")

    with monkeypatch.context() as patch:
        patch.setattr(store, "put", failing_put)
        patch.setattr(store, "atomic", lambda self, confirm: nullcontext())
        patch.setattr("nightfold.consumers.worker._FIRST_BACKOFF", 0.001)
        assert life(next(users)) == undisturbed
