"""What the files in deploy/ say."""

import json
import re
import shlex
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
DOCKERFILE = (DEPLOY / "Dockerfile").read_text().replace("\\\n", " ")


def load(name):
    return yaml.safe_load((DEPLOY / name).read_text())


def services(name):
    return load(name)["services"]


def manifests():
    files = load("kubernetes/kustomization.yaml")["resources"]
    return [found for name in files for found in yaml.safe_load_all((DEPLOY / "kubernetes" / name).read_text())]


def pods():
    specs = [found["spec"].get("jobTemplate", found)["spec"] for found in manifests()]
    return [spec["template"]["spec"] for spec in specs if "template" in spec]


def image_environment():
    return dict(pair.split("=", 1) for line in re.findall(r"^ENV (.*)", DOCKERFILE, re.M) for pair in shlex.split(line))


def image_command():
    return json.loads(re.search(r"^CMD (.*)", DOCKERFILE, re.M)[1])


def as_settings(environment):
    prefix = "NIGHTFOLD_"
    return {name.removeprefix(prefix).lower(): value for name, value in environment.items() if name.startswith(prefix)}


def alerts():
    return load("alerts.yaml")["groups"][0]["rules"]
