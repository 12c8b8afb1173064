"""Projects, filters, partial erasure, the profile, explanations and the change feed."""

import json

import pytest
from kafka import KafkaAdminClient, KafkaConsumer

import nightfold
from nightfold.engine.doctor import examine
from nightfold.storage.kafka.topics import blueprints
from tests.pipeline.test_removal import everything
from tests.talk import START, USER, cli, event, fact_with, facts, say, texts


def two_projects(memory):
    say(memory, "Our database is Postgres.", project="shop", session_id="a")
    say(memory, "Our database is MySQL 8.", day=1, metadata={"project": "blog", "stars": 4}, session_id="b")
    say(memory, "I play the oboe.", day=2, metadata={"stars": 2}, session_id="c")


def listed(memory, **filters):
    return texts(memory.memories(user_id=USER, kinds=["fact"], **filters))


def test_projects_are_kept_apart_and_share_what_has_none(any_memory):
    two_projects(any_memory)
    any_memory.consolidate()
    assert listed(any_memory, project="shop") == ["I play the oboe.", "Our database is Postgres."]
    assert [fact.project for fact in facts(any_memory) if not fact.links or fact.project] == ["shop", "blog", None]
    block = any_memory.context("Which database do we use?", user_id=USER, project="blog").text
    assert ("MySQL" in block, "Postgres" in block) == (True, False)
    for project in "shop", "blog":
        any_memory.remember(f"Port of {project}", user_id=USER, key="port", project=project)
    assert any_memory.get_by_key("port", user_id=USER, project="shop").text == "Port of shop"


def test_a_listing_takes_filters(memory):
    two_projects(memory)
    assert listed(memory, where={"stars": {"$gte": 3}}) == ["Our database is MySQL 8."]
    assert listed(memory, since=START.date(), until=START.date()) == ["Our database is Postgres."]
    memory.remember("No nuts.", user_id=USER, type="user_constraint")
    assert listed(memory, types=["user_constraint"]) == ["No nuts."]
    with pytest.raises(nightfold.InvalidInputError, match="operator"):
        listed(memory, where={"stars": {"gte": 3}})


@pytest.mark.parametrize("part", [{"project": "shop"}, {"session_id": "a"}, {"before": "2026-03-03T00:00Z"}])
def test_a_part_is_erased_after_a_dry_run(memory, part):
    two_projects(memory)
    preview = memory.erase(user_id=USER, dry_run=True, **part)
    assert texts(preview.deleted) == ["Our database is Postgres."] * 2
    assert len(facts(memory)) == 3
    assert memory.erase(user_id=USER, **part).counts == preview.counts == {"episode": 1, "fact": 1}
    assert "postgres" not in everything(memory)
    assert len(facts(memory)) == 2


def test_a_dry_run_of_forget_shows_its_side_effects(memory):
    say(memory, "I live in Berlin.", "I moved to Lisbon. I like tea.")
    preview = memory.forget(fact_with(memory, "Lisbon").id, user_id=USER, dry_run=True)
    assert (texts(preview.redacted), texts(preview.restored)) == (["[forgotten] I like tea."], ["I live in Berlin."])
    assert fact_with(memory, "Lisbon")


def test_forget_about_shows_what_it_would_take_and_asks(memory, tmp_path):
    say(memory, "My phone number is 0171 5550123.", "I play the oboe.", "I live in Graz.")
    arguments = "forget", "--about", "my phone number", "--user", USER, "--data", tmp_path / "data"
    refused = cli(*arguments, stdin="n\n")
    assert (refused.returncode, "5550123" in refused.stderr, "oboe" in refused.stderr) == (1, True, False)
    assert len(facts(memory)) == 3
    assert cli(*arguments, stdin="y\n").returncode == 0
    assert "5550123" not in everything(memory)
    assert len(facts(memory)) == 2


@pytest.mark.parametrize(("about", "going"), [("my phone number", "5550123"), ("my sister's phone", "123456")])
def test_forget_about_leaves_what_only_sounds_alike(memory, tmp_path, about, going):
    said = ["My customer number is 88123.", "My phone is a Pixel 8.", "My phone number is 0171 5550123."]
    said.append("My sister's phone number is 030 123456.")
    say(memory, *said)
    assert cli("forget", "--about", about, "-u", USER, "--data", tmp_path / "data", "-y").returncode == 0
    assert texts(facts(memory)) == [text for text in said if going not in text]


def test_a_filtered_profile_keeps_what_was_also_said_elsewhere(memory):
    say(memory, "I'm allergic to peanuts.", agent_id="clinic", project="diet")
    say(memory, "I am allergic to peanuts.", agent_id="shop", project="diet", day=1)
    assert len(facts(memory)) == 1
    for agent in "clinic", "shop":
        profile = memory.profile(user_id=USER, where={"agent_id": agent})
        assert [fact.agent_id for fact in profile.facts] == [agent]
        assert f"(said via {agent}; project diet)" in profile.text


