"""`export`, and then `ingest` of that file."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

import nightfold
from nightfold.schemas.reports import Export
from tests.http.running import deployed
from tests.importers.reading import items
from tests.importers.test_importing import imported

EMMA = {"user_id": "emma"}
PICTURE = b"\x89PNG\r\n\x1a\n" + bytes(20)
# Written by the first release, whose reader cut and typed facts in its own way.
RELEASED = Path(__file__).with_name("released_export.json").read_text(encoding="utf-8")


def fact(memory, word, user_id="emma"):
    return next(row for row in memory.memories(user_id=user_id, kinds=["fact"], status=None) if word in row.text)


def held(memory):
    return memory.export(**EMMA).model_dump(mode="json", exclude={"exported_at"})


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    said = [
        "I'm allergic to peanuts.",
        "I live in Berlin.",
        "I moved to Lisbon.",
        "I have diabetes. I work as a nurse.",
        "I am vegetarian.",
        "I am vegetarian.",
        "My sister Maren lives in Oslo. My sister Maren is a pilot. My sister Maren has two cats.",
    ]
    with nightfold.connect(tmp_path_factory.mktemp("source")) as memory:
        for day, text in enumerate(said, 1):
            memory.wait(memory.add(text, **EMMA, session_id="s", timestamp=datetime(2026, 3, day, tzinfo=UTC)))
        memory.wait(memory.publish(EMMA | {"content": "I prefer tabs.", "project": "shop", "undated": True}))
        memory.update(fact(memory, "peanuts").id, **EMMA, text="I'm allergic to cashews.")
        memory.update(fact(memory, "nurse").id, **EMMA, pinned=True, type="user_constraint")
        memory.forget(fact(memory, "diabetes").id, **EMMA)
        picture = memory.service.attachments.upload(fact(memory, "nurse").scope, PICTURE, "a.png")
        memory.remember("Ship on Fridays.", **EMMA, key="rule", pinned=True, attachments=[picture])
        memory.working(**EMMA, session_id="s").set("city", "Lisbon")
        memory.consolidate(**EMMA, now=datetime(2027, 6, 1, tzinfo=UTC))
        return memory.export(**EMMA).model_dump_json()


def test_the_memories_are_the_same(export, any_memory):
    expected = json.loads(export)
    del expected["exported_at"]
    rows = expected["memories"]
    assert {row["status"] for row in rows} >= {"active", "merged", "superseded", "archived"}
    assert {row["kind"] for row in rows} >= {"episode", "fact", "composite"}

    assert imported(any_memory, export) == ({"stored": len(rows)}, [])
    assert imported(any_memory, export) == ({"duplicate": len(rows)}, [])

    assert held(any_memory) == expected
    block = any_memory.context("Plan my dinner", **EMMA).text
    assert ["cashews" in block, "nurse" in block, "diabetes" in str(expected)] == [True, True, False]
    report = any_memory.consolidate(**EMMA, now=datetime(2027, 6, 1, tzinfo=UTC))
    assert [row.status for row in any_memory.export(**EMMA).memories] == [row["status"] for row in rows], report


def test_an_export_of_the_first_release_gives_its_memories_and_they_live_on(memory):
    rows = Export.model_validate_json(RELEASED).memories
    assert imported(memory, RELEASED) == ({"stored": len(rows)}, [])
    assert [row.model_dump(exclude={"project", "updated_at"}) for row in memory.export(**EMMA).memories] == [
        row.model_dump(exclude={"project", "updated_at"}) for row in rows
    ]
    assert (fact(memory, "Fridays").project, memory.working(**EMMA, session_id="s").get("city")) == ("shop", "Lisbon")

    memory.wait(memory.add("I moved to Vienna.", **EMMA))
    memory.remember("Ship on Mondays.", **EMMA, key="rule")
    memory.forget(fact(memory, "nurse").id, **EMMA)

    assert [fact(memory, city).status for city in ("Berlin", "Lisbon")] == ["superseded"] * 2
    assert not any(word in row.text for row in memory.memories(**EMMA, status=None) for word in ("nurse", "Fridays"))


def test_a_fact_that_was_imported_in_plain_form_is_not_added_again(memory):
    (plain,) = [item for item in items(RELEASED) if "cello" in getattr(item, "text", "")]
    memory.remember(plain.text, **EMMA, idempotency_key=plain.id)
    assert imported(memory, RELEASED)[0]["duplicate"] == 1


def test_what_was_forgotten_since_does_not_come_back(export, memory):
    imported(memory, export)
    for word in "pilot", "Fridays":
        memory.forget(fact(memory, word).id, **EMMA)
    assert imported(memory, export)[0].keys() == {"duplicate"}
    assert ["pilot" in str(held(memory)), held(memory)["attachments"]] == [False, {}]


def test_it_can_be_given_to_another_user(export, memory):
    imported(memory, export)
    imported(memory, export.replace('"user_id":"emma"', '"user_id":"jo"'), user_id="jo")
    memory.forget(fact(memory, "nurse", "jo").id, user_id="jo")
    assert ["nurse" in memory.export(user_id=name).model_dump_json() for name in ("emma", "jo")] == [True, False]
    assert fact(memory, "Berlin", "jo").linked("superseded_by") == [fact(memory, "Lisbon", "jo").id]


def test_a_secret_or_a_fault_in_the_file_is_not_stored(memory):
    spoiled = RELEASED.replace("I play the cello.", "My password is tulip-4471x.").replace("superseded", "gone", 1)
    _, bad_rows = imported(memory, spoiled)
    assert ["status" in reason for reason in bad_rows] == [True]
    assert "tulip" not in str(held(memory))


def test_it_works_through_a_service(export, tmp_path):
    with deployed(tmp_path) as service, nightfold.connect(service.url) as remote:
        assert imported(remote, export)[1] == []
        assert held(remote)["memories"] == json.loads(export)["memories"]


def test_the_policy_holds_for_an_export_too(export, tmp_path):
    (tmp_path / "policy.toml").write_text("[never]\ntopics = ['health']\npatterns = ['Oslo']", encoding="utf-8")
    with nightfold.connect(tmp_path / "data", policy=tmp_path / "policy.toml") as memory:
        imported(memory, export)
        kept = json.dumps(held(memory))
    assert "nurse" in kept
    assert not any(word in kept for word in ("diabetes", "Oslo"))


def test_a_time_to_live_is_kept_and_so_is_the_stores_retention_rule(memory, tmp_path):
    memory.remember("I am in Oslo.", **EMMA, ttl=3600)
    memory.remember("I play the cello.", **EMMA, timestamp=datetime(2020, 3, 1, tzinfo=UTC))
    (policy := tmp_path / "policy.toml").write_text("[retention]\nmax_age_days = 30\n")
    with nightfold.connect(tmp_path / "other", policy=policy) as other:
        imported(other, memory.export(**EMMA).model_dump_json())
        (stay,) = other.memories(**EMMA)
        assert stay.expires_at == fact(memory, "Oslo").expires_at
        assert other.update(stay.id, **EMMA, ttl=7200).expires_at > stay.expires_at
