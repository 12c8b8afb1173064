"""Long reads and writes in pieces, and the order that both stores page by."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import TypeVar

ItemT = TypeVar("ItemT")

PAGE = 500
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def paged(
    fetch: Callable[[ItemT | None, int], Sequence[ItemT]], limit: int | None = None, page: int = PAGE
) -> Iterator[ItemT]:
    """`fetch(last, size)` gives the items after `last`. Nothing is held open between pages."""
    last, seen = None, 0
    while (size := page if limit is None else min(page, limit - seen)) > 0:
        items = fetch(last, size)
        yield from items
        if len(items) < size:
            return
        last, seen = items[-1], seen + size


def batched(items: Iterable[ItemT], size: int = PAGE) -> Iterator[list[ItemT]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def microseconds(moment: datetime) -> int:
    """Since 1970, exactly: a float timestamp would round."""
    return (moment - _EPOCH) // timedelta(microseconds=1)
