"""The files in deploy/ and the manual name only commands, settings and metrics that exist, and keep their promises."""

import re
import shlex
import tomllib

import pytest
import typer

import nightfold
from nightfold.cli.main import app
from nightfold.schemas import metrics
from nightfold.schemas.settings.combined import Settings, load_settings
from tests.deploy import files
from tests.servers.install import KAFKA_VERSION, WEAVIATE_VERSION

MANUAL = (files.ROOT / "docs" / "operations.md").read_text()
SOURCES = [path for path in files.DEPLOY.rglob("*") if path.is_file() and path.suffix != ".pyc" and path.name != ".env"]
EVERYTHING = "\n".join([MANUAL, *(path.read_text() for path in SOURCES)])
PROJECT = tomllib.loads((files.ROOT / "pyproject.toml").read_text())


def commands():
    run = [files.image_command(), *(service["command"] for service in files.services("compose.yaml").values())]
    run += [container["args"] for pod in files.pods() for container in pod["containers"]]
    quoted = re.findall(r"(?:`|exec service |-- |^)nightfold ([a-z][^`\n#]*)", EVERYTHING, re.M)
    return sorted({*map(tuple, run), *(tuple(shlex.split(line)) for line in quoted)})


@pytest.mark.parametrize("words", commands(), ids=" ".join)
def test_each_command_and_flag_exists(words):
    command, words = typer.main.get_command(app), list(words)
    while words and hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    assert {word for word in words if word.startswith("-")} <= {flag for each in command.params for flag in each.opts}


def test_each_setting_exists():
    named = {name.lower() for name in re.findall(r"NIGHTFOLD_(?!TEST_)([A-Z_]*[A-Z])\b", EVERYTHING)}
    assert len(named) > 10
    assert named <= Settings.model_fields.keys()


def test_the_values_are_accepted():
    literals = files.load("kubernetes/kustomization.yaml")["configMapGenerator"][0]["literals"]
    for environment in (files.services("compose.yaml")["worker"]["environment"], dict(x.split("=") for x in literals)):
        settings = load_settings(**files.as_settings(files.image_environment() | environment))
        assert settings.kafka_servers
        assert settings.weaviate_url
        assert settings.require_keys


def test_each_metric_exists():
    suffixes = {"counter": ["_total"], "histogram": ["", "_bucket", "_count", "_sum"]}
    known = {m.name + suffix for m in metrics.REGISTRY.collect() for suffix in suffixes.get(m.type, [""])}
    assert set(re.findall(r"\bnightfold_[a-z_]+", EVERYTHING)) <= known
    undocumented = {m.name for m in metrics.REGISTRY.collect() if "nightfold" in m.name and m.name not in MANUAL}
    assert not undocumented


def test_each_alert_has_its_section_in_the_runbook_and_a_case():
    cases = (files.ROOT / "tests" / "deploy" / "alert_cases.yaml").read_text()
    for rule in files.alerts():
        assert rule["annotations"]["runbook"] == f"docs/operations.md#{rule['alert'].lower()}"
        assert f"### {rule['alert']}\n" in MANUAL
        assert f"- alertname: {rule['alert']}\n" in cases


def test_the_images_are_the_versions_that_the_tests_run():
    servers = files.services("servers.yaml")
    assert servers["kafka"]["image"].endswith(f":{KAFKA_VERSION}")
    assert servers["weaviate"]["image"].endswith(f":{WEAVIATE_VERSION}")
    assert files.load("kubernetes/kustomization.yaml")["images"][0]["newTag"] == nightfold.__version__
    assert files.image_environment()["NIGHTFOLD_EMBEDDING_MODEL"] == "$EMBEDDING_MODEL"
    assert f"ARG EMBEDDING_MODEL={load_settings().embedding_model}\n" in files.DOCKERFILE


def test_nothing_is_published_beyond_loopback_and_telemetry_is_off():
    everything = files.services("servers.yaml") | files.services("compose.yaml")
    assert {port.split(":")[0] for service in everything.values() for port in service.get("ports", [])} == {"127.0.0.1"}
    assert everything["weaviate"]["environment"]["DISABLE_TELEMETRY"] == "true"
    assert files.image_environment()["ORT_DISABLE_TELEMETRY"] == "1"
    assert ":?" in everything["worker"]["environment"]["NIGHTFOLD_COMMAND_KEY"], "it must have no default"


def test_nothing_runs_as_root():
    (user,) = re.findall(r"^USER (\d+)$", files.DOCKERFILE, re.M)
    assert {pod["securityContext"]["runAsUser"] for pod in files.pods()} == {int(user)} != {0}


def test_the_build_context_holds_every_folder_of_the_package():
    allowed = set(re.findall(r"^!(.*)", (files.DEPLOY / "Dockerfile.dockerignore").read_text(), re.M))
    assert set(PROJECT["tool"]["setuptools"]["package-dir"].values()) <= allowed
