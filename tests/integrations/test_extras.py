import importlib
import sys

import pytest

from nightfold.schemas.errors import SetupError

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
    with pytest.raises(SetupError, match=rf"pip install '\.\[{extra}\]'"):
        importlib.import_module(adapter)
