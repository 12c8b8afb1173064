"""Starting and stopping."""

import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

import nightfold
from nightfold.http.server import listen, serve
from nightfold.schemas.errors import SetupError
from nightfold.schemas.receipts import Outcome
from tests.http.running import as_operator, deployed, process_of, running


def test_without_keys_only_loopback_is_bound(tmp_path, monkeypatch):
    monkeypatch.setattr("nightfold.http.server.listen", lambda *_: pytest.fail("It tried to listen."))
    with nightfold.connect(tmp_path, host="0.0.0.0") as memory, pytest.raises(SetupError, match="keys create"):
        serve(memory.service)


def test_a_port_in_use_is_one_clear_error(tmp_path):
    with (
        listen("127.0.0.1", 0) as taken,
        nightfold.connect(tmp_path, port=taken.getsockname()[1]) as memory,
        pytest.raises(SetupError, match=r"in use.*--port"),
    ):
        serve(memory.service)


def test_the_socket_names_tcp_so_that_asyncio_turns_nagle_off():
    with listen("127.0.0.1", 0) as listener, socket.create_connection(listener.getsockname()):
        accepted, _ = listener.accept()
        with accepted:
            assert accepted.proto == socket.IPPROTO_TCP


def test_sigterm_lets_the_caller_close_the_engine_and_no_url_is_logged(tmp_path):
    with process_of(sys.executable, tmp_path) as process:
        headers = {"Authorization": f"Bearer {process.link.partition('#key=')[2]}"}
        answer = httpx.get(f"{process.url}/v1/memories?user_id=hunter2", headers=headers, trust_env=False, timeout=60)
    assert (answer.status_code, process.returncode, process.output.strip()) == (200, 0, "closed")


def test_it_is_ready_and_searches_while_kafka_cannot_be_reached(tmp_path):
    with nightfold.connect(tmp_path) as memory:
        memory.remember("I'm allergic to peanuts.", user_id="emma")
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with deployed(tmp_path, kafka_servers=f"127.0.0.1:{reserved.getsockname()[1]}") as service:
            assert service.http.get("/readyz").status_code == 200
            for path in ("/v1/search", "/v1/context"):
                assert "peanuts" in service.http.post(path, json={"user_id": "emma", "query": "allergy"}).text


def test_stopping_answers_a_long_wait_as_it_stands(memory, monkeypatch):
    def never(receipt):
        waiting.set()
        return [Outcome(event_id="e", user_id="u", status="pending")]

    waiting = threading.Event()
    monkeypatch.setattr(memory.service.events, "outcomes", never)
    receipt = {"tickets": [{"tenant": "t", "user_id": "u", "event_id": "e", "position": ["g", 0, 5]}]}
    with ThreadPoolExecutor() as pool, running(memory.service) as url:
        answer = pool.submit(
            httpx.post,
            f"{url}/v1/events/outcomes?wait=true",
            json=receipt,
            headers=as_operator(memory.service),
            trust_env=False,
            timeout=60,
        )
        assert waiting.wait(60)
    assert answer.result().json()["items"][0]["status"] == "pending"
