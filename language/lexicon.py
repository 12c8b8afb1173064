"""What Nightfold knows about each language: one TOML file in `lexicons/`, named by its code."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any


@cache
def lexicons() -> dict[str, dict[str, Any]]:
    """Each language's tables, by code. The module that uses a table checks its shape."""
    paths = sorted((files(__package__) / "lexicons").iterdir(), key=lambda path: path.name)
    return {
        path.name.removesuffix(".toml"): tomllib.loads(path.read_text(encoding="utf-8"))
        for path in paths
        if path.name.endswith(".toml")
    }
