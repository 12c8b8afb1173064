"""Callers who hang up, stall or pile up."""

import json
import socket
import threading
import time
from contextlib import ExitStack, suppress

import pytest

from nightfold.schemas.errors import UnavailableError
from nightfold.schemas.receipts import Outcome
from tests.faults.rig import until
from tests.http.running import deployed, error_of

EVENT = {"user_id": "emma", "content": "Hello."}
RECEIPT = {"tickets": [{"tenant": "default", "user_id": "u", "event_id": "e", "position": ["g", 0, 5]}]}


def connected(service):
    return socket.create_connection((service.http.base_url.host, service.http.base_url.port), timeout=60)


def sent(service, path, body, length=None):
    """A connection on which this request is under way."""
    head = [f"POST {path} HTTP/1.1", "Host: localhost", "Content-Type: application/json"]
    head += [f"Authorization: {service.http.headers['authorization']}", f"Content-Length: {length or len(body)}"]
    connection = connected(service)
    connection.sendall("\r\n".join([*head, "", body]).encode())
    return connection


def until_closed(connection):
    answer = b""
    with suppress(ConnectionResetError):
        while piece := connection.recv(4096):
            answer += piece
    return answer


def saying(status):
    return [Outcome(event_id="e", user_id="u", status=status)]


def assert_it_still_serves(service):
    assert service.http.post("/v1/events", json=EVENT, timeout=30).status_code == 202
    assert service.http.get("/v1/status", timeout=30).status_code == 200


def test_waits_hold_no_thread_and_end_with_their_connections(service, monkeypatch):
    def pending(receipt):
        waiting[id(receipt)] = receipt
        return saying("pending")

    waiting, before = {}, threading.active_count()
    monkeypatch.setattr(service.engine.events, "outcomes", pending)
    with ExitStack() as callers:
        for count in range(1, 261):
            callers.enter_context(sent(service, "/v1/events/outcomes?wait=true&timeout=300", json.dumps(RECEIPT)))
            while len(waiting) < count:
                time.sleep(0.001)
        assert threading.active_count() - before < 30
        assert_it_still_serves(service)
    ended = 'count{route="POST /v1/events/outcomes",status="499"} 260'
    until(lambda: ended in service.http.get("/metrics").text, "every wait has ended")


@pytest.mark.parametrize("final", ["stored", "lost", "unknown"])
def test_a_wait_outlasts_an_outage_and_ends_with_any_final_outcome(service, monkeypatch, final):
    def next_answer(_):
        return saying(status) if (status := answers.pop(0)) else down()

    def down():
        raise UnavailableError("The store is down.")

    answers = ["pending", None, final]
    monkeypatch.setattr(service.engine.events, "outcomes", next_answer)
    assert service.http.post("/v1/events/outcomes?wait=true", json=RECEIPT).json()["items"][0]["status"] == final


def test_commands_behind_a_stuck_worker_starve_neither_publishing_nor_status(tmp_path, monkeypatch):
    def stuck(*_):
        entered.release()
        unstuck.wait()

    entered, unstuck = threading.Semaphore(0), threading.Event()
    monkeypatch.setattr("nightfold.http.operations._WAITING_THREADS", 2)
    with deployed(tmp_path) as service, ExitStack() as callers:
        callers.callback(unstuck.set)
        monkeypatch.setattr(service.engine.memories, "remember", stuck)
        for _ in range(4):
            callers.enter_context(sent(service, "/v1/memories", json.dumps({"user_id": "emma", "text": "Hi."})))
        assert all(entered.acquire(timeout=60) for _ in range(2))
        assert_it_still_serves(service)


def test_silent_sockets_half_heads_and_stalled_bodies_are_closed(tmp_path):
    with (
        deployed(tmp_path, request_timeout=0.3) as service,
        connected(service) as silent,
        connected(service) as half,
        sent(service, "/v1/events", "[", length=1000) as stalled,
    ):
        half.sendall(b"GET /healthz HTTP/1.1\r\nHo")
        assert until_closed(silent) == until_closed(half) == b""
        assert until_closed(stalled).startswith(b"HTTP/1.1 408")
        # A request that has arrived may take longer than that.
        service.engine.events.outcomes = lambda _: saying("pending")
        assert service.http.post("/v1/events/outcomes?wait=true&timeout=1", json=RECEIPT).status_code == 200


def test_bodies_share_a_budget_that_shuts_out_no_small_request(tmp_path, monkeypatch):
    def large():
        return service.http.post("/v1/events", json=EVENT | {"content": " " * 150_000 + "Hello."})

    monkeypatch.setattr("nightfold.http.body_limits._ALL_BODIES_BYTES", 0)
    with deployed(tmp_path, max_request_bytes=200_000, max_attachment_bytes=1, request_timeout=300) as service:
        assert large().status_code == 202
        with ExitStack() as callers:
            # Each is within what always fits, so that none of these is the one to be refused.
            for _ in range(7):
                callers.enter_context(sent(service, "/v1/events", " " * 60_000, length=200_000))
            until(lambda: not large().is_success, "the budget is spent")
            assert error_of(large()) == (429, "rate_limited")
            assert_it_still_serves(service)
        until(lambda: large().is_success, "the budget is back")
