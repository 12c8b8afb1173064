"""Cursors for the short lists, newest first, of which the engine only gives the head."""

import re
from collections.abc import Callable
from typing import TypeVar

from nightfold.schemas.base import digest
from nightfold.schemas.errors import InvalidInputError

Item = TypeVar("Item")

_CURSOR = re.compile("([0-9]{1,9})(?:-([0-9a-f]+))?")


def page_of(
    head: Callable[[int], list[Item]], name: Callable[[Item], str], cursor: str | None, limit: int
) -> tuple[list[Item], str | None]:
    """One page and the next one's cursor. `head(n)` gives the first n items.

    A cursor names the last item given, since newer ones push it down. Its place serves only if it is gone.
    """
    if not (given := _CURSOR.fullmatch(cursor or "0")):
        raise InvalidInputError("cursor: must be the `next_cursor` of an earlier page")
    start, last = int(given[1]), given[2]
    count = start + limit + 1
    while True:
        items = head(count)
        place = next((place for place, item in enumerate(items, 1) if last and digest(name(item)) == last), 0)
        if not last or len(items) < count or (place and place + limit < count):
            break
        count *= 2
    end = (start := place or start) + limit
    return items[start:end], f"{end}-{digest(name(items[end - 1]))}" if len(items) > end else None
