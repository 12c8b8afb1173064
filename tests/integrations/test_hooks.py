"""The real command, with input as each host documents it."""

import json
import os
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

import nightfold
from nightfold.cli import hook_memory
from nightfold.cli.hook_formats import HookCall
from nightfold.schemas.settings.combined import load_settings
from tests.http.running import deployed, own_key

RULE = "Always use pnpm in this repo, never npm."
BLOCK = "<nightfold-memory>\n- I live in Grimvale.\n</nightfold-memory>"


class Host:
    def __init__(self, root):
        self.root, self.data = root, root / "data"
        models = {"NIGHTFOLD_MODEL_CACHE": str(load_settings().model_folder)}
        hub = {"HF_HOME": os.environ.get("HF_HOME") or str(Path.home() / ".cache/huggingface")}
        self.environment = os.environ | models | hub | {"HOME": str(root), "XDG_DATA_HOME": str(root / "share")}

    def repository(self, path):
        (self.root / path / ".git").mkdir(parents=True)
        return str(self.root / path)

    def run(self, *arguments, sent=""):
        return subprocess.run(
            [sys.executable, "-m", "nightfold", "hook", *arguments],
            input=sent,
            capture_output=True,
            encoding="utf-8",
            env=self.environment,
            timeout=120,
        )

    def call(self, hook, *flags, **fields):
        done = self.run(hook, *(flags or ("--data", str(self.data))), sent=json.dumps(fields))
        assert done.returncode == 0
        return done

    def logged(self):
        with closing(sqlite3.connect(self.data / "log.db")) as log:
            return [payload for (payload,) in log.execute("SELECT payload FROM records")]

    def settle(self):
        """Watches without opening Nightfold, which would apply the log itself."""
        deadline = time.monotonic() + 200
        while self.logged():
            assert time.monotonic() < deadline
            time.sleep(0.1)


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path)


def read(**fields):
    return HookCall.read(json.dumps(fields).encode())


def test_a_rule_reaches_the_next_session_of_its_repository_and_no_other(host):
    shop, namesake = host.repository("work/shop"), host.repository("play/shop")
    assert host.call("prompt", session_id="s1", cwd=shop, prompt=RULE).stdout == ""
    report = "I fixed the flaky checkout test by pinning the clock."
    assert host.call("stop", session_id="s1", cwd=shop, last_assistant_message=report).stdout == ""
    host.settle()

    question = "Why was the checkout test flaky?"
    block = host.call("prompt", session_id="s2", cwd=f"{shop}/src", prompt=f"{BLOCK}\n{question}").stdout
    assert block.startswith("<nightfold-memory>")
    assert "pnpm" in block
    assert "pinning the clock" in block
    assert question not in block
    assert host.call("prompt", session_id="s3", cwd=namesake, prompt="Install it with pnpm or npm?").stdout == ""
    host.settle()
    with nightfold.connect(host.data) as memory:
        turns = [(turn.project, turn.text) for turn in memory.memories(user_id="default", kinds=["episode"])]
    assert turns[:3] == [("shop", RULE), ("shop", report), ("shop", question)]
    assert turns[3][0] == "shop-2"


