"""The Python client against a real service."""

import json
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import nightfold
from nightfold import remote as remote_module
from nightfold.http.errors import STATUSES
from nightfold.remote import RemoteService
from nightfold.schemas import errors
from nightfold.schemas.base import Scope
from nightfold.schemas.edits import RunRequest
from nightfold.schemas.receipts import Receipt
from nightfold.schemas.settings.combined import load_settings
from nightfold.storage.log import Outgoing
from tests.http.media import png
from tests.http.running import deployed, running


@pytest.fixture
def remote(service):
    with nightfold.connect(service.url) as memory:
        yield memory


@contextmanager
def answering(*answers):
    """A server that gives these statuses and bodies in turn, as a proxy or a later release might."""
    left = list(answers)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = left.pop(0)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body.encode() if isinstance(body, str) else json.dumps(body).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        client = RemoteService(f"http://127.0.0.1:{server.server_port}", load_settings())
        yield client
        client.close()
        server.shutdown()


def test_reads_give_what_the_engine_gives(service, remote, user):
    local, session = service.memory, "s/../1"
    receipt = remote.add(["I'm allergic to peanuts.", "I live in Köln."], user_id=user, session_id=session)
    assert [outcome.status for outcome in remote.wait(receipt)] == ["stored"] * 2
    fact = remote.remember("The door code hint is 用户.", user_id=user, key="a/b c", metadata={"n": None})
    remote.working(user_id=user, session_id=session).set("to/from", None)

    for read in (
        lambda memory: memory.search("allergy", user_id=user, track=False, now=fact.created_at),
        lambda memory: memory.context("dinner", user_id=user, session_id=session, track=False).text,
        lambda memory: memory.context("Köln", user_id=user, track=False, now=fact.created_at, explain=True).candidates,
        lambda memory: memory.turns(user_id=user, session_id=session),
        lambda memory: memory.working(user_id=user, session_id=session).items(),
        lambda memory: memory.get(fact.id, user_id=user),
        lambda memory: memory.history(fact.id, user_id=user),
        lambda memory: list(memory.memories(user_id=user, kinds=["fact", "episode"], status=None)),
        lambda memory: memory.export(user_id=user).memories,
        lambda memory: memory.service.memories.by_key(Scope("default", user), "a/b c"),
        lambda memory: memory.service.events.outcomes(receipt),
        lambda memory: memory.service.events.outcome(Scope("default", user), receipt.event_ids[0]),
        lambda memory: memory.service.users.page("default", None, 100).items,
        lambda memory: memory.service.health.status().store,
    ):
        assert read(remote)
        assert read(remote) == read(local)


def test_changes_are_applied_when_they_return(service, remote, user):
    fact = remote.remember("I like tea.", user_id=user)
    working = remote.working(user_id=user, session_id="s")
    working.set("a", 1)
    working.delete("a")
    assert not working.items()

    assert remote.update(fact.id, user_id=user, text="I like green tea.", pinned=True).pinned
    assert not remote.update(fact.id, user_id=user, pinned=False).pinned
    assert service.memory.get(fact.id, user_id=user).text == "I like green tea."
    assert remote.forget(fact.id, user_id=user).counts["fact"] == 1
    remote.remember("I like coffee.", user_id=user)
    assert remote.erase(user_id=user).counts["fact"] == 1


def test_a_run_can_be_previewed_read_undone_and_restored_from(remote, user):
    remote.wait(remote.add("The printer on floor two jammed.", user_id=user))
    later = "2100-01-01T00:00:00Z"
    preview = remote.service.runs.consolidate("default", RunRequest(user_id=user, now=later, dry_run=True))
    report = remote.service.runs.consolidate("default", RunRequest(user_id=user, now=later))

    assert preview.archived == report.archived == remote.service.runs.get("default", report.run_id).archived > 0
    assert remote.service.runs.latest("default", 1)[0].run_id == report.run_id
    assert remote.service.memories.restore(Scope("default", user), report.changes[0].memory_id).status == "active"
    remote.undo(report.run_id)
    assert remote.service.runs.get("default", report.run_id).undone


def test_files_and_dead_letters(service, remote, user):
    scope = Scope("default", user)
    assert (
        remote.service.attachments.download(scope, remote.service.attachments.upload(scope, png(), "a.png").digest)
        == png()
    )

    service.engine.backends.log.append([Outgoing(user, b"not json")])
    remote.wait(remote.add("Hello.", user_id=user))
    [letter] = remote.service.dead_letters.latest(None, 10)
    assert letter.payload == "not json"
    assert remote.service.dead_letters.latest("acme", 10) == []


@pytest.mark.parametrize("memory_id", ["", ".", "..", "../users", "a b", "a/history", "0" * 32])
def test_an_id_that_cannot_exist_is_not_found(remote, memory_id):
    with pytest.raises(errors.NotFoundError):
        remote.service.memories.get(Scope("default", "u"), memory_id)


@pytest.mark.parametrize("kind", STATUSES, ids=lambda kind: kind.code)
def test_an_error_arrives_as_the_class_that_was_raised(service, remote, monkeypatch, kind):
    def fail():
        raise kind("Because.")

    monkeypatch.setattr(service.engine.health, "status", fail)
    monkeypatch.setattr("nightfold.http.transport._retrying.sleep", lambda _: None)
    with pytest.raises(errors.NightfoldError) as raised:
        remote.service.health.status()
    assert (type(raised.value), str(raised.value)) == (kind, "Because.")


def test_every_error_class_has_a_status():
    assert {getattr(nightfold, name) for name in nightfold.__all__ if name.endswith("Error")} <= set(STATUSES)


