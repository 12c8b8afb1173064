"""Labels: the exact values that a row can be looked up by."""

import json
from collections.abc import Iterator

from pydantic import JsonValue

from nightfold.language.cues import addressed
from nightfold.schemas.base import digest
from nightfold.schemas.errors import InvalidInputError
from nightfold.schemas.memories import Memory

FIELDS = ("agent_id", "session_id", "role", "speaker")
# Wording is judged by how a text begins, so that a long one costs no more than a short one.
OPENING_CHARACTERS = 1000
_METADATA = "metadata."
_LONGEST_LABEL = 100


def labels_of(memory: Memory) -> set[str]:
    labels = {type_label(memory.type), *map(address_label, addressed(memory.text[:OPENING_CHARACTERS]))}
    if memory.attribute and memory.kind == "fact" and memory.polarity:
        labels.add(attribute_label(memory.attribute))
    for name in FIELDS:
        labels.add(_field_label(name, getattr(memory, name) or memory.metadata.get(name)))
    for name, value in memory.metadata.items():
        labels.update(_label(_METADATA + name, item) for item in _choices(value))
    return labels


def type_label(memory_type: str | None) -> str:
    return f"type {memory_type}"


def attribute_label(attribute: str) -> str:
    return f"on {attribute}"


def address_label(name: str) -> str:
    return f"to {name.casefold()}"


def refuse_operators(where: dict[str, JsonValue]) -> None:
    """Those of other stores would silently match nothing."""
    for name, value in where.items():
        if any(key.startswith("$") for key in (name, *(value if isinstance(value, dict) else ()))):
            raise InvalidInputError(
                f"where: {name!r} uses an operator, and there are none. Give a value, or a list of values."
            )


def wanted_labels(where: dict[str, JsonValue]) -> Iterator[list[str]]:
    """For each condition, the labels of which a row must have one."""
    for name, value in where.items():
        if name in FIELDS:
            yield [_field_label(name, item) for item in _choices(value)]
        else:
            names = dict.fromkeys((_METADATA + name, _METADATA + name.removeprefix(_METADATA)))
            yield [_label(spelling, item) for spelling in names for item in _choices(value)]


def _choices(value: JsonValue) -> list[JsonValue]:
    return value if isinstance(value, list) else [value]


def _field_label(name: str, value: JsonValue) -> str:
    """Events turn a numeric id into text."""
    return _label(name, str(value) if isinstance(value, int) else value)


def _label(name: str, value: JsonValue) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    written = json.dumps(value, sort_keys=True) if isinstance(value, dict | list) else repr(value)
    label = f"{name!r}={written}"
    return label if len(label) <= _LONGEST_LABEL else digest(label)
