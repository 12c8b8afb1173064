"""Starting and stopping."""

import signal
import socket
import subprocess
import sys

import httpx
import pytest

import nightfold
from nightfold.http.server import listen, serve
from nightfold.schemas.errors import SetupError

SERVE = """
import sys, nightfold
from nightfold.http.server import serve
with nightfold.connect(sys.argv[1], port=0) as memory:
    serve(memory.service, lambda url: print(url, flush=True))
print("closed")
"""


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
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([sys.executable, "-c", SERVE, tmp_path], **pipes) as process:
        try:
            url = next(line.strip() for line in process.stdout if line.startswith("http://"))
            answer = httpx.get(f"{url}/v1/memories?user_id=hunter2", trust_env=False, timeout=60)
        finally:
            process.send_signal(signal.SIGTERM)
        output = process.stdout.read()
    assert (answer.status_code, process.returncode, output.strip()) == (200, 0, "closed")
