import subprocess
import sys
from datetime import timedelta

import pytest

from nightfold.query.filters import matcher
from nightfold.schemas.errors import InvalidInputError
from tests.talk import START, USER, event, in_days, say


def found(memory, query="note", **options):
    return sorted(hit.text for hit in memory.search(query, **{"user_id": USER, "track": False} | options))


def test_a_filter_applies_before_the_cut(any_memory):
    crowd = [event(f"Green tea, batch {n}.", role="assistant", metadata={"shop": "big"}) for n in range(300)]
    rare = event("The boiler was serviced.", day=5, role="assistant", agent_id="home", metadata={"shop": "small"})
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
    say(memory, "A note.", role="assistant", agent_id="meals", metadata={"agent_id": "bank"})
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


def test_a_blank_query_is_refused(memory):
    with pytest.raises(InvalidInputError):
        found(memory, "  ")


@pytest.mark.parametrize(
    ("where", "remedy"),
    [
        ({"stars": {"gte": 2}}, r"\$gte"),
        ({"stars": {"$nin": [2]}}, r"\$ne"),
        ({"stars": {"$in": 2}}, "a list"),
        ({"stars": {"$gt": None}}, "a number"),
        ({"AND": [{"a": 1}]}, "side by side"),
        ({"or": [{"a": 1}]}, "side by side"),
        ({"$or": []}, "side by side"),
        ({"user_id": USER}, "metadata.user_id"),
        ({"kind": "fact"}, "`kinds`"),
        ({"type": {"$in": ["user_event"]}}, "`types`"),
        ({"created_at": {"$gte": "2026"}}, "`since`"),
        ({"metadata": {"a": 1}}, "keys themselves"),
    ],
)
def test_a_filter_that_cannot_work_is_refused_with_its_remedy(memory, where, remedy):
    for ask in memory.search, memory.context:
        with pytest.raises(InvalidInputError, match=remedy):
            ask("note", user_id=USER, where=where)
    with pytest.raises(InvalidInputError, match=remedy):
        memory.context("", user_id=USER, where=where)


def test_operators_mean_the_same_to_a_search_and_to_a_single_memory(memory):
    values = {"one": 1, "three": 3.5, "text": "3", "true": True, "list": [2, 9], "null": None}
    for name, value in values.items():
        memory.remember(name, user_id=USER, key=name, metadata={"v": value, "kind": "sample"})
    memory.remember("bare", user_id=USER, key="bare")
    for where, expected in (
        ({"v": {"$gt": 1}}, "list three"),
        ({"v": {"$gte": 1, "$lt": 2}}, "one"),
        ({"v": {"$lte": "3"}}, "text"),
        ({"v": {"$eq": 9}, "kind": "sample"}, "list"),
        ({"v": {"$in": [1, "3", None]}}, "bare null one text"),
        ({"v": {"$ne": 2}}, "bare null one text three true"),
        ({"v": {"$ne": None}}, "list one text three true"),
        ({"agent_id": {"$ne": None}}, ""),
    ):
        listed = sorted(row.text for row in filter(matcher(where), memory.memories(user_id=USER)))
        assert found(memory, where=where) == listed == expected.split()


def test_filters_load_no_numpy():
    code = "import sys, nightfold.query.filters; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], timeout=60).returncode == 0


@pytest.mark.parametrize("field", ["agent_id", "project"])
def test_a_filter_and_a_project_bind_every_section(memory, field):
    say(memory, "I am diabetic.", "My order is a blue kettle.", session_id="visit", **{field: "clinic"})
    say(memory, "My order is a red toaster.", day=3, session_id="sale", **{field: "shop"})
    memory.working(user_id=USER, session_id="visit").set("dose", 4)
    words = ["diabetic", "kettle", "dose", "toaster"]

    def shown(**options):
        text = memory.context("What is my order?", user_id=USER, session_id="visit", **options).text
        return [word for word in words if word in text]

    assert shown() == words
    assert shown(where={field: "clinic"}) == words[:3]
    assert shown(where={field: "shop"}) == shown(where={field: {"$ne": "clinic"}}) == ["toaster"]
    assert shown(project="shop") == (["toaster"] if field == "project" else words)


def test_a_project_sees_its_own_memories_and_those_of_none(memory):
    for project in "shop", "blog", None:
        memory.remember(f"A note of {project}.", user_id=USER, project=project)
    assert found(memory, project="shop") == ["A note of None.", "A note of shop."]
    assert found(memory, where={"project": "shop"}) == ["A note of shop."]
    assert len(found(memory)) == 3


def test_a_pattern_is_shown_only_where_all_that_it_quotes_may_be(memory):
    for week, request in enumerate(["Something vegetarian, please", "Any vegetarian ideas?", "Vegetarian again"]):
        say(memory, request, day=7 * week, agent_id="meals")
        say(memory, "Is it going to rain?", day=7 * week + 1 + week)
    memory.consolidate()
    wheres = [None, {"agent_id": "meals"}, {"agent_id": {"$ne": "meals"}}]
    assert [len(found(memory, "vegetarian", kinds=["pattern"], where=where)) for where in wheres] == [1, 1, 0]


def test_what_has_expired_is_in_no_search_and_no_block(memory):
    memory.remember("No lifting after the operation.", user_id=USER, type="user_constraint", ttl=3600)
    for now, count in (None, 1), (in_days(1), 0):
        assert len(found(memory, "lifting", now=now)) == count
        assert memory.context("lifting", user_id=USER, now=now).text.count("lifting") == count


def test_a_system_prompt_and_a_tools_output_come_only_when_asked_for_by_role(memory):
    for role in "system", "tool", "assistant":
        say(memory, f"Refunds take ten days, says the {role}.", role=role, session_id="s")
    assert [hit.role for hit in memory.search("refunds", user_id=USER)] == ["assistant"]
    assert memory.context("How long do refunds take?", user_id=USER).text.count("Refunds") == 1
    assert len(found(memory, "refunds", where={"role": {"$ne": "user"}})) == 1
    assert len(found(memory, "refunds", where={"role": ["tool", "system"]})) == 2


def test_where_matches_a_facts_attribute_as_well_as_metadata_of_that_name(memory):
    say(memory, "I live in Berlin.", "I'm allergic to peanuts.")
    memory.remember("The kettle is blue.", user_id=USER, metadata={"attribute": "colour"})
    assert found(memory, where={"attribute": "residence"}) == ["I live in Berlin."]
    assert found(memory, where={"attribute": "colour"}) == ["The kettle is blue."]
    assert found(memory, where={"metadata.attribute": "residence"}) == []
    listed = memory.memories(user_id=USER, where={"attribute": "allergy", "subject": "user"})
    assert [fact.text for fact in listed] == ["I'm allergic to peanuts."]
