"""The transcripts here are imitations, written by a model."""

import pytest

from nightfold.producers.importers.transcripts import last_reply
from tests.importers.reading import events, ids, jsonl, said

AT = "2026-03-02T12:00:00.000Z"


def claude(name, role, content, cwd="/home/mina/shop", **fields):
    place = {"uuid": name, "sessionId": "s7", "timestamp": AT, "cwd": cwd}
    return {"type": role, **place, "message": {"role": role, "content": content}, **fields}


def text(words, kind="text"):
    return {"type": kind, "text": words}


def codex(kind, **payload):
    return {"timestamp": AT, "type": kind, "payload": payload}


def item(role, *texts):
    parts = [text(words, "output_text" if role == "assistant" else "input_text") for words in texts]
    return codex("response_item", type="message", role=role, content=parts)


def queued(prompt, **fields):
    return {"type": "attachment", "timestamp": AT, "attachment": {"type": "queued_command", "prompt": prompt, **fields}}


CLAUDE_CODE = [
    {"type": "file-history-snapshot", "messageId": "m", "snapshot": {}},
    {"type": "queue-operation", "operation": "enqueue", "sessionId": "s7", "content": "Use tabs."},
    {"type": "permission-mode", "sessionId": "s7", "permissionMode": "plan"},
    claude("1", "user", "Caveat: local commands follow.", isMeta=True),
    claude("2", "user", "<command-name>/model</command-name>\n<command-args></command-args>"),
    claude("3", "user", [text("<ide_opened_file>a.py</ide_opened_file>"), text("Use tabs.")]),
    claude("4", "assistant", [{"type": "thinking", "thinking": "Hm"}, {"type": "tool_use", "name": "Bash"}]),
    claude("5", "user", [{"type": "tool_result", "content": [text("I am a file.")]}]),
    claude("6", "user", "You are a reviewer.", isSidechain=True),
    claude("7", "user", [text("[Request interrupted by user for tool use]")]),
    claude("8", "user", "The user likes spaces.", isCompactSummary=True),
    claude("11", "user", "Carry on with the task.", promptSource="system"),
    queued("Task done.", commandMode="task-notification"),
    queued("From a peer.", origin={"kind": "peer"}),
    queued("Keep <b>this</b>.<system-reminder>Be brief.</system-reminder>"),
    claude("9", "assistant", [text("Done.")], cwd="/home/mina/shop/src"),
    claude("10", "assistant", [text("API Error: 529")], isApiErrorMessage=True),
    {"type": "system", "subtype": "compact_boundary", "content": "Conversation compacted"},
    {"type": "a-later-kind", "text": "x"},
]
CODEX = [
    codex("session_meta", id="s7", cwd="C:\\code\\shop", source="cli"),
    item("developer", "<permissions instructions>Ask first."),
    item("user", "# AGENTS.md instructions for shop\n<INSTRUCTIONS>Be kind.</INSTRUCTIONS>"),
    item("user", "<environment_context>\n<cwd>shop</cwd>\n</environment_context>"),
    item("user", "# Context from my IDE setup:\n\n## Open tabs:\n- a.py\n\n## My request for Codex:\nUse tabs."),
    codex("event_msg", type="user_message", message="Use tabs."),
    codex("turn_context", cwd="C:\\code\\shop\\src"),
    codex("response_item", type="function_call_output", output="I am a file."),
    item("user", "<image name=[Image #1]>", "</image>", "Keep <b>this</b>."),
    codex("event_msg", type="agent_message", message="Done."),
    item("user", "Warning: apply_patch was requested via shell. Use the apply_patch tool instead of exec_command."),
    item("assistant", "Done.\n<oai-mem-citation>\nMEMORY.md:1-2\n</oai-mem-citation>"),
    codex("compacted", message="The user likes spaces."),
]


@pytest.mark.parametrize("rows", [CLAUDE_CODE, CODEX])
def test_only_what_was_said_is_read(rows):
    assert said(jsonl(*rows)) == [("user", "Use tabs."), ("user", "Keep <b>this</b>."), ("assistant", "Done.")]
    assert {(e.session_id, e.project, e.timestamp.hour) for e in events(jsonl(*rows))} == {("s7", "shop", 12)}


@pytest.mark.parametrize("rows", [CLAUDE_CODE, CODEX])
def test_the_last_reply_is_of_this_exchange_even_while_a_line_is_being_written(rows, tmp_path):
    (path := tmp_path / "transcript.jsonl").write_text(jsonl(*rows) + '{"type": "assi')
    assert (last_reply(path).text, last_reply(path).project) == ("Done.", "shop")
    path.write_text(jsonl(*rows, *rows[:6]))
    assert last_reply(path) is None


def test_a_resumed_session_repeats_the_ids_of_the_one_before():
    turn = claude("1", "user", "Hi")
    assert ids(jsonl(turn)) == ids(jsonl(turn | {"sessionId": "s8"}))


def test_what_codex_tells_a_subagent_is_not_the_users():
    delegated = codex("session_meta", id="s8", source={"subagent": "review"})
    assert said(jsonl(*CODEX, delegated, item("user", "I am the reviewer."))) == said(jsonl(*CODEX))


def test_an_event_with_a_type_and_a_session_is_no_transcript():
    rows = [{"type": "user", "sessionId": "s", "message": "Hi"}, {"type": "ai", "sessionId": "s", "text": "Hello"}]
    assert said(jsonl(*rows)) == [("user", "Hi"), ("assistant", "Hello")]


def test_a_worktree_belongs_to_its_repository():
    (event,) = events(jsonl(claude("1", "user", "Hi", cwd="/home/mina/shop/.claude/worktrees/calm-otter")))
    assert event.project == "shop"
