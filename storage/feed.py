"""The change feed: what happened to which memory, at least once and in order for each user."""

import time
from collections.abc import Sequence
from typing import Protocol

from nightfold.schemas.errors import InvalidInputError
from nightfold.schemas.feed import NOW, ChangeItem, ChangePage
from nightfold.storage.store import Document, Ledger

TABLE = "change"
_DAY = 86_400 * 10**6
# No item is written this long after it has taken its place, so an idle reader's cursor may move up to here.
_SETTLED = 3600 * 10**6


class Feed(Protocol):
    def write(self, items: Sequence[ChangeItem]) -> None:
        """Durable on return. Only the worker that owns their users calls it."""

    def read(self, cursor: str | None, limit: int) -> ChangePage:
        """About `limit` items of any tenant, from the oldest that is kept if there is no cursor. None for `NOW`."""

    def tidy(self) -> None:
        """Drop what is past its retention, where the back end does not."""


def bad_cursor() -> InvalidInputError:
    return InvalidInputError("The cursor is not one that the change feed gave. Start again without it.")


def expired_cursor() -> InvalidInputError:
    return InvalidInputError(
        "The change feed no longer reaches back to this cursor, so changes may have been missed. "
        "Start again without it, and list the memories anew."
    )


class LedgerFeed:
    """Beside a folder's log, which has one writer. An item's place is a rising time, in microseconds."""

    def __init__(self, ledger: Ledger, days: float) -> None:
        self._ledger, self._kept = ledger, int(days * _DAY)

    def write(self, items: Sequence[ChangeItem]) -> None:
        if not items:
            return
        for erased in (item.scope for item in items if item.memory_id is None):
            self._ledger.put(TABLE, [_anonymous(found) for found in self._ledger.find(TABLE, owner=erased)])
        first = max(_now(), self._last_place() + 1)
        self._ledger.put(TABLE, [_document(item, first + place) for place, item in enumerate(items)])

    def read(self, cursor: str | None, limit: int) -> ChangePage:
        if cursor == NOW:
            return ChangePage(items=[], cursor=str(max(self._last_place(), _now() - _SETTLED)))
        if cursor and not (cursor.isascii() and cursor.isdecimal() and int(cursor[:20]) < 2**53):
            raise bad_cursor()
        after, now = int(cursor or 0), _now()
        if cursor and after < now - self._kept - _SETTLED:
            raise expired_cursor()
        found = list(self._ledger.find(TABLE, min_rank=after + 1, limit=limit))
        reached = found[-1].rank if found else after
        items = [ChangeItem.model_validate_json(document.body) for document in found]
        return ChangePage(items=items, cursor=str(reached if len(found) == limit else max(reached, now - _SETTLED)))

    def tidy(self) -> None:
        old = self._ledger.find(TABLE, max_rank=_now() - self._kept - _SETTLED)
        self._ledger.delete(TABLE, [document.key for document in old])

    def _last_place(self) -> int:
        return next((last.rank for last in self._ledger.find(TABLE, descending=True, limit=1)), 0)


def _now() -> int:
    return time.time_ns() // 1000


def _document(item: ChangeItem, place: int) -> Document:
    return Document(item.id, item.model_dump_json(exclude_none=True), item.scope, place)


def _anonymous(document: Document) -> Document:
    item = ChangeItem.model_validate_json(document.body)
    return _document(item.model_copy(update={"user_id": None, "project": None}), document.rank)
