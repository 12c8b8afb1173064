"""The command line, as a process."""

import json
import socket
from pathlib import Path

import pytest

from nightfold.storage.log import Outgoing
from tests.talk import cli, say


def printed(*arguments, **options):
    done = cli(*arguments, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def fails_in_one_line(done, cause):
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    assert [cause in line for line in done.stderr.splitlines()] == [True], done.stderr


def test_a_memorys_life_from_the_shell():
    emma = "--user", "emma"
    assert "I live in Berlin" in cli("add", "I live in Berlin.", *emma, "--at", "2026-03-02").stdout
    receipt = cli("add", "I moved to Lisbon.", *emma, "--no-wait").stdout
    assert cli("wait", stdin=receipt).stdout == "1 stored\n"
    (hit,) = printed("search", "Where do I live?", *emma, "--kind", "fact", "-n", 1)
    assert "Lisbon" in hit["text"]
    assert "(superseded)" in cli("list", *emma, "--status", "any").stdout
    assert printed("update", hit["id"][:8], *emma, "--pin")["pinned"]
    assert "edited by a caller" in cli("history", hit["id"][:8], *emma).stdout
    assert "Lisbon" in cli("context", "Where do I live?", *emma).stdout

    run = printed("consolidate", "--now", "2040-01-01")
    assert (run["archived"], printed("undo", run["run_id"])["restored"]) == (2, 2)
    assert "(undone)" in cli("runs").stdout
    assert "1 fact" in cli("forget", hit["id"], *emma).stdout
    assert "Lisbon" not in cli("export", *emma).stdout
    assert printed("erase", *emma, "--yes")["counts"] == {"episode": 2, "fact": 1}
    assert printed("status")["healthy"]


def test_nothing_is_read_or_removed_where_there_is_no_store(tmp_path):
    for command in ("erase", "--yes", "-u", "emma"), ("search", "tea", "-u", "emma"), ("backup", "out.backup"):
        fails_in_one_line(cli(*command), "no folder .nightfold here or above")
    fails_in_one_line(cli("erase", "--yes", "-u", "emma", "--data", tmp_path), "no store in")
    fails_in_one_line(cli("keys", "create", "--data", tmp_path / "typo"), "no folder")
    assert [*Path().iterdir(), *tmp_path.iterdir()] == []


def test_a_subfolder_finds_the_store_and_a_slip_removes_nothing(monkeypatch):
    emma = "--user", "emma"
    added = printed("add", "-", *emma, "--at", "2026-03-02T18:00", stdin="I play the oboe.\n")
    assert {row["text"] for row in added["memories"] if row["kind"] == "episode"} == {"I play the oboe."}
    Path("src").mkdir()
    monkeypatch.chdir("src")

    assert cli("erase", *emma, stdin="n\n").returncode == 1
    assert cli("erase", *emma).returncode == 1
    assert "takes one --user" in cli("erase", "--yes", "-u", "ben", *emma).stderr
    assert "name is empty" in cli("erase", "--yes", *emma, "--data", "").stderr
    fails_in_one_line(cli("forget", "", *emma), "at least 4 characters")
    day = [word for flag in ("--since", "--until", "--as-of") for word in (flag, "2026-03-02")]
    assert printed("search", "oboe", *emma, "--user", "ben", *day)
    assert printed("erase", *emma, "--yes")["counts"]["episode"] == 1
    assert list(Path().iterdir()) == []


def test_a_command_given_a_folder_takes_no_address_from_the_env_file(memory, closed_port):
    Path(".env").write_text(f"NIGHTFOLD_EMBEDDING_URL=http://127.0.0.1:{closed_port}/v1")
    done = cli("remember", "I play the oboe.", "-u", "emma", "--data", memory.settings.data)
    assert (done.returncode, "NIGHTFOLD_EMBEDDING_URL" in done.stderr) == (0, True)


def test_stored_text_is_neither_markup_nor_terminal_codes():
    cli("remember", "[bold]Loud[/bold] \x1b[2J\x1b]0;title\x07 :smile:", "--user", "emma")
    shown = cli("list", "--user", "emma").stdout
    assert "[bold]Loud[/bold]" in shown
    assert ":smile:" in shown
    assert "\x1b" not in shown


def test_a_malformed_line_is_named_and_the_rest_goes_in_once(tmp_path):
    lines = [
        json.dumps({"user_id": "emma", "content": text})
        for text in ("I play the oboe.", "x" * 600_000, "I own a kayak.")
    ]
    (file := tmp_path / "chat.jsonl").write_text("\n".join([lines[0], "{oops", lines[2]]))
    fails_in_one_line(done := cli("ingest", file), "line 2")
    assert done.stdout == "2 stored, 1 rejected.\n"

    file.write_text("\n".join(lines))
    fails_in_one_line(done := cli("ingest", file), "line 2: The event is over the limit max_event_bytes")
    assert done.stdout == "2 duplicate, 1 rejected.\n"


def test_another_systems_facts_are_imported_once(tmp_path):
    rows = [
        {"id": str(n), "memory": text, "user_id": "emma"} for n, text in enumerate(["Plays the oboe", "Owns a kayak"])
    ]
    (file := tmp_path / "mem0.json").write_text(json.dumps({"results": rows}))
    assert [cli("ingest", file).stdout for _ in range(2)] == ["2 stored.\n", "2 duplicate.\n"]


@pytest.fixture
def closed_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield unused.getsockname()[1]


def test_an_unreachable_server_is_one_clear_message(closed_port):
    address, search = f"127.0.0.1:{closed_port}", ("search", "home", "--user", "emma")
    fails_in_one_line(
        cli("add", "Hi", "-u", "emma", NIGHTFOLD_KAFKA_SERVERS=address, NIGHTFOLD_KAFKA_TIMEOUT="1"), address
    )
    fails_in_one_line(
        cli(*search, NIGHTFOLD_WEAVIATE_URL=f"http://{address}", NIGHTFOLD_WEAVIATE_GRPC="127.0.0.1:9"), address
    )
    fails_in_one_line(done := cli(*search, "--url", f"http://{address}", "--json"), address)
    assert json.loads(done.stdout)["error"]["retryable"]


def test_an_unusable_folder_a_missing_model_and_a_bad_setting_are_one_clear_message(tmp_path):
    (tmp_path / "file").touch()
    add = "add", "I play the oboe.", "--user", "emma"
    fails_in_one_line(cli(*add, "--data", tmp_path / "file/data"), "file/data")
    fails_in_one_line(cli(*add, NIGHTFOLD_BATCH_SIZE="many"), "batch_size")
    fails_in_one_line(cli(*add, NIGHTFOLD_EMBEDDING_MODEL="nobody/nothing", HF_HUB_OFFLINE="1"), "nobody/nothing")
    cli("add", "Hello", "--user", "emma")
    assert "oboe" in cli("list", "--user", "emma").stdout


def test_dead_letters_are_listed_and_discarded(memory):
    memory.service.backends.log.append([Outgoing("emma", b"garbage")])
    say(memory, "Hello")
    data = "--data", memory.settings.data
    assert "not JSON" in cli("dead-letters", "list", *data).stdout
    assert cli("dead-letters", "discard", "--all", *data).stdout == "1 discarded.\n"
    fails_in_one_line(cli("status", "--data", "typo"), "no folder typo")
