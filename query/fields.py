"""An index of what filters see, which answers a condition for all of a scope's rows at once."""

from array import array
from collections import defaultdict

import numpy as np
from pydantic import JsonValue
from pydantic_core import from_json

from nightfold.query.columns import Columns, Mask
from nightfold.query.filters import Condition, spelling

# The key of the sets that have any value. No value is spelled like this.
_ANY = ""


class FieldIndex:
    """Keeps the column `field_set`. Most rows share their set of fields, and no set is parsed before a filter comes."""

    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self._numbers = {"{}": 0}
        self._unparsed: list[str] = []
        self._sets: defaultdict[tuple[str, str], array[int]] = defaultdict(lambda: array("i"))
        """By name and spelling."""
        self._values: defaultdict[str, dict[str, JsonValue]] = defaultdict(dict)

    def replace(self, rows: list[int], field_sets: list[str]) -> int:
        """Each set is JSON. Returns how many rows had another before."""
        new = [field_set for field_set in dict.fromkeys(field_sets) if field_set not in self._numbers]
        self._numbers.update((field_set, number) for number, field_set in enumerate(new, len(self._numbers)))
        self._unparsed += new
        before = self._columns.field_set[rows]
        self._columns.field_set[rows] = after = np.fromiter(map(self._numbers.__getitem__, field_sets), np.intp)
        return int(np.count_nonzero(before[before != after]))

    def meeting(self, condition: Condition) -> Mask:
        self._parse()
        names = [name for name in condition.names if name in self._values]
        met = np.full(len(self._numbers), condition.accepts(None))
        for name in names if met[0] else ():
            met[np.array(self._sets[name, _ANY])] = False
        for name in names:
            values = self._values[name]
            keys = condition.spellings & values.keys()
            if condition.ordering:
                keys = {key for key, value in values.items() if condition.accepts(value)}
            met[np.frombuffer(b"".join(self._sets[name, key] for key in keys), np.intc)] = True
        meeting: Mask = (~met if condition.negated else met)[self._columns.field_set]
        return meeting

    def _parse(self) -> None:
        for field_set in self._unparsed:
            for name, values in from_json(field_set).items():
                spelled = {spelling(value): value for value in values}
                self._values[name] |= spelled
                for key in (_ANY, *spelled):
                    self._sets[name, key].append(self._numbers[field_set])
        self._unparsed = []
