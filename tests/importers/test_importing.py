"""Files into a real store."""

import json
from pathlib import Path

import pytest

from nightfold.cli.importing import Import, owned_by
from nightfold.producers.importers.options import ImportOptions
from nightfold.producers.importers.reader import read_file
from nightfold.schemas.errors import InvalidInputError
from nightfold.schemas.events import Event
from tests.importers.reading import items, jsonl
from tests.importers.test_chat_apps import ANDROID, DISCORD, IPHONE, MESSENGER, SLACK, TELEGRAM
from tests.importers.test_exports import CHATGPT, CLAUDE
from tests.importers.test_tables import CLEAN
from tests.talk import cli

FILES = {
    "slack": SLACK,
    "discord": DISCORD,
    "telegram": TELEGRAM,
    "messenger": MESSENGER,
    "iphone": IPHONE,
    "android": ANDROID,
    "chatgpt": CHATGPT,
    "claude": CLAUDE,
    "table": CLEAN.encode("cp1252"),
    "log": "Emma: Hi\nMax: Hi\nEmma: Hi\nMax: Bye",
    "messages": {"messages": [{"role": "user", "content": "Hi", "project": "shop"}, {"role": "ai", "content": "Hi"}]},
}
# By file, the id and content of each event that the first release read in it.
RELEASED = json.loads(Path(__file__).with_name("released_ids.json").read_text(encoding="utf-8"))


def imported(memory, content, **options):
    bad_rows = []
    work = Import(memory, bad_rows.append)
    work.run(items(content, **options))
    return dict(+work.counts), [str(row) for row in bad_rows]


@pytest.mark.parametrize("name", FILES)
def test_a_file_that_the_first_release_imported_adds_nothing(name, memory):
    earlier = [Event(event_id=event_id, user_id="emma", content=content) for event_id, content in RELEASED[name]]
    memory.wait(memory.publish(earlier))
    assert imported(memory, FILES[name]) == ({"duplicate": len(items(FILES[name]))}, [])
    assert memory.export(user_id="emma").dead_letters == []


@pytest.mark.parametrize("field", ["content", "memory"])
def test_a_row_that_an_editor_has_respelled_is_a_duplicate(field, memory):
    assert imported(memory, [{field: "I'm a nurse - at night."}]) == ({"stored": 1}, [])
    assert imported(memory, [{field: "I’m a nurse – at night."}]) == ({"duplicate": 1}, [])


@pytest.mark.parametrize("old", ["User: I live in Leipzig.\nAssistant: Nice.", [{"memory": "I live in Leipzig."}]])
def test_an_old_chat_without_times_replaces_nothing_dated(old, memory):
    imported(memory, "[2026-03-02 10:00] User: I live in Hamburg.")
    imported(memory, old)
    assert "I live in Hamburg." in [fact.text for fact in memory.memories(user_id="emma", kinds=["fact"])]


def test_turns_without_times_keep_their_order(memory):
    texts = ["I live in Leipzig.", *(f"What is {n} squared?" for n in range(8)), "I moved to Hamburg."]
    imported(memory, [{"content": text, "session_id": "s"} for text in texts])
    assert [turn.text for turn in memory.turns(user_id="emma", session_id="s")] == texts
    assert [fact.text for fact in memory.memories(user_id="emma", kinds=["fact"])] == ["I moved to Hamburg."]


def test_a_row_of_another_owner_is_refused():
    rows = [{"content": "a", "tenant": "other"}, {"content": "b", "uid": "jo"}, {"memory": "c", "user_id": "jo"}]
    *refused, kept = owned_by(items([*rows, {"content": "d", "uid": "emma"}], tenant="acme"), "acme", "emma")
    assert [row.reason.split(":")[0] for row in refused] == [
        "it names another tenant than 'acme'",
        *["it names another user than 'emma'"] * 2,
    ]
    assert kept.scope == ("acme", "emma")


@pytest.mark.parametrize("flag", ["--tenant", "--user"])
def test_the_command_refuses_it(flag, tmp_path):
    (file := tmp_path / "chat.jsonl").write_text(jsonl({"content": "Hi", "tenant": "other", "uid": "jo"}))
    done = cli("ingest", file, flag, "acme")
    assert (done.returncode, done.stdout) == (1, "1 rejected.\n")
    assert flag in done.stderr


def test_a_files_own_id_with_other_words_is_a_conflict(memory):
    imported(memory, [{"event_id": "e1", "content": "I row."}])
    counts, (reason,) = imported(memory, [{"event_id": "e1", "content": "I sail."}])
    assert (counts, "Conflict" in reason) == ({"rejected": 1}, True)


TWO_PEOPLE = """25/11/2026, 09:01 - Jonas: Never call me before 9am.
25/11/2026, 09:02 - Jonas: I am allergic to cats.
25/11/2026, 09:04 - Emma Weber: I'm allergic to shellfish.
"""


@pytest.mark.parametrize(
    ("content", "error"), [(TWO_PEOPLE, "in full: 'Jonas', 'Emma Weber'"), ("User: Hi\nAssistant: Hi", "no speakers")]
)
def test_a_me_who_never_speaks_is_refused_before_anything_is_stored(content, error, memory, tmp_path):
    (path := tmp_path / "chat.txt").write_text(content)
    with pytest.raises(InvalidInputError, match=error):
        Import(memory, print).run(read_file(path, ImportOptions(user_id="emma", me="Emma")))
    assert list(memory.memories(user_id="emma")) == []


def test_another_speakers_rule_is_not_the_users(memory):
    assert imported(memory, TWO_PEOPLE, me="Emma Weber") == ({"stored": 3}, [])
    block = memory.context("Suggest a dinner", user_id="emma").text
    assert "shellfish" in block
    assert "9am" not in block
    assert "Jonas: Never call" in memory.context("When can I call Jonas?", user_id="emma").text
    assert "9am" in memory.profile(user_id="emma").text.partition("Other people:")[2]


def test_a_forgotten_turn_that_is_imported_again_is_a_duplicate(memory):
    imported(memory, "User: I own a parrot.\nAssistant: Nice.")
    memory.forget(next(memory.memories(user_id="emma", kinds=["episode"])).id, user_id="emma")
    assert imported(memory, "User: I own a parrot.\nAssistant: Nice.") == ({"duplicate": 2}, [])
