"""Starting and stopping."""

import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

import nightfold
from nightfold.http.server import listen, serve
from nightfold.schemas.errors import SetupError, WaitTimeoutError
from tests.http.running import deployed, process_of, running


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
        answer = httpx.get(f"{process.url}/v1/memories?user_id=hunter2", trust_env=False, timeout=60)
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
    def never(receipt, timeout):
        waiting.set()
        time.sleep(0.01)
        raise WaitTimeoutError("Not yet.", receipt)

    waiting = threading.Event()
    monkeypatch.setattr(memory.service, "wait", never)
    receipt = {"tickets": [{"tenant": "t", "user_id": "u", "event_id": "e", "position": ["g", 0, 5]}]}
    with ThreadPoolExecutor() as pool, running(memory.service) as url:
        answer = pool.submit(
            httpx.post, f"{url}/v1/events/outcomes?wait=true", json=receipt, trust_env=False, timeout=60
        )
        assert waiting.wait(60)
    assert answer.result().json()["items"][0]["status"] == "pending"
