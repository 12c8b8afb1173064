from datetime import timedelta

import pytest

from nightfold.schemas.errors import InvalidInputError
from tests.talk import START, USER, event, in_days, say


def found(memory, query="note", **options):
    return sorted(hit.text for hit in memory.search(query, **{"user_id": USER, "track": False} | options))


def test_a_filter_applies_before_the_cut(any_memory):
    crowd = [event(f"Green tea, batch {n}.", role="tool", metadata={"shop": "big"}) for n in range(300)]
    rare = event("The boiler was serviced.", day=5, role="tool", agent_id="home", metadata={"shop": "small"})
    any_memory.wait(any_memory.publish([*crowd, rare]), timeout=120)
    for options in (
        {"where": {"shop": "small"}},
        {"where": {"agent_id": "home"}},
        {"since": START + timedelta(days=1)},
    ):
        assert found(any_memory, "green tea", limit=1, **options) == ["The boiler was serviced."]


def test_where_compares_values_and_their_types(memory):
    values = {"one": 1, "true": True, "text": "1", "list": ["a", "b"], "table": {"x": 1, "y": 2}}
    for name, value in values.items():
        memory.remember(name, user_id=USER, key=name, metadata={"v": value, "name": name})
    assert found(memory, where={"v": 1.0}) == ["one"]
    assert found(memory, where={"v": True}) == ["true"]
    assert found(memory, where={"v": ["1", "b"]}) == ["list", "text"]
    assert found(memory, where={"v": {"y": 2, "x": 1}}) == ["table"]
    assert found(memory, where={"v": 1, "name": "text"}) == found(memory, where={"v": []}) == []
    assert found(memory, where={"missing": 1}) == []
    memory.remember("one again", user_id=USER, key="one", metadata={"v": 2})
    assert (found(memory, where={"v": 1}), found(memory, where={"v": 2})) == ([], ["one again"])


def test_metadata_cannot_pose_as_another_agent(memory):
    say(memory, "A note.", role="tool", agent_id="meals", metadata={"agent_id": "bank"})
    assert found(memory, where={"agent_id": "bank"}) == []
    assert found(memory, where={"metadata.agent_id": "bank"}) == ["A note."]


def test_where_finds_a_fact_through_its_merged_evidence(memory):
    for day, session in enumerate(["one", "two"]):
        say(memory, "I play the oboe.", day=day, session_id=session)
    counts = [len(found(memory, kinds=["fact"], where={"session_id": s})) for s in ("one", "two", "three")]
    assert counts == [1, 1, 0]


def test_since_and_until_go_by_the_times_that_it_was_said(memory):
    say(memory, "I play the oboe.")
    say(memory, "I play the oboe.", day=10)

    def between(first, last):
        return len(found(memory, kinds=["fact"], since=START + timedelta(first), until=START + timedelta(last)))

    assert [between(-5, -1), between(0, 0), between(2, 8), between(8, 12), between(11, 12)] == [0, 1, 0, 1, 0]


def test_as_of_answers_with_what_was_current_then(memory):
    say(memory, "I live in Berlin.")
    say(memory, "I moved to Lisbon.", day=10)
    (hit,) = memory.search("Where do I live?", user_id=USER, as_of=START + timedelta(days=5))
    assert ("Berlin" in hit.text, hit.kind, hit.outdated) == (True, "fact", False)
    assert found(memory, as_of=START - timedelta(days=1)) == []


def test_types_kinds_and_the_archive(memory):
    memory.remember("No peanuts.", user_id=USER, type="user_constraint")
    memory.remember("The export ran.", user_id=USER, type="task_result")
    assert found(memory, types=["task_result"]) == ["The export ran."]
    assert found(memory, kinds=["episode"]) == []
    memory.consolidate(now=in_days(200))
    assert found(memory) == ["No peanuts."]
    assert found(memory, archived=True) == ["No peanuts.", "The export ran."]


def test_a_composite_comes_only_when_asked_for(memory):
    say(memory, "My sister Maren is a nurse.", "My sister Maren lives in Kiel.", "My sister Maren plays the oboe.")
    memory.consolidate()
    assert "composite" not in {hit.kind for hit in memory.search("Maren", user_id=USER)}
    assert "Kiel" in memory.search("Maren", user_id=USER, kinds=["composite"])[0].text


def test_a_search_spans_the_users_that_it_names_and_no_others(memory):
    for user in (USER, "team", "other"):
        memory.remember(f"A note of {user}.", user_id=user)
    assert found(memory, user_id=[USER, "team", "nobody"]) == ["A note of emma.", "A note of team."]


@pytest.mark.parametrize("options", [{"query": "  "}, {"where": {"n": {"$gt": 1}}}, {"where": {"$or": []}}])
def test_a_request_that_cannot_match_is_refused_even_for_a_new_user(memory, options):
    with pytest.raises(InvalidInputError):
        found(memory, **options)
