from datetime import timedelta

import pytest

import nightfold
from nightfold.consolidator.consolidate import plan_run
from nightfold.consolidator.plan import Plan
from nightfold.schemas.base import Scope
from tests.talk import START, USER, event, fact_with, facts, in_days, say, texts

SHORT, FULL = "I have a beagle.", "I have a beagle named Waffle."


def state(memory):
    return {
        row.id: (row.status, row.text, len(row.sources))
        for row in memory.memories(user_id=USER, kinds=["fact", "episode"], status=None)
    }


def test_an_update_supersedes_and_history_tells(any_memory):
    say(any_memory, "I live in Berlin.", "I play the oboe.", "I moved to Lisbon.")
    old, new = fact_with(any_memory, "Berlin", "superseded"), fact_with(any_memory, "Lisbon")
    assert (old.valid_until, old.linked("superseded_by")) == (new.valid_from, [new.id])
    assert [entry.action for entry in any_memory.history(old.id, user_id=USER)] == ["created", "superseded"]

    def home(**when):
        return any_memory.search("Where do I live?", user_id=USER, kinds=["fact"], **when)[0].id

    assert (home(), home(as_of=START + timedelta(hours=1))) == (new.id, old.id)


def test_two_values_at_one_moment_are_a_conflict_until_a_third_settles_it(memory):
    memory.wait(memory.publish([event("I live in Berlin."), event("I live in Lisbon.")]))
    one, two = facts(memory)
    assert (one.linked("conflicts_with"), two.linked("conflicts_with")) == ([two.id], [one.id])
    say(memory, "I live in Lisbon.", day=1)
    assert fact_with(memory, "Lisbon").links == []
    assert fact_with(memory, "Berlin", "superseded")


def test_the_sweep_keeps_the_fuller_wording_and_all_evidence_and_an_undo_holds(any_memory):
    pair = ["The planting list is kept in the blue folder.", "The planting list is stored in the blue folder."]
    for text in pair:
        any_memory.remember(text, user_id=USER)
    before = state(any_memory)
    preview = any_memory.consolidate(USER, dry_run=True)
    assert (preview.merged, state(any_memory), any_memory.runs()) == (1, before, [])

    run = any_memory.consolidate()
    (change,) = run.changes
    assert (change.action, sorted([change.text, change.target_text])) == ("merged", pair)
    assert [len(fact.sources) for fact in facts(any_memory)] == [2]
    assert any_memory.consolidate().scopes == 0

    assert any_memory.undo(run.run_id).restored == 1
    assert any_memory.consolidate(USER).merged == 0
    assert state(any_memory) == before
    assert any_memory.run(run.run_id).undone


def test_more_detail_survives(memory):
    for text in FULL, SHORT:
        memory.remember(text, user_id=USER)
    memory.consolidate(USER)
    assert texts(facts(memory)) == [FULL]


@pytest.mark.parametrize(
    "pair",
    [
        ("I am allergic to peanuts.", "I am allergic to walnuts."),
        ("I am allergic to peanuts.", "My son is allergic to peanuts."),
        ("The flight is on March 3.", "The flight is on March 4."),
        ("The train goes from Rome to Oslo.", "The train goes from Oslo to Rome."),
        ("The backup job is running.", "The backup job is not running."),
        ("The office is in the old town.", "The office was in the old town."),
        ("Dorian speaks Finnish.", "Florian speaks Finnish."),
        ("I play the violin.", "I play the cello."),
        ("Ich esse gern Erdnüsse.", "Ich esse gern Walnüsse."),
        ("我对花生过敏。", "我对核桃过敏。"),
    ],
)
def test_facts_that_only_look_alike_are_not_merged(memory, pair):
    for text in pair:
        memory.remember(text, user_id=USER)
    memory.consolidate(USER)
    assert texts(facts(memory, None)) == sorted(pair)
    assert facts(memory, "merged") == []


