"""What the ranker knows about each row of a scope, as one array a property."""

from typing import Any, get_type_hints

import numpy as np
from numpy.typing import NDArray

from nightfold.schemas.memories import Kind, Status
from nightfold.storage.arrays import NOWHERE as NOWHERE
from nightfold.storage.arrays import Floats as Floats
from nightfold.storage.arrays import Mask as Mask
from nightfold.storage.arrays import Rows as Rows

MOST_DATES = 3

# Code 0 is a row that is known only from a link to it, one with nothing left to find, or a newer release's.
EPISODE, FACT, COMPOSITE, PATTERN = range(1, 5)
ACTIVE, MERGED, SUPERSEDED, ARCHIVED, WITHDRAWN = range(1, 6)
KINDS: dict[str, int] = {Kind.EPISODE: EPISODE, Kind.FACT: FACT, Kind.COMPOSITE: COMPOSITE, Kind.PATTERN: PATTERN}
STATUSES: dict[str, int] = {
    Status.ACTIVE: ACTIVE,
    Status.MERGED: MERGED,
    Status.SUPERSEDED: SUPERSEDED,
    Status.ARCHIVED: ARCHIVED,
    Status.WITHDRAWN: WITHDRAWN,
}


class Columns:
    """Each annotation declares a column. Rows that were never written are zero.

    The mirror works out `size` and the columns of type `Rows`. The others come from traits.py, and are stored.
    """

    kind: NDArray[np.uint8]
    status: NDArray[np.uint8]
    first_said: NDArray[np.float64]
    """In Unix seconds, like the other times."""
    last_said: NDArray[np.float64]
    replaced_at: NDArray[np.float64]
    archived_at: NDArray[np.float64]
    expires_at: NDArray[np.float64]
    lapses_at: NDArray[np.float64]
    """From then on, what a turn says "for today only" no longer holds."""
    last_used: NDArray[np.float64]
    half_life: Floats
    """In seconds."""
    recalls: Floats
    day: NDArray[np.int32]
    """The ordinal of the speaker's own day."""
    dates: NDArray[np.int32]
    """The first and last day of each date that it mentions."""
    turn: Rows
    """The episode that a fact was drawn from."""
    heir: Rows
    """The fact that it was merged into or replaced by."""
    challenger: Rows
    """A later fact that probably replaces it."""
    previous: Rows
    following: Rows
    conversation: Rows
    author: Rows
    field_set: Rows
    by_user: Mask
    by_assistant: Mask
    asks: Mask
    ends_asking: Mask
    has_name: Mask
    has_attachment: Mask
    of_another: Mask
    """A fact about someone or something other than its speaker."""
    denies: Mask
    spoken: NDArray[np.int32]
    """In an assistant's turn that goes on with tool calls: how many characters are speech."""
    former: Mask
    """It tells how things used to be."""
    size: Floats
    """How many distinct terms it has."""

    def __init__(self) -> None:
        self.capacity = 0
        self._allocate(8)

    def reserve(self, rows: int) -> None:
        if rows > self.capacity:
            self._allocate(rows + rows // 4)

    def write(self, rows: int | list[int], values: dict[str, Any]) -> None:
        places = np.array(rows)
        for name, value in values.items():
            getattr(self, name)[places] = value

    def erase(self, row: int) -> None:
        self.write(row, dict.fromkeys(_LAYOUT, 0))

    def _allocate(self, capacity: int) -> None:
        for name, element in _LAYOUT.items():
            column = np.zeros((capacity, *_SHAPES.get(name, ())), element)
            if self.capacity:
                column[: self.capacity] = getattr(self, name)
            setattr(self, name, column)
        self.capacity = capacity


_ELEMENTS = {NDArray[element]: element for element in (np.uint8, np.int32, np.intp, np.float32, np.float64, np.bool_)}  # type: ignore[valid-type]
_LAYOUT = {name: _ELEMENTS[array_type] for name, array_type in get_type_hints(Columns).items()}
_SHAPES = {"dates": (MOST_DATES, 2)}
STORED = np.dtype(
    [(name, kind, _SHAPES.get(name, ())) for name, kind in _LAYOUT.items() if kind is not np.intp and name != "size"]
)
