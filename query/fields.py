"""An index of what filters see, which answers a condition for all of a scope's rows at once."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from pydantic import JsonValue

from nightfold.query.columns import Mask
from nightfold.query.filters import Condition, fields_of, spelling
from nightfold.query.postings import Postings
from nightfold.schemas.memories import Memory

# The key of the rows that have any value. No value is spelled like this.
_ANY = ""


class FieldIndex:
    def __init__(self) -> None:
        self._postings: defaultdict[str, Postings] = defaultdict(Postings)
        self._values: defaultdict[str, dict[str, JsonValue]] = defaultdict(dict)
        """By name and spelling."""

    def replace(self, row: int, old: Memory | None, new: Memory | None) -> None:
        before, after = (dict(_entries(memory)) if memory else {} for memory in (old, new))
        for name, key in before.keys() - after.keys():
            self._postings[name].remove(row, [key])
            if key not in self._postings[name]:
                del self._values[name][key]
        for name, key in after.keys() - before.keys():
            self._postings[name].add(row, [key])
            self._values[name][key] = after[name, key]

    def meeting(self, condition: Condition, capacity: int) -> Mask:
        names = [name for name in condition.names if name in self._postings]
        mask = np.full(capacity, condition.accepts(None))
        for name in names if mask[0] else ():
            mask[self._postings[name].rows(_ANY)] = False
        for name in names:
            keys = condition.spellings
            if condition.ordering:
                keys = {key for key, value in self._values[name].items() if condition.accepts(value)}
            mask[self._postings[name].rows(*keys)] = True
        return ~mask if condition.negated else mask


def _entries(memory: Memory) -> Iterator[tuple[tuple[str, str], JsonValue]]:
    for name, values in fields_of(memory).items():
        yield (name, _ANY), None
        yield from (((name, spelling(value)), value) for value in values)