def test_the_profile_is_who_this_is_now(any_memory):
    turns = "I live in Berlin.", "I love jazz.", "I moved to Lisbon.", "I'm allergic to peanuts.", "What is 2+2?"
    say(any_memory, *turns, session_id="s<1>")
    profile = any_memory.profile(user_id=USER)
    assert [fact.text for fact in profile.facts] == [turns[3], turns[2], turns[1]]
    assert "- [2026-03-04] I moved to Lisbon. (said in s&lt;1>)" in profile.text
    assert texts(any_memory.profile(user_id=USER, limit=1).facts) == [turns[3]]


def test_explain_accounts_for_every_clause(any_memory):
    any_memory.wait(
        any_memory.publish(event("Hello there! I live in Graz. What is the capital of Peru?", event_id="e"))
    )
    clauses = any_memory.explain("e", user_id=USER).clauses
    assert [(c.text, c.fact is not None) for c in clauses] == [
        ("Hello there!", False),
        ("I live in Graz.", True),
        ("What is the capital of Peru?", False),
    ]
    assert "question" in clauses[2].reason
    assert any_memory.explain(clauses[1].fact.id, user_id=USER).clauses == clauses
    assert any_memory.explain("other", user_id=USER).status == "pending"


def test_the_history_names_the_agent_behind_a_change(memory):
    turns = ("I live in Berlin.", "shop"), ("I moved to Lisbon.", "clinic"), ("Thanks!", "survey")
    memory.wait(memory.publish([event(text, day, agent_id=agent) for day, (text, agent) in enumerate(turns)]))
    history = memory.history(fact_with(memory, "Berlin", "superseded").id, user_id=USER)
    assert [(entry.action, entry.actor) for entry in history] == [
        ("created", "agent shop"),
        ("superseded", "agent clinic"),
    ]


def test_the_feed_tells_every_change_in_order_and_no_text(any_memory):
    memory = any_memory
    say(memory, "I live in Berlin.")
    berlin = fact_with(memory, "Berlin").id
    first = memory.changes()
    say(memory, "I moved to Lisbon.", day=1)
    say(memory, "Hello", user="noah")
    lisbon = memory.update(fact_with(memory, "Lisbon").id, user_id=USER, pinned=True).id
    memory.forget(lisbon, user_id=USER)
    page = memory.changes(first.cursor, user_id=USER)
    assert [(item.action, item.memory_id) for item in first.items + page.items if item.kind == "fact"] == [
        ("created", berlin),
        ("created", lisbon),
        ("superseded", berlin),
        ("updated", lisbon),
        ("restored", berlin),
        ("forgotten", lisbon),
    ]
    assert "Lisbon" not in page.model_dump_json()

    memory.erase(user_id=USER)
    (erased,) = (last := memory.changes(page.cursor, wait=10)).items
    assert (erased.action, erased.user_id, erased.scope) == ("erased", None, first.items[0].scope)
    assert memory.changes(last.cursor, wait=0.2).items == []
    with pytest.raises(nightfold.InvalidInputError, match="cursor"):
        memory.changes("nonsense")


def test_the_feed_can_start_at_its_end(any_memory):
    empty = any_memory.changes("now")
    say(any_memory, "Hello")
    now = any_memory.changes("now")
    say(any_memory, "Hello", user="noah")
    assert now.items == []
    assert [item.user_id for item in any_memory.changes(now.cursor).items] == ["noah"]
    assert {item.user_id for item in any_memory.changes(empty.cursor).items} == {USER, "noah"}


def test_a_tenant_sees_only_its_own_changes(memory, tmp_path):
    say(memory, "Hello")
    assert memory.changes().items
    with nightfold.connect(tmp_path / "data", tenant="acme") as other:
        assert other.changes().items == []


@pytest.mark.servers
def test_a_plain_kafka_client_reads_the_feed_once_its_topic_exists(kafka_settings, weaviate_settings):
    settings = kafka_settings | weaviate_settings | {"kafka_create_topics": False, "inline_worker": True}
    servers, topic = kafka_settings["kafka_servers"], f"{kafka_settings['kafka_topic']}.changes"
    admin = KafkaAdminClient(bootstrap_servers=servers)
    with nightfold.connect(**settings) as memory:
        for plan in blueprints(memory.settings):
            admin.create_topics({plan.name: {"num_partitions": 1, "configs": plan.configs}}, wait_for_metadata=True)
        assert say(memory, "Hello")[0].status == "stored"
        with pytest.raises(nightfold.SetupError, match="does not exist"):
            memory.changes()
        (finding,) = (finding for finding in examine(memory.settings) if finding.subject == "changes")
        assert (finding.status, f"--create --topic {topic}" in finding.commands[0]) == ("warning", True)

    admin.create_topics({topic: {"num_partitions": 2}}, wait_for_metadata=True)
    admin.close()
    with nightfold.connect(**settings) as memory:
        fact = memory.remember("I play the oboe.", user_id=USER)
        assert [item.memory_id for item in memory.changes().items] == [fact.id]
    consumer = KafkaConsumer(topic, bootstrap_servers=servers, auto_offset_reset="earliest", consumer_timeout_ms=30_000)
    assert json.loads(next(consumer).value)["memory_id"] == fact.id
    consumer.close()
