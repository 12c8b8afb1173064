import importlib
import re
import shlex
import sys

import pytest

from nightfold.schemas.errors import SetupError, missing_extra

LIBRARIES = {
    "langchain": "langchain",
    "langgraph": "langgraph",
    "mcp": "mcp",
    "openai-agents": "agents",
    "pydantic-ai": "pydantic_ai",
}


@pytest.mark.parametrize(("extra", "library"), LIBRARIES.items())
def test_a_missing_extra_is_named(extra, library, monkeypatch):
    adapter = f"nightfold.integrations.{extra.replace('-', '_')}"
    monkeypatch.delitem(sys.modules, adapter, raising=False)
    for name in [library, *(name for name in sys.modules if name.startswith(f"{library}."))]:
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(SetupError, match=rf'extra. Run: pip install "{extra}[^"]*>=[^"]*"$'):
        importlib.import_module(adapter)


def test_the_remedy_names_every_package_of_the_extra_and_needs_no_clone():
    command = shlex.split(str(missing_extra("This", "audio")).partition("Run: ")[2])
    assert [re.split("[<>]", word)[0] for word in command] == ["pip", "install", "av", "torch", "transformers"]
