"""A store that the rules made gets the present reader and judge."""

import json
from unittest.mock import patch

import pytest

from nightfold.engine.maintenance.restore import restore
from nightfold.engine.rebuild import rebuild
from nightfold.extraction.reader import Reader
from nightfold.extraction.turn import Reading
from nightfold.schemas.settings.models import DEFAULT_EMBEDDING_MODEL
from tests.maintenance.freeze import FORMATS
from tests.maintenance.scenes import fact_about, texts
from tests.talk import cli


def everything(memory):
    """But for `updated_at`, since an undo is itself a change."""
    rows = (row for user in ("emma", "liam") for row in memory.memories(user_id=user, status=None))
    return [row.model_copy(update={"updated_at": None}) for row in rows]


def changes(report):
    return sorted((change.action, change.text) for change in report.changes)


@pytest.fixture(params=["folder", pytest.param("servers", marks=pytest.mark.servers)])
def old(request, life, tmp_path):
    if request.param == "servers":
        life.folder, life.overrides = (
            tmp_path / "new",
            {"embedding_model": DEFAULT_EMBEDDING_MODEL, "inline_worker": True},
        )
        life.overrides |= request.getfixturevalue("kafka_settings") | request.getfixturevalue("weaviate_settings")
        life.run(restore, FORMATS / "1" / "life" / "backup.jsonl.gz")
    with life.connect(batch_size=8) as memory:
        yield memory


def test_it_can_be_previewed_and_undone(old):
    before, runs = everything(old), old.runs()
    preview = rebuild(old.service, "default", dry_run=True)
    assert (everything(old), old.runs()) == (before, runs)

    run = rebuild(old.service, "default")
    assert changes(run) == changes(preview) == changes(old.run(run.run_id))
    assert ("withdrawn", "Vegetarian again today") in changes(run)
    assert ("restored", "I live in Cork.") in changes(run)
    assert fact_about(old, "Berlin").status == "superseded"
    assert "Vegetarian again" not in old.context("Which tyres do I need?", user_id="emma", track=False).text

    assert old.undo(run.run_id).restored == len(run.changes)
    assert everything(old) == before


def test_a_second_one_changes_nothing(life):
    with life.connect() as memory:
        rebuild(memory.service, "default")
        assert rebuild(memory.service, "default").changes == []


def test_it_keeps_pins_edits_keys_allergies_and_what_was_forgotten(life):
    with life.connect() as memory:
        with patch.object(Reader, "read", lambda self, turns: [Reading() for _ in turns]):
            rebuild(memory.service, "default", "emma")
        kept = set(texts(memory, "emma", kinds=["fact"]))
        assert {"I work at Siemens.", "My dentist is Dr. Pemberly.", "The locker is number 23."} < kept
        assert {"I'm allergic to peanuts.", "我对芒果过敏。"} < kept
        assert "I collect stamps." in texts(memory, "emma", status="withdrawn")

        rebuild(memory.service, "default", "emma")
        assert "I collect stamps." in texts(memory, "emma", kinds=["fact"])
        assert fact_about(memory, "Siemens").pinned
        assert "diabetes" not in memory.export(user_id="emma").model_dump_json()


def test_an_undo_keeps_what_happened_since(life):
    with life.connect() as memory:
        run = rebuild(memory.service, "default", "emma")
        memory.wait(memory.add("I moved to Oslo.", user_id="emma"))
        memory.forget(fact_about(memory, "stamps").id, user_id="emma")
        memory.undo(run.run_id)
        assert (fact_about(memory, "Lisbon").status, fact_about(memory, "Oslo").status) == ("superseded", "active")
        assert "stamps" not in memory.export(user_id="emma").model_dump_json()


def test_the_command_line_previews(life):
    done = cli("rebuild", "--data", life.folder, "--user", "liam", "--dry-run", "--json")
    assert (json.loads(done.stdout)["turns"], json.loads(done.stdout)["restored"]) == (2, 1)
