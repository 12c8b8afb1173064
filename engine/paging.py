"""Cursors, and reading a user's rows a page at a time."""

import base64
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Self

from nightfold.query.filters import matcher
from nightfold.schemas.base import Input, Scope, utc_now
from nightfold.schemas.errors import InvalidInputError
from nightfold.schemas.listing import Listing
from nightfold.schemas.memories import Kind
from nightfold.schemas.stored import StoredMemory
from nightfold.schemas.times import Moment
from nightfold.storage.paging import PAGE
from nightfold.storage.store import Selection, Store


class Cursor(Input):
    """The last item of the page before."""

    name: str
    at: Moment | None = None

    def dump(self) -> str:
        return base64.urlsafe_b64encode(self.model_dump_json().encode()).decode()

    @classmethod
    def load(cls, cursor: str) -> Self:
        try:
            return cls.model_validate_json(base64.urlsafe_b64decode(cursor))
        except ValueError:
            raise InvalidInputError("The cursor is not one that this list gave. Start again without it.") from None


def matching_rows(
    store: Store, scope: Scope, listing: Listing, last: tuple[datetime, str] | None, size: int
) -> Iterator[StoredMemory]:
    matches, now = matcher(listing.where, listing.project), listing.now or utc_now()
    selection = Selection(
        kinds=listing.kinds or list(Kind),
        statuses=[listing.status] if listing.status else None,
        newest_first=listing.newest_first,
    )
    while True:
        bounds = (None, last) if listing.newest_first else (last, None)
        rows = list(store.find(scope, replace(selection, after=bounds[0], before=bounds[1], limit=size)))
        for row in rows:
            in_time = (listing.since or row.stated_at) <= row.stated_at <= (listing.until or row.stated_at)
            if (
                in_time
                and (not listing.types or row.type in listing.types)
                and matches(row)
                and not row.has_expired(now)
            ):
                yield row
        if len(rows) < size:
            return
        last, size = (rows[-1].stated_at, rows[-1].id), max(size, PAGE)
