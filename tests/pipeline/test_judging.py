"""The judge with its shipped weights and its vetoes, through the whole pipeline."""

from unittest.mock import patch

import numpy as np
import pytest

from nightfold.consolidator.judge import Judge, Label
from nightfold.consumers.ingest.candidates import MOST_CANDIDATES
from tests.talk import USER, event, fact_with, facts, in_days, say, texts

PAIRS = {
    "merged": [
        ("I'm allergic to peanuts", "I have a peanut allergy."),
        ("Ich habe eine Erdnussallergie.", "Ich bin allergisch gegen Erdnüsse."),
        ("we have a beagle called Waffles", "our beagle's name is Waffles"),
    ],
    "superseded": [
        ("I live in Berlin", "I moved to Lisbon"),
        ("I drink Sumatran coffee every morning", "I don't drink coffee any more"),
        ("My rent is 1200", "My rent went up to 1350"),
        ("I have three kids.", "Just kidding, I have no kids."),
        ("我住在北京。", "我上周搬到上海了。"),
        ("Ich bin Vegetarier.", "Ich esse inzwischen wieder Fleisch."),
        ("Vivo en Madrid.", "Me mudé a Valencia el mes pasado."),
    ],
    None: [
        ("I am allergic to peanuts", "my son is allergic to peanuts"),
        ("I like tea", "I like coffee"),
        ("I live in Berlin.", "I live in sweatpants"),
        ("We use pnpm and Tailwind.", "We switched from Poetry to uv."),
        ("I live in Ghent.", "When I was six we moved to Leeds."),
        ("I speak French.", "I speak Italian now"),
        ("my son's piano lesson is on monday", "my daughter's piano lesson moved to friday"),
        ("新品发布会的地点是上海。", "新品发布会的规模是六百人。"),
    ],
}


def remember(memory, *statements, **options):
    said = [event(text, day)["timestamp"] for day, text in enumerate(statements)]
    return [memory.remember(s, user_id=USER, timestamp=at, **options) for s, at in zip(statements, said, strict=True)]


def judge_that_says(label, chance=1.0):
    """For what must hold whatever the weights say."""
    row = np.eye(len(Label))[label] * chance
    return patch.object(Judge, "chances", lambda self, pairs: [row] * len(pairs))


@pytest.mark.parametrize(("pair", "status"), [(pair, status) for status, pairs in PAIRS.items() for pair in pairs])
def test_how_two_statements_relate(memory, pair, status):
    remember(memory, *pair)
    memory.consolidate(USER)
    assert [fact.status for fact in facts(memory, None) if fact.status != "active"] == [status] * bool(status)


def test_an_update_with_no_shared_word_is_noticed(any_memory):
    say(any_memory, "I work at Brandvik Marine.", "I play the oboe.")
    say(any_memory, "First day at Telmar Bank today, wish me luck!", day=9)
    old = fact_with(any_memory, "Brandvik", None)
    assert old.linked("superseded_by") + old.linked("outdated_by") == [fact_with(any_memory, "Telmar").id]


@pytest.mark.parametrize(
    "pair",
    [
        ("Room 214 has a broken projector.", "Room 215 has a broken projector."),
        ("I owe Julia money.", "I owe Julian money."),
        ("I can work late.", "I can't work late."),
        ("I was a teacher.", "I am a teacher."),
        ("I am allergic to peanuts.", "My son is allergic to peanuts."),
        ("I went to the dentist yesterday.", "I went to the dentist yesterday."),
        ("The train goes from Rome to Oslo.", "The train goes from Oslo to Rome."),
    ],
)
def test_no_verdict_merges_across_a_name_number_date_polarity_tense_or_subject(memory, pair):
    with judge_that_says(Label.SAME):
        remember(memory, *pair)
        memory.consolidate(USER)
    assert texts(facts(memory)) == sorted(pair)


@pytest.mark.parametrize(
    ("earlier", "later", "options"),
    [
        ("I am allergic to walnuts.", "I have no allergy to walnuts.", {}),
        ("I live in Berlin.", "I moved to Lisbon.", {"pinned": True}),
        ("I live in Berlin.", "I moved to Lisbon.", {"key": "home"}),
        ("I live in Berlin.", "My sister Maren moved to Lisbon.", {}),
        ("I live in Berlin.", "I moved to Lisbon in 2009.", {}),
        ("I live in Berlin.", "I don't live alone any more.", {}),
    ],
)
def test_no_verdict_hides_an_allergy_a_pin_a_key_or_anothers_fact(memory, earlier, later, options):
    with judge_that_says(Label.REPLACES):
        remember(memory, earlier, **options)
        memory.remember(later, user_id=USER)
        memory.consolidate(USER)
    assert texts(facts(memory)) == sorted([earlier, later])


def test_a_probable_update_keeps_both_and_shows_them_in_order(any_memory):
    with judge_that_says(Label.REPLACES, 0.6):
        old, new = remember(any_memory, "I live in Berlin.", "I live in Lisbon.")
    assert any_memory.get(old.id, user_id=USER).linked("outdated_by") == [new.id]
    hits = any_memory.search("Do I live in Berlin?", user_id=USER)
    assert [(hit.id, hit.outdated) for hit in hits] == [(new.id, False), (old.id, True)]
    block = any_memory.context("Do I live in Berlin?", user_id=USER).text
    assert "- [2026-03-02] I live in Berlin.\n- [2026-03-03] I live in Lisbon." in block

    any_memory.forget(new.id, user_id=USER)
    assert any_memory.get(old.id, user_id=USER).links == []


