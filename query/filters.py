"""`where` and `project`: which memories a read is about. It loads no numpy, so that listing can use it too."""

import json
import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import JsonValue

from nightfold.schemas.base import digest
from nightfold.schemas.claims import MemoryType
from nightfold.schemas.errors import InvalidInputError
from nightfold.schemas.memories import Kind, Memory

FIELDS = ("agent_id", "session_id", "role", "speaker", "project")
# What the reader notes of a fact. Metadata may use these names too, and a condition is met by either.
_FACT_FIELDS = ("subject", "attribute")
_METADATA = "metadata."
_LONGEST_SPELLING = 100
_ORDERINGS: dict[str, Callable[[Any, Any], bool]] = {
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}
_OPERATORS = ("$eq", "$ne", *_ORDERINGS, "$in")
# How other stores spell theirs. Taken for values, they would silently match nothing.
_FOREIGN_OPERATORS = {"eq", "ne", "gt", "gte", "lt", "lte", "in", "nin", "contains", "icontains"}
_LOGIC = "All conditions must hold, so write them side by side. Use a list for any of several values, and $ne for not."
_REMEDIES = {
    **dict.fromkeys(("AND", "OR", "NOT"), _LOGIC),
    **dict.fromkeys(("created_at", "updated_at", "valid_from"), "Use the arguments `since` and `until`."),
    "user_id": "Use the argument `user_id`.",
    "metadata": 'Name its keys themselves, as in {"channel": "web"}.',
}
# Metadata may well have a kind or a type. With one of our own values, it is ours that is meant.
_ARGUMENTS = {"kind": tuple(Kind), "type": tuple(MemoryType)}


@dataclass(frozen=True)
class Condition:
    """Some value under one of the names passes the test. A memory without any is tested as None."""

    names: tuple[str, ...]
    operands: list[JsonValue]
    ordering: str | None = None
    """Without one, the test is equality with any of the operands."""
    negated: bool = False

    @cached_property
    def spellings(self) -> set[str]:
        return set(map(spelling, self.operands))

    def accepts(self, value: JsonValue) -> bool:
        if self.ordering is None:
            return spelling(value) in self.spellings
        return _order_of(value) is _order_of(self.operands[0]) and _ORDERINGS[self.ordering](value, self.operands[0])

    def holds(self, fields: Mapping[str, list[JsonValue]]) -> bool:
        values = [value for name in self.names for value in fields.get(name, ())]
        return any(map(self.accepts, values or [None])) != self.negated


def matcher(where: Mapping[str, JsonValue] | None, project: str | None = None) -> Callable[[Memory], bool]:
    """A test of single memories. A filter that cannot work is refused at once."""
    wanted = conditions(where, project)

    def matches(memory: Memory) -> bool:
        fields = fields_of(memory) if wanted else {}
        return all(condition.holds(fields) for condition in wanted)

    return matches


def conditions(where: Mapping[str, JsonValue] | None, project: str | None = None) -> list[Condition]:
    found = [condition for name, wanted in (where or {}).items() for condition in _conditions_on(name, wanted)]
    return found if project is None else [*found, Condition(("project",), [project, None])]


def fields_of(memory: Memory) -> dict[str, list[JsonValue]]:
    """What a filter sees of it. A list counts as its items, and null as nothing."""
    fields = {name: _as_ids(_items(getattr(memory, name) or memory.metadata.get(name))) for name in FIELDS}
    fields |= {name: [getattr(memory, name)] for name in _FACT_FIELDS}
    fields |= {_METADATA + name: _items(value) for name, value in memory.metadata.items()}
    fields = {name: [value for value in values if value is not None] for name, values in fields.items()}
    return {name: values for name, values in fields.items() if values}


def spelling(value: JsonValue) -> str:
    """The same for equal values: 1 is 1.0, and neither True nor "1"."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    written = json.dumps(value, sort_keys=True) if isinstance(value, dict | list) else repr(value)
    return written if len(written) <= _LONGEST_SPELLING else digest(written)


def _conditions_on(name: str, wanted: JsonValue) -> Iterator[Condition]:
    _check_name(name, wanted)
    names = (name,) if name in FIELDS else tuple({_METADATA + name, _METADATA + name.removeprefix(_METADATA)})
    names += (name,) * (name in _FACT_FIELDS)
    for test, operand in _tests(name, wanted).items():
        operands = _as_ids(_items(operand)) if name in FIELDS else _items(operand)
        if test == "$in" and not isinstance(operand, list):
            raise _refusal(name, "$in takes a list.")
        if test in _ORDERINGS and _order_of(operand) is None:
            raise _refusal(name, f"{test} takes a number or a string.")
        if name in _ARGUMENTS and any(value in _ARGUMENTS[name] for value in operands):
            raise _refusal(name, f"Use the argument `{name}s`, or {_METADATA}{name} for a metadata key.")
        yield Condition(names, operands, test if test in _ORDERINGS else None, negated=test == "$ne")


def _check_name(name: str, wanted: JsonValue) -> None:
    is_logic = name.upper() in ("AND", "OR", "NOT") and any(isinstance(item, dict) for item in _items(wanted))
    if name.startswith("$") or is_logic:
        raise _refusal(name, _LOGIC)
    if name in _REMEDIES:
        raise _refusal(name, f"{_REMEDIES[name]} For a metadata key of that name, write {_METADATA}{name}.")


def _tests(name: str, wanted: JsonValue) -> dict[str, JsonValue]:
    if not isinstance(wanted, dict) or not wanted:
        return {"$eq": wanted}
    if not any(key.startswith("$") for key in wanted) and not wanted.keys() <= _FOREIGN_OPERATORS:
        return {"$eq": wanted}
    if unknown := [key for key in wanted if key not in _OPERATORS]:
        raise _refusal(name, f"There is no operator {unknown[0]!r}. Use {', '.join(_OPERATORS)}.")
    return wanted


def _refusal(name: str, remedy: str) -> InvalidInputError:
    return InvalidInputError(f"where: cannot filter by {name!r} like this. {remedy}")


def _items(value: JsonValue) -> list[JsonValue]:
    return value if isinstance(value, list) else [value]


def _as_ids(values: list[JsonValue]) -> list[JsonValue]:
    """Events turn a numeric id into text."""
    return [str(value) if isinstance(value, int) else value for value in values]


def _order_of(value: JsonValue) -> type | None:
    """Numbers compare with numbers, and strings with strings."""
    return {str: str, int: float, float: float}.get(type(value))
