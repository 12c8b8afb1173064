"""The arrays that a snapshot is made of."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]
Floats = NDArray[np.float32]


# Row 0 is no memory. Links that lead nowhere point to it, so following them needs no test.
NOWHERE = 0


def grown(buffer: NDArray[Any], size: int) -> NDArray[Any]:
    """The buffer itself if it has that many rows, or else a copy with zeros to spare."""
    if size <= len(buffer):
        return buffer
    larger = np.zeros((size + size // 2, *buffer.shape[1:]), buffer.dtype)
    larger[: len(buffer)] = buffer
    return larger


def distinct(rows: Rows) -> Rows:
    """As `np.unique`, whose first call imports numpy.ma and so takes as long as a whole first search."""
    rows = np.sort(rows)
    kept: Rows = rows[np.diff(rows, prepend=-1) > 0]
    return kept
