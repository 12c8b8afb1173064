"""Model-written, model-labelled conversations with a known right outcome, through the whole pipeline."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

NOW = datetime(2026, 4, 1, tzinfo=UTC)


def holding(text, among):
    return sum(text.casefold() in item.casefold() for item in among)


def is_right(expect, hits, rows):
    facts, constraints = [row.text for row in rows], [row.text for row in rows if row.type == "user_constraint"]
    most = expect.get("max_matching")
    return (
        all(holding(text, hits[:1]) for text in expect.get("top_contains", []))
        and all(holding(text, hits) for text in expect.get("any_contains", []))
        and not any(holding(text, facts) for text in expect.get("none_contains", []))
        and all(holding(text, facts) for text in expect.get("facts_contain", []))
        and all(holding(text, constraints) for text in expect.get("constraint_contains", []))
        and not any(holding(text, constraints) for text in expect.get("no_constraint_contains", []))
        and (not most or holding(most["text"], facts) <= most["count"])
    )


def assert_score(memory, name, floor):
    lines = (Path(__file__).parent / "cases" / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    cases = [json.loads(line) for line in lines]
    # One event of each case at a time, so that a turn never shares a batch with the one before it.
    for step in range(max(len(case["events"]) for case in cases)):
        events = [
            event | {"user_id": f"{case['id']}-{event['user_id']}"}
            for case in cases
            for event in case["events"][step : step + 1]
        ]
        memory.wait(memory.publish(events), timeout=300)
    memory.consolidate(now=NOW)
    wrong = {}
    for case in cases:
        user = f"{case['id']}-{case['user_id']}"
        hits = [hit.text for hit in memory.search(case["query"], user_id=user, kinds=["fact"], limit=5, now=NOW)]
        facts = list(memory.memories(user_id=user, kinds=["fact"]))
        if not is_right(case["expect"], hits, facts):
            wrong[case["id"]] = [fact.text for fact in facts]
    assert 1 - len(wrong) / len(cases) >= floor, wrong


def test_the_core_cases(any_memory):
    assert_score(any_memory, "core", 0.92)


def test_ten_languages(memory):
    assert_score(memory, "languages", 0.82)


FLOORS = {"a": 0.78, "b": 0.79, "c": 0.73, "d": 0.68, "e": 0.69, "f": 0.76, "g": 0.68, "h": 0.7}


@pytest.mark.parametrize(("letter", "floor"), FLOORS.items())
def test_everyday_phrasing(memory, letter, floor):
    assert_score(memory, f"everyday_{letter}", floor)
