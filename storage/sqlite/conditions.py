"""A WHERE clause, built up with its parameters."""

import json
from collections.abc import Collection
from typing import Self


class Conditions:
    """Only constants go into the SQL. A condition whose value is None is left out."""

    def __init__(self) -> None:
        self._clauses: list[str] = []
        self.values: list[object] = []

    def __str__(self) -> str:
        return " AND ".join(self._clauses)

    def add(self, clause: str, *values: object) -> Self:
        if None not in values:
            self._clauses.append(clause)
            self.values.extend(values)
        return self

    def any_of(self, column: str, values: Collection[str] | Collection[int] | None) -> Self:
        if values is None:
            return self
        # An equality lets an index give the order. A JSON array has no limit on its length, as parameters have.
        if len(values) == 1:
            return self.add(f"{column} = ?", *values)
        return self.add(f"{column} IN (SELECT value FROM json_each(?))", json.dumps(list(values)))
