"""Nightfold as users get it: built from the checkout, and installed far from it."""

import re
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest

from tests.project.generated import ROOT

FOLDERS = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["setuptools"]["package-dir"]
HEAVY = ["numpy", "onnxruntime", "tokenizers", "weaviate", "fastapi", "starlette", "uvicorn", "torch"]


def run(*command, cwd=None):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, cwd=cwd)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    source = tmp_path_factory.mktemp("source")
    for folder in FOLDERS.values():
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(ROOT / name, source)
    run(sys.executable, "-m", "uv", "build", "--wheel", "--python", sys.executable, cwd=source)
    return next(source.glob("dist/*.whl"))


def test_the_wheel_holds_each_folders_files_under_nightfold_and_nothing_else(wheel):
    expected = {
        f"{package.replace('.', '/')}/{path.relative_to(ROOT / folder).as_posix()}"
        for package, folder in FOLDERS.items()
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == expected


def test_the_installed_wheel_gives_the_demo_and_no_stray_name(wheel, tmp_path):
    run(sys.executable, "-m", "uv", "venv", "--python", sys.executable, tmp_path / "env")
    run(sys.executable, "-m", "uv", "pip", "install", "--python", tmp_path / "env", wheel)
    shown = " ".join(run(tmp_path / "env/bin/nightfold", "demo").split())
    assert "I live in Berlin replaced by I moved to Lisbon" in shown
    assert "folded into I have a beagle named Waffle" in shown
    assert "Where do I live now? I moved to Lisbon" in shown
    assert "(archived)" in shown
    assert "Plumtree" not in shown
    found = f"from importlib.util import find_spec; print([n for n in {[*FOLDERS.values(), 'torch']} if find_spec(n)])"
    assert run(tmp_path / "env/bin/python", "-c", found).strip() == "[]"


@pytest.mark.parametrize(
    "program",
    [
        "import nightfold",
        "from nightfold.cli.main import app; app(['--help'], standalone_mode=False)",
        "import nightfold; nightfold.connect('http://127.0.0.1:9')",
    ],
)
def test_light_uses_load_nothing_heavy(program):
    assert loaded_by(program) == "[]"


@pytest.mark.servers
def test_a_producer_loads_nothing_heavy(kafka_settings):
    settings = kafka_settings | {"weaviate_url": "http://127.0.0.1:9"}
    assert loaded_by(f"import nightfold\nwith nightfold.connect(**{settings}) as m: m.add('Hi', user_id='u')") == "[]"


def loaded_by(program):
    return run(
        sys.executable, "-c", f"{program}\nimport sys; print([n for n in {HEAVY} if n in sys.modules])"
    ).splitlines()[-1]


def test_no_face_reaches_past_the_engine():
    """The import contract cannot see attributes."""
    reaching = [
        path.name for path in (ROOT / "app").rglob("*.py") if re.search(r"\.(backends|pipeline)\b", path.read_text())
    ]
    assert reaching == []
