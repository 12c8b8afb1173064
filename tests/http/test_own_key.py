"""The key that a service on loopback makes for the account that runs it."""

import os
import subprocess
import sys

import httpx
import pytest

import nightfold
from nightfold.engine.own_key import find_key, kept_key
from nightfold.schemas.errors import UnauthorizedError
from tests.http.running import deployed, error_of, own_key, process_of


def test_a_caller_without_the_key_is_refused(service):
    for headers in {}, {"Authorization": "Bearer"}, {"Authorization": f"Bearer {own_key(service.engine)}0"}:
        answer = httpx.get(f"{service.url}/v1/users", headers=headers, trust_env=False, verify=False)
        assert error_of(answer) == (401, "unauthorized")


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_the_same_account_finds_it_and_sees_every_tenant_and_the_whole_status(service, host):
    with nightfold.connect(service.url.replace("127.0.0.1", host), tenant="acme") as remote:
        assert list(remote.users()) == []
        assert remote.status().store == service.engine.health.status().store


def test_another_account_does_not_find_it(service, tmp_path, monkeypatch):
    for name in "HOME", "XDG_STATE_HOME":
        monkeypatch.setenv(name, str(tmp_path))
    with nightfold.connect(service.url) as remote, pytest.raises(UnauthorizedError):
        remote.status()


def test_it_belongs_to_one_address_and_only_while_the_service_runs(tmp_path):
    with deployed(tmp_path) as service:
        port = service.http.base_url.port
        assert find_key("localhost", port) == ("127.0.0.1", own_key(service.engine))
        assert [find_key("::1", port), find_key("127.0.0.2", port)] == [None, None]
    assert find_key("127.0.0.1", port) is None


def test_a_killed_service_leaves_no_key_for_whoever_takes_its_port(tmp_path):
    with process_of(sys.executable, tmp_path) as process:
        port = httpx.URL(process.url).port
        assert process.link.endswith(f"#key={find_key('127.0.0.1', port)[1]}")
        process.kill()
        process.wait()
        assert find_key("127.0.0.1", port) is None


def test_it_is_kept_private_and_replaced_once_others_could_read_it(tmp_path):
    key = kept_key(file := tmp_path / "serve.key")
    assert (kept_key(file), file.stat().st_mode & 0o777) == (key, 0o600)
    file.chmod(0o644)
    assert kept_key(file) != key
    assert file.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("terminal", [True, False])
def test_it_is_shown_on_a_terminal_and_kept_out_of_a_log(tmp_path, terminal):
    reading, writing = os.openpty() if terminal else os.pipe()
    command = [sys.executable, "-m", "nightfold", "serve", "--data", tmp_path, "--port", "0"]
    with subprocess.Popen(command, stderr=writing) as process, os.fdopen(reading) as lines:
        os.close(writing)
        try:
            line = next(line for line in lines if "Serving" in line)
        finally:
            process.terminate()
            process.wait()
    file = tmp_path / "serve.key"
    assert (file.read_text().strip() in line, str(file) in line) == (terminal, not terminal)