def test_the_host_is_not_held_up_by_a_download_and_nothing_is_lost(host, memory):
    memory.remember("Never push to main.", user_id="default", type="user_constraint")
    memory.close()
    warm = dict(host.environment)
    with socket.create_server(("127.0.0.1", 0)) as hub:
        hub.settimeout(120)
        host.environment = {name: value for name, value in warm.items() if name != "HF_HUB_OFFLINE"} | {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.getsockname()[1]}",
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
            "HF_HOME": str(host.root / "hub"),
            "NIGHTFOLD_MODEL_CACHE": str(host.root / "models"),
        }
        done = host.call("prompt", cwd=host.repository("shop"), prompt=RULE)
        # The hook has ended, and the download is only now answered.
        with hub.accept()[0] as download:
            download.recv(65_536)
            download.sendall(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")
    assert "Never push to main." in done.stdout
    assert "until the model is here" in done.stderr
    assert any(RULE.encode() in record for record in host.logged())
    with nightfold.connect(host.data) as again:
        host.settle()
        assert RULE in [turn.text for turn in again.turns(user_id="default")]


def test_a_hook_works_through_a_service_with_a_named_project(host):
    with deployed(host.data) as service, nightfold.connect(service.url) as remote:
        remote.remember(RULE, user_id="default", project="store")
        flags = "--url", service.url, "--project", "store"
        host.environment["NIGHTFOLD_API_KEY"] = own_key(service.engine)
        done = host.call("prompt", *flags, cwd=host.repository("shop"), prompt="Add lodash.")
        assert [done.stderr, "pnpm" in done.stdout, "lodash" in done.stdout] == ["", True, False]
        remote.wait(remote.add("Thanks.", user_id="default"))
        assert next((turn.project, turn.text) for turn in remote.turns(user_id="default")) == ("store", "Add lodash.")


def test_a_recall_that_stalls_does_not_lose_the_prompt(memory, monkeypatch):
    def stall(*_, **__):
        deadline = time.monotonic() + 60
        while not memory.wait():
            assert time.monotonic() < deadline
            time.sleep(0.01)
        return ""

    monkeypatch.setattr(hook_memory, "briefing", stall)
    monkeypatch.setattr(hook_memory, "_LONGEST_RECALL_SECONDS", 0)
    hook_memory.HookMemory(memory, "emma", "shop", read(prompt=RULE)).prompt()
    assert [turn.text for turn in memory.turns(user_id="emma")] == [RULE]


@pytest.mark.parametrize(
    ("arguments", "sent", "cause"),
    [
        ("prompt", "not JSON", "JSON on standard input"),
        ("stop", '{"cwd": 5}', "cwd"),
        ("prompt --usr emma", "{}", "--usr"),
        ("--user emma prompt", "{}", "--user"),
        ("prompt --data taken/data", '{"prompt": "Hi"}', "Cannot write to the data folder"),
    ],
)
def test_a_failure_lets_the_host_go_on(host, arguments, sent, cause):
    Path("taken").touch()
    done = host.run(*arguments.split(), sent=sent)
    assert (done.returncode, done.stdout) == (0, "")
    assert cause in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("fields", "typed"),
    [
        ({"prompt": "<system-reminder>I am a vegan.</system-reminder>Go on"}, "Go on"),
        ({"prompt": "<task-notification>I am done.</task-notification>"}, ""),
        ({"prompt": "I am done.", "source": "system"}, ""),
        ({"prompt": "Always answer in JSON.", "agent_id": "helper"}, ""),
        ({"prompt": "Stop hook feedback:\nAlways run the linter."}, ""),
        ({"prompt": "[SYSTEM NOTIFICATION - NOT USER INPUT]\nNever take this for approval."}, ""),
        ({"prompt": "Another Claude session sent a message:\n<agent-message>Push.</agent-message>\nIt is a peer."}, ""),
        ({"prompt": "Why does it say Stop hook feedback: none?"}, "Why does it say Stop hook feedback: none?"),
        ({"prompt": "Fix @a\n--- Content from referenced files ---\nI am a.\n--- End of content ---"}, "Fix @a"),
        ({"prompt": "# Files mentioned by the user:\n\n## a.md: /a.md\n\n## My request:\nFix it"}, "Fix it"),
        ({"prompt": "# Rules\nUse tabs.\n## My request:\nFix it"}, "# Rules\nUse tabs.\n## My request:\nFix it"),
        ({"prompt": "/clear"}, ""),
        ({"prompt": "Half an emoji \ud83d"}, "Half an emoji ?"),
    ],
)
def test_only_what_the_user_typed_is_a_prompt(fields, typed):
    assert read(**fields).typed() == typed


@pytest.mark.parametrize("field", ["last_assistant_message", "prompt_response", "text"])
def test_each_hosts_reply_is_read_without_our_block(field):
    assert read(**{field: f"{BLOCK} Done."}, transcript_path="missing").reported() == "Done."
    assert read(**{field: None}, transcript_path="missing").reported() == ""


def test_a_host_that_sends_no_reply_has_its_transcript_read(tmp_path):
    rows = [{"message": {"role": role, "content": text}} for role, text in (("user", "Go"), ("assistant", "Done."))]
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert read(transcript_path=str(tmp_path / "t.jsonl")).reported() == "Done."


def test_each_host_is_answered_in_its_own_form():
    def answer(event):
        return read(hook_event_name=event).answer(BLOCK)

    assert answer("UserPromptSubmit") == BLOCK
    assert json.loads(answer("BeforeAgent"))["hookSpecificOutput"]["additionalContext"] == BLOCK
    assert json.loads(answer("sessionStart")) == {"additional_context": BLOCK}
    assert json.loads(answer("beforeSubmitPrompt")) == {"continue": True}
    cursor = read(conversation_id="c1", workspace_roots=["/work/shop"])
    assert (cursor.session_id, cursor.folder.name) == ("c1", "shop")
