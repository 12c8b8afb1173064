"""Installs the native servers, once, into a cache outside the checkout."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from filelock import FileLock

KAFKA_VERSION = "4.3.2"
WEAVIATE_VERSION = "1.39.0"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "nightfold-servers"

# Without a logger the broker fails silently.
_KAFKA_ARTIFACTS = [
    ("org.apache.kafka", "kafka_2.13", KAFKA_VERSION),
    ("org.apache.kafka", "kafka-tools", KAFKA_VERSION),
    ("org.slf4j", "slf4j-simple", "1.7.36"),
]


class MissingToolError(Exception):
    """The machine has neither Docker nor what the native server needs."""


def kafka_libraries():
    _require("java", "Kafka", "Java 17+ and Maven")
    return _cached(f"kafka-{KAFKA_VERSION}", _fetch_kafka) / "libs"


def weaviate_binary():
    return _cached(f"weaviate-{WEAVIATE_VERSION}", _build_weaviate) / "weaviate-server"


def _fetch_kafka(folder):
    _require("mvn", "Kafka", "Java 17+ and Maven")
    print(f"Fetching Kafka {KAFKA_VERSION} (55 MB) into {CACHE}", file=sys.stderr)
    dependencies = "".join(
        f"<dependency><groupId>{group}</groupId><artifactId>{name}</artifactId><version>{version}</version></dependency>"
        for group, name, version in _KAFKA_ARTIFACTS
    )
    (folder / "pom.xml").write_text(
        "<project><modelVersion>4.0.0</modelVersion><groupId>nightfold</groupId><artifactId>broker</artifactId>"
        f"<version>1</version><dependencies>{dependencies}</dependencies></project>"
    )
    command = ["mvn", "--batch-mode", "--quiet", "dependency:copy-dependencies", "-DoutputDirectory=libs"]
    subprocess.run(command, cwd=folder, check=True, stdout=sys.stderr)


def _build_weaviate(folder):
    _require("go", "Weaviate", "Go 1.26+")
    print(f"Building Weaviate {WEAVIATE_VERSION} (about 4 minutes) into {CACHE}", file=sys.stderr)
    command = ["go", "install", f"github.com/weaviate/weaviate/cmd/weaviate-server@v{WEAVIATE_VERSION}"]
    subprocess.run(command, cwd=folder, check=True, env=os.environ | {"CGO_ENABLED": "0", "GOBIN": str(folder)})


def _cached(name, fill):
    """The folder appears whole or not at all, so an interrupted install is simply done again."""
    folder = CACHE / name
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / f"{name}.lock"):
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
                staging = Path(scratch) / name
                staging.mkdir()
                fill(staging)
                staging.rename(folder)
    return folder


def _require(program, server, toolchain):
    if shutil.which(program) is None:
        raise MissingToolError(f"No real {server}: `{program}` is missing. Start Docker, or install {toolchain}.")
