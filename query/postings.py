"""Which rows hold a term or a label."""

from array import array
from collections.abc import Iterable
from itertools import islice

import numpy as np

from nightfold.query.columns import Rows

_SHORTEST_ROOT = 4
_SHARED_PREFIX = 5
_MOST_VARIANTS = 16


class Postings:
    def __init__(self) -> None:
        self._rows: dict[str, array[int]] = {}

    def __contains__(self, key: str) -> bool:
        return bool(self._rows.get(key))

    def add(self, row: int, keys: Iterable[str]) -> None:
        for key in keys:
            if (rows := self._rows.get(key)) is None:
                rows = self._rows[key] = array("i")
                self._introduce(key)
            rows.append(row)

    def remove(self, row: int, keys: Iterable[str]) -> None:
        for key in keys:
            rows = self._rows[key]
            del rows[int(np.argmax(np.array(rows) == row))]

    def count(self, key: str) -> int:
        return len(self._rows.get(key, ()))

    def rows(self, *keys: str) -> Rows:
        """A row comes once for each key that it holds."""
        return np.frombuffer(b"".join(self._rows[key] for key in keys if key in self._rows), np.intc).astype(np.intp)

    def _introduce(self, key: str) -> None:
        """Called for each key when it is first seen."""


class Vocabulary(Postings):
    """Also finds a term's relatives among the user's own words, which takes no dictionary.

    They are what stemming leaves apart: "paint" and "painter", "trip" and "roadtrip", "Segel" and "Segelboot".
    """

    def __init__(self) -> None:
        super().__init__()
        self._by_start: dict[str, list[str]] = {}
        self._by_end: dict[str, list[str]] = {}

    def variants(self, term: str) -> list[str]:
        if not _is_word(term):
            return []
        start = term[:_SHARED_PREFIX] if len(term) > _SHARED_PREFIX else term
        found = [word for word in self._by_start.get(term[:_SHORTEST_ROOT], ()) if word.startswith(start)]
        found += [word for word in self._by_end.get(term[-_SHORTEST_ROOT:], ()) if word.endswith(term)]
        for cut in range(_SHORTEST_ROOT, len(term)):
            found += [part for part in (term[:cut], term[-cut:]) if part in self]
        return list(
            islice(sorted(set(filter(self.count, found)) - {term}, key=lambda word: (len(word), word)), _MOST_VARIANTS)
        )

    def _introduce(self, key: str) -> None:
        if _is_word(key):
            self._by_start.setdefault(key[:_SHORTEST_ROOT], []).append(key)
            self._by_end.setdefault(key[-_SHORTEST_ROOT:], []).append(key)


def _is_word(term: str) -> bool:
    return len(term) >= _SHORTEST_ROOT and term.isalpha()