def test_idle_memories_fade_and_are_archived_and_standing_ones_stay(any_memory):
    kept = {"user_profile": "I am a florist.", "user_preference": "I like tea.", "user_constraint": "No nuts."}
    for memory_type, text in kept.items():
        any_memory.remember(text, user_id=USER, type=memory_type)
    any_memory.remember("The deploy failed.", user_id=USER, type="task_result", pinned=True)
    cold = any_memory.remember("The invoice was paid.", user_id=USER, type="task_result")
    used = any_memory.remember("The printer was repaired.", user_id=USER, type="task_result")
    for _ in range(3):
        any_memory.search("printer", user_id=USER, limit=1)
    any_memory.service.pipeline.recalls.flush()

    early = any_memory.consolidate(now=in_days(60))
    assert (early.decayed, early.archived) == (2, 0)
    assert any_memory.get(cold.id, user_id=USER).strength == pytest.approx(0.5, abs=0.01)
    assert any_memory.get(used.id, user_id=USER).strength > 0.6

    assert any_memory.consolidate(now=in_days(5000)).purged == 0
    assert texts(facts(any_memory, "archived")) == [cold.text]
    assert cold.id not in [hit.id for hit in any_memory.search("tea", user_id=USER, track=False)]
    assert any_memory.search("invoice", user_id=USER, archived=True, track=False)[0].id == cold.id
    any_memory.restore(cold.id, user_id=USER)
    assert any_memory.consolidate(USER, now=in_days(5000)).archived == 0


def test_the_archive_answers_for_ever_and_what_is_used_comes_back(any_memory):
    say(any_memory, "I got married to Ines on 14 June.", "The boiler was serviced yesterday.", "I like tea.")
    any_memory.consolidate(now=in_days(92))
    engine, scope = any_memory.service, Scope("default", USER)
    plan = Plan(scope, "run", now=in_days(5000), at=in_days(5000))
    models = engine.backends.encoder(), engine.backends.worker_dependencies().judge
    assert (
        plan_run(plan, engine.backends.store.scan(scope, vectors=True), engine.settings, lambda: models).changes.deleted
        == {}
    )

    assert "Ines" in any_memory.context("When was my wedding?", user_id=USER, track=False).text
    wedding = any_memory.search("Who did I get married to on 14 June?", user_id=USER, limit=1)[0]
    assert "Ines" in wedding.text
    boiler = any_memory.search("boiler", user_id=USER, limit=1)[0]
    assert boiler.status == "archived"
    engine.pipeline.recalls.flush()
    any_memory.consolidate(USER)
    assert any_memory.get(boiler.id, user_id=USER).status == "active"
    assert any_memory.history(boiler.id, user_id=USER)[-1].reason == "it was recalled"


def test_the_archive_stays_out_of_a_search_that_something_active_answers_better(memory):
    memory.remember("The oboe teacher is Mr Okafor.", user_id=USER, type="user_profile")
    memory.remember("The oboe was cleaned.", user_id=USER, type="task_result")
    memory.consolidate(now=in_days(200))

    def statuses(query, **options):
        return [hit.status for hit in memory.search(query, user_id=USER, track=False, **options)]

    assert statuses("Who is the oboe teacher?") == ["active"]
    assert statuses("Who is the oboe teacher?", archived=True) == ["active", "archived"]
    assert statuses("Was the oboe cleaned?") == ["archived", "active"]


def test_an_old_conversation_is_not_archived_on_the_day_of_its_import(memory):
    say(memory, "I went to Rome yesterday.", day=-2000)
    assert memory.consolidate().archived == 0


