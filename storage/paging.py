"""Long reads and writes in pieces, and the order that both stores page by."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import TypeVar

ItemT = TypeVar("ItemT")

PAGE = 500
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def batched(items: Iterable[ItemT], size: int = PAGE) -> Iterator[list[ItemT]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def microseconds(moment: datetime) -> int:
    """Since 1970, exactly: a float timestamp would round."""
    return (moment - _EPOCH) // timedelta(microseconds=1)
