"""English words of related meaning, such as "violin" for "instrument". training/related_words.py builds the table."""

from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

TABLE = "lexicons/related_words.npz"
SAME_MEANING = 255
"""The highest likeness in the table, which keeps each in a byte."""


@lru_cache(maxsize=1024)
def related_terms(term: str) -> dict[str, float]:
    """Each with its likeness, from 0 to 1."""
    terms, starts, neighbours, likeness = _table()
    place = int(np.searchsorted(terms, key := term.encode()))
    if place == len(terms) or terms[place] != key:
        return {}
    own = slice(starts[place], starts[place + 1])
    pairs = zip(terms[neighbours[own]].tolist(), likeness[own].tolist(), strict=True)
    return {other.decode(): share / SAME_MEANING for other, share in pairs}


@cache
def _table() -> list[Any]:
    with np.load(Path(__file__).parent / TABLE) as table:
        return [table[name] for name in ("terms", "starts", "neighbours", "likeness")]
