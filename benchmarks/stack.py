"""Real servers and real Nightfold processes on loopback, for as long as a benchmark needs them."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx

from tests.servers.kafka import Kafka
from tests.servers.runners import free_port
from tests.servers.weaviate import Weaviate

_START_SECONDS = 120


def variables(settings: dict[str, Any]) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("NIGHTFOLD_")}
    # A start without cached bytecode would measure the compiler.
    inherited.pop("PYTHONDONTWRITEBYTECODE", None)
    return inherited | {f"NIGHTFOLD_{name.upper()}": str(value) for name, value in settings.items()}


@contextmanager
def servers() -> Iterator[tuple[dict[str, Any], Weaviate]]:
    with Kafka() as kafka, Weaviate() as weaviate:
        yield kafka.settings | weaviate.settings, weaviate


@contextmanager
def running(command: str, settings: dict[str, Any]) -> Iterator[str]:
    """Start `nightfold serve` or `nightfold worker`, and yield its URL once it is ready."""
    port = free_port()
    own = {"port" if command == "serve" else "metrics_port": port, "log_level": "warning"}
    with subprocess.Popen([sys.executable, "-m", "nightfold", command], env=variables(settings | own)) as process:
        try:
            _await_ready(url := f"http://127.0.0.1:{port}", process)
            yield url
        finally:
            process.terminate()


def _await_ready(url: str, process: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        try:
            if httpx.get(f"{url}/readyz").is_success:
                return
        except httpx.TransportError:
            pass  # Not listening yet.
        time.sleep(0.1)
    raise SystemExit(f"{' '.join(map(str, process.args))} did not get ready.")
