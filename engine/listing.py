"""Whole lists: a user's memories page by page, a tenant's users, and all that is held about one of them."""

import base64
import heapq
import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime
from itertools import islice
from typing import Self

from nightfold.engine.backends import Backends
from nightfold.query.filters import matcher
from nightfold.query.profile import is_lasting, profile_of
from nightfold.schemas.base import Input, Scope, utc_now
from nightfold.schemas.errors import InvalidInputError
from nightfold.schemas.memories import Kind, Page, Status
from nightfold.schemas.reports import Export, ExportedMemory, UserPage
from nightfold.schemas.steering import ChangeItem, ChangePage, Listing, Profile, ProfileRequest
from nightfold.schemas.stored import WORKING, StoredMemory
from nightfold.schemas.times import Moment
from nightfold.storage.feed import Feed
from nightfold.storage.paging import PAGE
from nightfold.storage.shelves import Shelves, tenant_key
from nightfold.storage.store import Selection, Store

_CHANGES_AT_ONCE, _PAGES_PASSED = 1000, 50


def page(store: Store, scope: Scope, listing: Listing, cursor: str | None, limit: int) -> Page:
    last = _Cursor.load(cursor) if cursor else None
    rows = list(
        islice(_listed(store, scope, listing, (last.at, last.name) if last and last.at else None, limit + 1), limit + 1)
    )
    more = _Cursor(name=rows[limit - 1].id, at=rows[limit - 1].stated_at).dump() if len(rows) > limit else None
    return Page(items=[row.public() for row in rows[:limit]], next_cursor=more)


def profile(store: Store, scope: Scope, request: ProfileRequest) -> Profile:
    matches, now = matcher(request.where, request.project), request.now or utc_now()
    current = store.find(scope, Selection(kinds=[Kind.FACT], statuses=[Status.ACTIVE, Status.ARCHIVED]))
    facts = [fact for fact in current if not fact.has_expired(now)]
    shown = [fact for fact in facts if matches(fact)]
    # What was also said to another agent is held by that copy, and is shown as it was said to this one.
    hidden = [fact for fact in facts if len(fact.sources) > 1 and is_lasting(fact) and not matches(fact)]
    copies = store.get(scope, [source.fact_id for fact in hidden for source in fact.sources]) if hidden else {}
    for fact in hidden:
        own = (copies[source.fact_id] for source in reversed(fact.sources) if source.fact_id in copies)
        shown += islice((copy for copy in own if matches(copy) and not copy.has_expired(now)), 1)
    return profile_of(shown, request.limit)


def changes(feed: Feed, tenant: str, cursor: str | None, wanted: Callable[[ChangeItem], bool]) -> ChangePage:
    """Reads past other tenants' and users' items, but not without end."""
    for _ in range(_PAGES_PASSED):
        found = feed.read(cursor, _CHANGES_AT_ONCE)
        items, cursor = [item for item in found.items if item.tenant == tenant and wanted(item)], found.cursor
        if items or not found.items:
            break
    return ChangePage(items=items, cursor=found.cursor)


def users(shelves: Shelves, tenant: str, cursor: str | None, limit: int) -> UserPage:
    after = _Cursor.load(cursor).name if cursor else ""
    states = shelves.scopes.find(owner=tenant_key(tenant))
    names = heapq.nsmallest(limit + 1, (state.user_id for state in states if not state.empty and state.user_id > after))
    return UserPage(
        items=names[:limit], next_cursor=_Cursor(name=names[limit - 1]).dump() if len(names) > limit else None
    )


def export(backends: Backends, scope: Scope) -> Export:
    held = Export(**scope._asdict(), exported_at=utc_now(), memories=[])
    for row in backends.store.find(scope, Selection()):
        if row.kind != WORKING:
            fields = {name: getattr(row, name) for name in ExportedMemory.model_fields}
            held.memories.append(ExportedMemory.model_construct(**fields))
        elif row.text != "null":
            held.working.setdefault(row.session_id or "", {})[row.key or ""] = json.loads(row.text)
    held.dead_letters = list(backends.shelves.dead_letters.find(owner=scope.key))
    for digest in backends.blobs.digests(scope):
        held.attachments[digest] = base64.b64encode(backends.blobs.get(scope, digest)).decode()
    return held


def _listed(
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


class _Cursor(Input):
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
