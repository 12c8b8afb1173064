"""A real server on a free loopback port, in a thread of the test's process."""

import signal
import subprocess
import threading
from contextlib import closing, contextmanager
from dataclasses import dataclass

import httpx

import nightfold
from nightfold.client import Client
from nightfold.http.server import Server, listen, url_of


@contextmanager
def running(engine):
    """Yields the URL. The socket listens before the thread starts, so no request has to be retried."""
    with listen("127.0.0.1", 0) as listener, closing(Server(engine, listener)) as server:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        url = url_of(listener)
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


_SERVE = """
import sys, nightfold
from nightfold.http.server import serve
with nightfold.connect(sys.argv[1], port=0) as memory:
    serve(memory.service, lambda url: print(url, flush=True))
print("closed")
"""


@contextmanager
def process_of(python, folder):
    """A service in a process of its own, stopped by SIGTERM. It has a `link`, a `url`, and afterwards `output`."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([python, "-c", _SERVE, folder], **pipes) as process:
        try:
            process.link = next(line.strip() for line in process.stdout if line.startswith("http://"))
            process.url = process.link.partition("/#")[0]
            yield process
        finally:
            process.send_signal(signal.SIGTERM)
            process.output = process.stdout.read()


def own_key(engine):
    return (engine.folder / "serve.key").read_text().strip()


def as_operator(engine):
    return {} if engine.settings.require_keys else {"Authorization": f"Bearer {own_key(engine)}"}


@dataclass
class Deployment:
    memory: Client
    url: str
    http: httpx.Client

    @property
    def engine(self):
        return self.memory.service

    @property
    def keys(self):
        return self.engine.keys

    @property
    def link(self):
        return f"{self.url}/#key={own_key(self.engine)}"

    def bearer(self, tenant="default", rights="admin", user_id=None):
        return {"Authorization": f"Bearer {self.keys.create(tenant, rights, user_id)[1]}"}


@contextmanager
def deployed(folder, **settings):
    with (
        nightfold.connect(folder, **settings) as memory,
        running(memory.service) as url,
        httpx.Client(
            base_url=url, timeout=120, trust_env=False, verify=False, headers=as_operator(memory.service)
        ) as http,
    ):
        yield Deployment(memory, url, http)


def error_of(response):
    """The status and code of an error, which must have the documented shape."""
    error = response.json()["error"]
    assert isinstance(error["message"], str)
    assert isinstance(error["retryable"], bool)
    return response.status_code, error["code"]