def test_a_time_out_carries_its_receipt(service, remote, user, monkeypatch):
    applied = remote.add("Hello.", user_id=user)
    remote.wait(applied)
    monkeypatch.setattr(remote_module, "_LONGEST_WAIT", 0.05)
    with service.engine.backends.log.exclusive():
        held_up = Receipt(tickets=applied.tickets + remote.add("Bye.", user_id=user).tickets)
        with pytest.raises(nightfold.WaitTimeoutError) as raised:
            remote.wait(held_up, timeout=0.2)
    assert raised.value.receipt == held_up


def test_a_commands_time_out_can_be_waited_on(tmp_path):
    with deployed(tmp_path, command_timeout=1e-9) as service, nightfold.connect(service.url) as remote:
        with pytest.raises(nightfold.WaitTimeoutError) as raised:
            remote.remember("I like tea.", user_id="emma")
        remote.wait(raised.value.receipt)
        assert [fact.text for fact in remote.memories(user_id="emma")] == ["I like tea."]


def test_a_large_call_is_split_by_the_services_limits_or_refused_whole(tmp_path):
    limits = {"max_request_events": 4, "max_request_bytes": 1500, "max_event_bytes": 1000}
    events = [{"user_id": "u", "event_id": f"e{n}", "content": "好" * (200 if n > 8 else 1)} for n in range(14)]
    with deployed(tmp_path, **limits) as service, nightfold.connect(service.url) as remote:
        with pytest.raises(errors.LimitError, match="max_event_bytes"):
            remote.publish([*events, {"user_id": "u", "content": "x" * 1001}])
        outcomes = remote.wait(remote.publish(events))
    assert [(outcome.event_id, outcome.status) for outcome in outcomes] == [(e["event_id"], "stored") for e in events]


def test_the_key_chooses_the_tenant_unless_the_caller_does(tmp_path):
    with deployed(tmp_path) as service:
        _, secret = service.keys.create("acme", "write")
        with nightfold.connect(service.url, api_key=secret) as remote:
            remote.wait(remote.add("I like tea.", user_id="emma"))
            assert remote.search("tea", user_id="emma")[0].tenant == "acme"
        with nightfold.connect(service.url, api_key=secret, tenant="default") as remote:
            with pytest.raises(errors.ForbiddenError):
                remote.add("I like tea.", user_id="emma")
            with pytest.raises(errors.ForbiddenError):
                remote.search("tea", user_id="emma")
        with nightfold.connect(service.url) as remote, pytest.raises(errors.UnauthorizedError):
            remote.search("tea", user_id="emma")


def test_fields_and_values_of_a_later_release_are_tolerated():
    times = dict.fromkeys(("created_at", "valid_from"), "2026-01-01T00:00:00Z")
    memory = {"id": "m", "tenant": "t", "user_id": "u", "text": "x", "kind": "dream", "mood": 1} | times
    novel = {"error": {"code": "sharding", "message": "Moving.", "retryable": True, "shard": 3}}
    with answering((200, memory), (409, novel)) as client:
        assert client.memories.get(Scope("t", "u"), "m").kind == "dream"
        with pytest.raises(errors.UnavailableError, match="Moving"):
            client.health.status()


def test_a_refusal_for_rate_is_tried_again():
    with answering((429, ""), (429, ""), (200, {"items": ["emma"]})) as client:
        assert client.users.page("t", None, 1).items == ["emma"]


@pytest.mark.parametrize(
    ("status", "kind"), [(200, errors.SetupError), (404, errors.SetupError), (502, errors.UnavailableError)]
)
def test_a_page_from_something_else_is_a_clear_error(status, kind):
    with answering((status, "<html>")) as client, pytest.raises(kind, match="Check the URL"):
        client.health.status()


def test_an_unreachable_service_is_an_outage_but_fails_no_recall_count():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        client = RemoteService(f"http://127.0.0.1:{reserved.getsockname()[1]}", load_settings())
        client.recall.recalled(Scope("t", "u"), ["m"])
        with pytest.raises(errors.UnavailableError, match="nightfold serve"):
            client.health.status()


@pytest.mark.parametrize("url", ["http://", "http://me:hunter2@localhost", "http://localhost:port"])
def test_a_bad_url_is_refused_without_being_repeated(url):
    with pytest.raises(errors.SetupError) as raised:
        RemoteService(url, load_settings())
    assert "hunter2" not in str(raised.value)


def test_the_client_loads_no_server_and_no_numpy(service):
    script = (
        f"import sys, nightfold; nightfold.connect({service.url!r}).context('tea', user_id='u');"
        "print({'fastapi', 'starlette', 'numpy', 'onnxruntime', 'weaviate', 'kafka'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_a_users_key_works_from_publish_to_erase_on_either_back_end(any_memory):
    _, secret = any_memory.service.keys.create("acme", "admin", "emma")
    with running(any_memory.service) as url, nightfold.connect(url, api_key=secret) as remote:
        remote.wait(remote.add("I'm allergic to peanuts.", user_id="emma"))
        assert "peanuts" in remote.context("Suggest a dinner", user_id="emma").text
        assert remote.undo(remote.consolidate("emma").run_id).undone
        assert remote.dead_letters() == []
        assert remote.erase(user_id="emma").counts["fact"] == 1
        assert remote.search("peanuts", user_id="emma") == []


def test_a_request_refused_for_its_rate_is_sent_again_for_about_four_seconds(service, remote, monkeypatch):
    def refuse():
        raise errors.RateLimitedError("Slow down.")

    pauses = []
    monkeypatch.setattr(service.engine.health, "status", refuse)
    monkeypatch.setattr("nightfold.http.transport._retrying.sleep", pauses.append)
    with pytest.raises(errors.RateLimitedError):
        remote.service.health.status()
    assert 3.5 < sum(pauses) < 4.5