def test_the_purge_goes_by_the_real_clock_and_is_set_per_type(tmp_path):
    with nightfold.connect(
        tmp_path, retention={"user_profile": {"archive_after_days": 10, "purge_after_days": 365}}
    ) as memory:
        say(memory, "I live in Berlin.", "I moved to Lisbon.", "I like tea.")
        memory.consolidate(now=in_days(40))
        assert texts(facts(memory, "archived")) == ["I moved to Lisbon."]

        def purged(days):
            engine, scope = memory.service, Scope("default", USER)

            def models():
                return engine.backends.encoder(), engine.backends.worker_dependencies().judge

            plan = Plan(scope, "run", now=in_days(40), at=in_days(days))
            return texts(
                plan_run(
                    plan, engine.backends.store.scan(scope, vectors=True), engine.settings, models
                ).changes.deleted.values()
            )

        assert purged(364) == []
        # Berlin must not become current again.
        assert purged(366) == ["I live in Berlin.", "I moved to Lisbon."]


def test_an_expired_fact_is_deleted_by_the_real_clock_alone(memory):
    memory.remember("The door code is valid today.", user_id=USER, ttl=3600)
    memory.remember("The lift is out of order.", user_id=USER, ttl=0.001)
    assert memory.consolidate(now=in_days(400)).purged == 1
    assert texts(facts(memory, None)) == ["The door code is valid today."]


def test_a_composite_holds_only_its_facts_words_and_follows_them(any_memory):
    say(any_memory, "I live in Berlin.", "I play the oboe.", "I work as a florist.")
    any_memory.consolidate()
    (composite,) = any_memory.memories(user_id=USER, kinds=["composite"])
    assert composite.text.splitlines() == [f"- {fact.text}" for fact in facts(any_memory)]
    assert composite.evidence == [fact.id for fact in facts(any_memory) if fact.linked("part_of") == [composite.id]]

    say(any_memory, "I moved to Lisbon.", day=9)
    assert list(any_memory.memories(user_id=USER, kinds=["composite"])) == []
    any_memory.consolidate()
    redone = any_memory.get(composite.id, user_id=USER)
    assert (redone.status, "Lisbon" in redone.text, "Berlin" in redone.text) == ("active", True, False)


@pytest.mark.parametrize(
    ("requests", "weekday"),
    [
        (["Something vegetarian for dinner, please", "Any vegetarian ideas?", "Vegetarian again today"], "Mondays"),
        (
            [
                "Heute bitte was Vegetarisches",
                "Hast du etwas Vegetarisches für mich?",
                "Wieder was Vegetarisches, bitte",
            ],
            "montags",
        ),
        (["今天想吃素食", "有什么素食推荐", "晚上来点素食吧"], "周一"),
    ],
)
def test_what_recurs_on_one_weekday_is_a_pattern(memory, requests, weekday):
    for week, request in enumerate(requests):
        say(memory, request, day=7 * week)
        say(memory, "Is it going to rain?", day=7 * week + 1 + week)
    memory.consolidate()
    (pattern,) = memory.memories(user_id=USER, kinds=["pattern"])
    assert weekday in pattern.text
    assert texts(memory.get(memory_id, user_id=USER) for memory_id in pattern.evidence) == sorted(requests)


def test_an_update_replaces_only_the_fact_that_it_is_about(memory):
    say(memory, "My kitchen budget is 18k. My bathroom budget is 7k.", "My kitchen budget is 24k now.")
    assert texts(facts(memory)) == ["My bathroom budget is 7k.", "My kitchen budget is 24k now."]


def test_what_replaces_a_profile_fact_is_not_pruned(memory):
    say(memory, "My phone number is 07700 900123.", "My new number is 07700 900456.")
    memory.consolidate(USER, now=in_days(200))
    assert [(fact.text, fact.type) for fact in facts(memory)] == [("My new number is 07700 900456.", "user_profile")]


def test_a_job_that_was_left_does_not_answer_where_one_works(memory):
    say(memory, "Ich habe bei Bosch gekündigt und arbeite jetzt bei Airbus.")
    assert "Airbus" in memory.search("Wo arbeite ich?", user_id=USER, kinds=["fact"])[0].text