def test_a_doubted_allergy_is_shown_with_the_doubt(memory):
    with judge_that_says(Label.REPLACES):
        remember(memory, "I am allergic to walnuts.", "I have no allergy to walnuts.")
    block = memory.context("Suggest a cake", user_id=USER).text
    assert (
        "Constraints:\n- [2026-03-02] I am allergic to walnuts.\n- [2026-03-03] I have no allergy to walnuts." in block
    )


def test_a_pinned_home_is_kept_and_linked(memory):
    (old,) = remember(memory, "I live in Berlin.", pinned=True)
    say(memory, "I moved to Lisbon.", day=9)
    assert fact_with(memory, "Lisbon").linked("conflicts_with") == [old.id]
    assert fact_with(memory, "Berlin")


def test_two_visits_months_apart_are_two_occasions(memory):
    say(memory, "I went to the dentist for a check-up.")
    say(memory, "I went to the dentist for a check-up.", day=150)
    memory.consolidate(USER)
    assert len(facts(memory)) == 2


def test_an_edit_keeps_the_facts_place(memory):
    say(memory, "I live in Leipzig.", "I moved to Hambrug.")
    memory.update(fact_with(memory, "Hambrug").id, user_id=USER, text="Hamburg is my home now.")
    memory.consolidate(USER)
    assert texts(facts(memory)) == ["Hamburg is my home now."]


def test_a_restored_home_is_linked_as_a_conflict(memory):
    say(memory, "I live in Berlin.", "I moved to Lisbon.")
    restored = memory.restore(fact_with(memory, "Berlin", "superseded").id, user_id=USER)
    assert [(link.type, link.target) for link in restored.links] == [("conflicts_with", fact_with(memory, "Lisbon").id)]


def test_undoing_a_later_days_run_leaves_all_as_before(any_memory):
    say(any_memory, "I live in Berlin.", "I play the oboe.", "I like tea.")
    for text in "I painted the shed in May.", "I put a lock on the shed.", "I showed the shed to my uncle.":
        any_memory.remember(text, user_id=USER, type="user_event")
    any_memory.consolidate(USER)

    def everything():
        """But for `updated_at`: the history keeps the run and its undoing."""
        return [row.model_copy(update={"updated_at": None}) for row in any_memory.memories(user_id=USER, status=None)]

    before, run = everything(), any_memory.consolidate(USER, now=in_days(400))
    assert (run.archived > 0, run.decayed > 0, sum(row.kind == "composite" for row in before)) == (True, True, 2)
    any_memory.undo(run.run_id)
    assert everything() == before


def test_a_new_judge_changes_nothing_that_is_stored(memory):
    say(memory, "I live in Berlin.", "I moved to Lisbon.", "I have a beagle.", "I have a beagle named Waffle.")
    before = [(fact.text, fact.status) for fact in facts(memory, None)]
    with judge_that_says(Label.UNRELATED):
        memory.update(fact_with(memory, "Lisbon").id, user_id=USER, metadata={"checked": True})
        memory.consolidate(USER)
    assert [(fact.text, fact.status) for fact in facts(memory, None)] == before


@pytest.mark.parametrize("in_one_batch", [True, False])
def test_a_turn_is_judged_against_a_bounded_number_of_facts(memory, in_one_batch):
    turns = [f"My rent is {1000 + month} euros a month now." for month in range(60)]
    for start in range(0, len(turns), len(turns) if in_one_batch else 1):
        say(memory, *turns[start : None if in_one_batch else start + 1], day=start)
    with patch.object(Judge, "chances", autospec=True, side_effect=Judge.chances) as asked:
        say(memory, "My rent is 2000 euros a month now.", day=99)
    assert 0 < sum(len(call.args[1]) for call in asked.call_args_list) <= MOST_CANDIDATES
    assert texts(facts(memory)) == ["My rent is 2000 euros a month now."]


@pytest.mark.parametrize(
    "pair",
    [
        ("I live in Kanazawa.", "I live alone."),
        ("My phone is a Pixel 8.", "My phone number is 0171 5550123."),
        ("I live with my boyfriend Chris and our dog Biscuit.", "Chris and I broke up."),
        ("I have a physio appointment on April 14.", "I have a physio appointment on April 15."),
        ("I won my first chess tournament last week.", "I won my fourth chess tournament on Friday."),
        ("Never commit directly to main.", "From now on run ruff before every commit."),
    ],
)
def test_what_is_still_true_stays_active(memory, pair):
    say(memory, *pair)
    assert [fact.text.rstrip(".") for fact in facts(memory)] == [text.rstrip(".") for text in pair]


def test_what_a_team_has_is_updated_by_any_of_its_members_and_ones_own_is_not(memory):
    say(memory, "We have 14 clinics.", "I live in Berlin.", speaker="Priya")
    say(memory, "We have 16 clinics now.", "I moved to Lisbon.", speaker="Jo", day=3)
    assert texts(facts(memory, "superseded")) == ["Priya: We have 14 clinics."]


def test_a_count_that_has_moved_on_outdates_its_turn(memory):
    now = "I own 31 houseplants in my flat."
    say(memory, "Which fertiliser is best for ferns? I own 24 houseplants.", now)
    hits = memory.search("How many houseplants do I own?", user_id=USER)
    assert [hit.text for hit in hits if not hit.outdated] == [now]


def test_a_new_job_ends_a_home_only_with_a_move(memory):
    say(memory, "I live in Leeds.", "I switched jobs and am at Bristol Myers now.")
    say(memory, "I live in Leeds.", "I moved to Bristol for a new job.", user="tom")
    assert facts(memory, "superseded") == []
    assert texts(facts(memory, "superseded", "tom")) == ["I live in Leeds."]
