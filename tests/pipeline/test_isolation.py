"""No verb reaches from one scope into another, however alike their ids."""

from itertools import count

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import nightfold
from nightfold.client import Client

AWKWARD = [
    "a",
    "A",
    "a ",
    " a",
    "user-a",
    "USER_A",
    "a-user",
    "the",
    "*",
    "%",
    "a/b",
    "..",
    "' OR 1=1 --",
    "é",
    "e\u0301",
    "甲",
    '"',
    "a:b",
    "\\",
]
ids = st.sampled_from(AWKWARD) | st.text(
    st.characters(exclude_categories=["Cc", "Cs"]), min_size=1, max_size=30
).filter(str.strip)
rounds = count()


@settings(max_examples=6)
@given(scopes=st.lists(st.tuples(ids, ids), min_size=2, max_size=2, unique=True))
@example(scopes=[("t", "user-a"), ("t", "USER_A")])
@example(scopes=[("t", "a"), ("t", "a ")])
@example(scopes=[("a:b", "c"), ("a", "b:c")])
@example(scopes=[("t", "a"), ("T", "a")])
def test_every_verb_keeps_to_its_scope(any_memory, scopes):
    prefix = f"{next(rounds)}."
    (mine, me), (theirs, them) = (
        (Client(any_memory.service, any_memory.settings.model_copy(update={"tenant": prefix + tenant})), user)
        for tenant, user in scopes
    )
    for client, user, city in (theirs, them, "Nantes"), (mine, me, "Tartu"):
        client.wait(
            client.publish({"event_id": "e", "user_id": user, "session_id": "s", "content": f"I live in {city}."})
        )
        client.remember(f"The depot is in {city}.", user_id=user, key="depot")
        client.working(user_id=user, session_id="s").set("city", city)
    before = theirs.export(user_id=them)

    seen = [
        mine.search("Where do I live? Nantes", user_id=me, track=False),
        mine.context("Nantes", user_id=me, session_id="s", track=False),
        mine.turns(user_id=me, session_id="s"),
        mine.working(user_id=me, session_id="s").items(),
        mine.get_by_key("depot", user_id=me),
        list(mine.memories(user_id=me, status=None)),
        mine.export(user_id=me),
    ]
    assert all("Tartu" in str(result) and "Nantes" not in str(result) for result in seen)
    for verb in mine.get, mine.history, mine.forget, mine.restore, lambda *a, **k: mine.update(*a, pinned=True, **k):
        with pytest.raises(nightfold.NotFoundError):
            verb(before.memories[0].id, user_id=me)
    mine.undo(mine.consolidate(me).run_id)
    mine.working(user_id=me, session_id="s").delete("city")
    mine.erase(user_id=me)
    after = theirs.export(user_id=them)
    assert (after.memories, after.working) == (before.memories, before.working)
