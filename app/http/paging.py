"""Cursors for the short lists, newest first, of which the engine only gives the head."""

from collections.abc import Callable
from typing import TypeVar

from nightfold.schemas.errors import InvalidInputError

Item = TypeVar("Item")


def page_of(head: Callable[[int], list[Item]], cursor: str | None, limit: int) -> tuple[list[Item], str | None]:
    """One page and the next one's cursor. `head(n)` gives the first n items."""
    if cursor and not (cursor.isascii() and cursor.isdecimal() and len(cursor) <= 9):
        raise InvalidInputError("cursor: must be the `next_cursor` of an earlier page")
    start = int(cursor or 0)
    end = start + limit
    items = head(end + 1)
    return items[start:end], str(end) if len(items) > end else None
