import importlib
import sys

import pytest

from nightfold.schemas.errors import SetupError


@pytest.mark.parametrize("extra", ["langchain", "langgraph", "mcp"])
def test_a_missing_extra_is_named(extra, monkeypatch):
    monkeypatch.delitem(sys.modules, f"nightfold.integrations.{extra}", raising=False)
    for name in [extra, *(name for name in sys.modules if name.startswith(f"{extra}."))]:
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(SetupError, match=rf"pip install '\.\[{extra}\]'"):
        importlib.import_module(f"nightfold.integrations.{extra}")
