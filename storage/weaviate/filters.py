"""Conditions on objects, as Weaviate's filters and as the same test on this side."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from weaviate.proto.v1 import base_pb2

Filter = Any
_Filters = base_pb2.Filters


def facet(name: str, value: str) -> str:
    """Weaviate trims a value's white space, so the value is closed off."""
    return f"{name}={value};"


def facet_value(name: str, facets: Iterable[str]) -> str:
    return next(each[len(name) + 1 : -1] for each in facets if each.startswith(f"{name}="))


def order_key(rank: int, name: str = "") -> str:
    """Text that sorts as (rank, name) does. It is hex because Weaviate sorts text without regard to case."""
    return f"{rank + 2**63:016x}-{name.encode().hex()}"


def below_rank(rank: int) -> str:
    """Sorts just before every key of this rank."""
    return order_key(rank)[:-1]


def any_of(name: str, values: Collection[str]) -> Filter:
    return _compare(name, _Filters.OPERATOR_CONTAINS_ANY, value_text_array={"values": list(values)})


def all_of(*parts: Filter) -> Filter:
    return parts[0] if len(parts) == 1 else _Filters(operator=_Filters.OPERATOR_AND, filters=parts)


def _compare(name: str, operator: Any, **value: Any) -> Filter:
    return _Filters(operator=operator, target={"property": name}, **value)


@dataclass(frozen=True, slots=True)
class Match:
    """Objects with a facet from each group, whose `order` lies strictly between the bounds."""

    groups: Sequence[Collection[str]]
    above: str | None = None
    below: str | None = None
    after_version: int = 0

    def filter(self) -> Filter:
        parts = [any_of("facets", group) for group in self.groups]
        if self.above is not None:
            parts.append(_compare("order", _Filters.OPERATOR_GREATER_THAN, value_text=self.above))
        if self.below is not None:
            parts.append(_compare("order", _Filters.OPERATOR_LESS_THAN, value_text=self.below))
        if self.after_version:
            parts.append(_compare("version", _Filters.OPERATOR_GREATER_THAN, value_int=self.after_version))
        return all_of(*parts)

    @property
    def properties(self) -> list[str]:
        """What `holds` reads."""
        return ["facets", "order", "version"] if self.after_version else ["facets", "order"]

    def holds(self, fields: Any) -> bool:
        facets, order = fields["facets"].list_value.text_values.values, fields["order"].text_value
        return (
            all(any(value in group for value in facets) for group in self.groups)
            and (self.above is None or order > self.above)
            and (self.below is None or order < self.below)
            and (not self.after_version or fields["version"].int_value > self.after_version)
        )
