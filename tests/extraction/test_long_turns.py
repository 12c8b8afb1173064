"""However long a turn is, its reading costs about the same, and its end is read."""

import pytest

from nightfold.extraction.reader import MOST_FACTS, within_limit
from nightfold.schemas.claims import Claim
from tests.extraction.reading import texts, turn

DRAFT = (
    "The committee reviewed the harbour plan in some detail. Costs rose over the winter, and the second phase was "
    "delayed. Several residents objected to the new road.\n\n"
)


@pytest.mark.parametrize("paragraphs", [12, 13, 14, 3000])
def test_a_fact_after_a_pasted_draft_is_read_wherever_the_windows_fall(paragraphs):
    text = f"Please proofread this draft:\n\n{DRAFT * paragraphs}By the way, I'm allergic to peanuts."
    assert texts(text) == ["I'm allergic to peanuts."]


@pytest.mark.parametrize("filler", ["-", "\n", "😀"])
def test_facts_around_half_a_megabyte_of_filler_are_read(filler):
    text = f"I play the oboe.\n{filler * (500_000 // len(filler.encode()))}\nI live in Ghent.\n\n"
    assert texts(text) == ["I play the oboe.", "I live in Ghent."]


def test_a_turn_gives_only_so_many_facts_and_keeps_its_end(monkeypatch):
    monkeypatch.setattr("nightfold.extraction.reader.MOST_FACTS", 5)
    things = "tea", "jazz", "hiking", "chess", "sushi", "opera", "tennis", "baking", "Rome", "cats", "poetry", "rowing"
    forms = "I like {}.", "My sister loves {}.", "My son hates {}.", "I got into {} last year.", "My wife adores {}."
    found = texts(" ".join([*(form.format(thing) for thing in things for form in forms), "I live in Ghent."]))
    assert len(found) == 5
    assert found[-1] == "I live in Ghent."


def test_of_too_many_facts_a_constraint_stays_and_repeats_go():
    found = [Claim(text=f"fact {min(place, 90)}", span=(place, place + 1)) for place in range(200)]
    found[70].type = "user_constraint"
    kept = [claim.text for claim in within_limit(found, turn("x" * 200))]
    assert kept == [f"fact {number}" for number in (*range(MOST_FACTS - 2), 70, 90)]


def test_a_word_in_the_unread_middle_is_still_found(memory):
    filler = "-" * 200_000
    memory.wait(memory.add(f"{filler} Invoice ZX-48213 is unpaid. {filler}", user_id="emma"))
    (hit,) = memory.search("ZX-48213", user_id="emma", min_score=0.3)
    assert "ZX-48213" in hit.text


def test_an_aside_in_the_middle_of_a_long_paste_is_read():
    found = texts(f"Please proofread this:\n\n{DRAFT * 300}Unrelated, but I am allergic to kiwi.\n\n{DRAFT * 300}")
    assert found == ["I am allergic to kiwi."]
