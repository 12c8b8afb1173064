"""Each file passes its own tool's check. None of these needs a Docker engine or a cluster."""

import json
import os
import shutil
import subprocess

import kubernetes_validate
import pytest
import yaml

from tests.deploy import files


def run(command, **environment):
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=False)


def tool(*candidates):
    """The first of these commands that is installed."""
    for command in map(str.split, candidates):
        if shutil.which(command[0]) and (len(command) == 1 or run([*command, "version"]).returncode == 0):
            return command
    pytest.skip(f"deploy/ was not validated by `{candidates[0]}`: install it and put it on the PATH.")


def test_compose_reads_the_whole_system_and_insists_on_a_command_key():
    compose = tool("docker-compose", "docker compose")
    config = [*compose, "--env-file", os.devnull, "-f", files.DEPLOY / "compose.yaml", "config", "--format", "json"]
    done = run(config, NIGHTFOLD_COMMAND_KEY="secret")
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads(done.stdout)["services"].keys() == {"kafka", "weaviate", "service", "worker", "consolidator"}
    assert "deploy/.env" in run(config).stderr


def test_the_alerts_fire_when_they_should_and_only_then():
    done = run([*tool("promtool"), "test", "rules", files.ROOT / "tests" / "deploy" / "alert_cases.yaml"])
    assert done.returncode == 0, done.stdout + done.stderr


def test_kustomize_builds_the_manifests():
    command = tool("kustomize", "kubectl")
    done = run([*command, "build" if command == ["kustomize"] else "kustomize", files.DEPLOY / "kubernetes"])
    assert (done.returncode, done.stderr) == (0, "")
    built = list(yaml.safe_load_all(done.stdout))
    (config_map,) = (found["metadata"]["name"] for found in built if found["kind"] == "ConfigMap")
    assert done.stdout.count(f"name: {config_map}\n") == 1 + len(files.pods())
    assert "image: nightfold\n" not in done.stdout


@pytest.mark.parametrize("manifest", files.manifests(), ids=lambda m: f"{m['kind']} {m['metadata']['name']}")
def test_each_manifest_fits_the_kubernetes_schema(manifest):
    kubernetes_validate.validate(manifest, "1.34", strict=True)


def test_the_dockerfile_is_well_formed():
    done = run([*tool("dockerfile-utils"), "lint", files.DEPLOY / "Dockerfile"])
    assert (done.returncode, done.stdout.strip()) == (0, "")
