"""An inverted index: which rows hold a key, and how often."""

from array import array
from bisect import bisect_left, insort
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, count

import numpy as np

from nightfold.storage.arrays import Rows, grown

_ROW_BITS = 32


class Postings:
    """The first `commit` indexes all rows at once, in numpy. Later ones cost only as much as what has changed."""

    def __init__(self, split: Callable[[str], list[str]] = str.split) -> None:
        """A row's keys are given as one string, which `split` takes apart."""
        self._split = split
        self._joined: dict[int, str] = {}
        self._pending: dict[int, str] = {}
        self._numbers: dict[str, int] = {}
        self._packed, self._starts = np.empty((0, 2), np.intc), np.zeros(1, np.intp)
        # Row and frequency alternate in one array. A key's array is cut from `_packed` when it is first used.
        self._unpacked: dict[str, array[int]] = {}
        self._sorted: tuple[list[str], list[str]] | None = None
        self.lengths = np.zeros(0, np.intp)
        """By row: how many keys it has, with repeats."""
        self.distinct = np.zeros(0, np.intp)
        """By row: how many different keys it has."""
        self.total_length = 0

    def __len__(self) -> int:
        """How many rows have a key."""
        return len(self._joined)

    def replace(self, rows: Iterable[int], keys: Iterable[str]) -> None:
        """Takes effect with the next `commit`. No keys take a row out."""
        self._pending.update(zip(rows, keys, strict=True))

    def commit(self) -> Rows:
        """Returns the rows that were replaced."""
        pending, self._pending = self._pending, {}
        rows = np.fromiter(pending, np.intp, len(pending))
        size = int(rows.max(initial=0)) + 1
        self.lengths, self.distinct = grown(self.lengths, size), grown(self.distinct, size)
        if not (self._numbers or self._unpacked):
            self._pack({row: joined for row, joined in pending.items() if joined})
            return rows
        for row, joined in pending.items():
            if joined != self._joined.get(row, ""):
                self._remove(row)
                self._add(row, joined)
        return rows

    def keys(self, row: int) -> list[str]:
        """In the order given, without repeats."""
        return list(dict.fromkeys(self._split(self._joined.get(row, ""))))

    def count(self, key: str) -> int:
        """How many rows hold it."""
        return len(self._of(key) or ()) // 2

    def known(self, keys: Iterable[str]) -> list[str]:
        """Those of these keys that any row holds, or once did."""
        return [key for key in keys if key in self._numbers or key in self._unpacked]

    def rows(self, *keys: str) -> Rows:
        """A row comes once for each key that it holds."""
        return self.frequencies(*keys)[0]

    def frequencies(self, *keys: str) -> tuple[Rows, Rows]:
        """The same rows, and how often each holds the key."""
        pairs = np.frombuffer(b"".join(filter(None, map(self._of, keys))), np.intc)
        return pairs[::2].astype(np.intp), pairs[1::2].astype(np.intp)

    def starting_with(self, prefix: str) -> list[str]:
        """Some may no longer be held by any row."""
        return _with_prefix(self._in_order()[0], prefix)

    def ending_with(self, suffix: str) -> list[str]:
        return [key[::-1] for key in _with_prefix(self._in_order()[1], suffix[::-1])]

    def _of(self, key: str) -> "array[int] | None":
        if (pairs := self._unpacked.get(key)) is None and (number := self._numbers.get(key)) is not None:
            packed = self._packed[self._starts[number] : self._starts[number + 1]]
            pairs = self._unpacked.setdefault(key, array("i", packed.tobytes()))
        return pairs

    def _pack(self, joined: dict[int, str]) -> None:
        numbers, lengths = defaultdict[str, int](count().__next__), []

        def keys_of_rows() -> Iterator[list[str]]:
            for keys in map(self._split, joined.values()):
                lengths.append(len(keys))
                yield keys

        keys = np.fromiter(map(numbers.__getitem__, chain.from_iterable(keys_of_rows())), np.int64)
        rows = np.fromiter(joined, np.intp, len(joined))
        pairs, frequencies = np.unique(keys << _ROW_BITS | np.repeat(rows, lengths), return_counts=True)
        holders = pairs & (2**_ROW_BITS - 1)
        self._packed = np.stack([holders, frequencies], axis=1, dtype=np.intc)
        self._starts = np.searchsorted(pairs, np.arange(len(numbers) + 1) << _ROW_BITS)
        self.lengths[rows], self.distinct = lengths, np.bincount(holders, minlength=len(self.distinct))
        self._joined, self._numbers, self._sorted, self.total_length = joined, dict(numbers), None, len(keys)

    def _add(self, row: int, joined: str) -> None:
        frequencies = Counter(self._split(joined))
        for key, frequency in frequencies.items():
            if (pairs := self._of(key)) is None:
                pairs = self._unpacked[key] = array("i")
                if self._sorted:
                    insort(self._sorted[0], key)
                    insort(self._sorted[1], key[::-1])
            pairs.extend((row, frequency))
        self.lengths[row], self.distinct[row] = frequencies.total(), len(frequencies)
        self.total_length += frequencies.total()
        if joined:
            self._joined[row] = joined

    def _remove(self, row: int) -> None:
        for pairs in filter(None, map(self._of, self.keys(row))):
            place = 2 * int(np.argmax(np.array(pairs)[::2] == row))
            del pairs[place : place + 2]
        self.total_length -= self.lengths.item(row)
        self._joined.pop(row, None)

    def _in_order(self) -> tuple[list[str], list[str]]:
        """The keys, and the keys spelled backwards."""
        if self._sorted is None:
            keys = [*self._numbers, *(key for key in list(self._unpacked) if key not in self._numbers)]
            self._sorted = sorted(keys), sorted("\n".join(keys)[::-1].split("\n"))
        return self._sorted


def _with_prefix(keys: list[str], prefix: str) -> list[str]:
    return keys[bisect_left(keys, prefix) : bisect_left(keys, prefix + "\U0010ffff")]
