"""The enums are for the source. Callers give and get plain strings."""

import re
from pathlib import Path

import yaml

import nightfold
from nightfold.schemas.base import Choice, parse
from nightfold.schemas.listing import Listing
from nightfold.schemas.memories import Kind, Status


def test_models_hold_plain_strings():
    at = "2026-03-02T10:00:00Z"
    fields = {"id": "m", "tenant": "t", "user_id": "u", "text": "Hi", "created_at": at, "valid_from": at}
    models = nightfold.Memory(kind=Kind.FACT, **fields), nightfold.Event(user_id="u", content="Hi")
    memory, event = yaml.safe_load(yaml.safe_dump([model.model_dump() for model in models]))
    assert (memory["kind"], memory["status"], event["role"]) == ("fact", "active", "user")
    assert parse(Listing, {"kinds": ["fact", Kind.EPISODE]}).kinds == ["fact", "episode"]


def test_a_member_prints_as_its_string():
    assert f"{Status.ACTIVE} {[Status.MERGED]}" == "active ['merged']"


def test_no_choice_is_compared_by_identity():
    """A field holds the plain string, so `is` would be false without a word."""
    identity = re.compile(rf"\bis (not )?({'|'.join(choice.__name__ for choice in Choice.__subclasses__())})\.[A-Z]")
    sources = list(Path(nightfold.__file__).parent.rglob("*.py"))
    assert len(sources) > 100
    assert [path.name for path in sources if identity.search(path.read_text(encoding="utf-8"))] == []
