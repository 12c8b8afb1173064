"""Whole lists: a user's memories page by page, a tenant's users, and all that is held about one of them."""

import base64
import heapq
import json
from collections.abc import Sequence
from typing import Self, get_args

from nightfold.engine.backends import Backends
from nightfold.schemas.base import Input, Scope, utc_now
from nightfold.schemas.errors import InvalidInputError
from nightfold.schemas.memories import Kind, Page, Status
from nightfold.schemas.reports import Export, ExportedMemory, UserPage
from nightfold.schemas.stored import WORKING
from nightfold.schemas.times import Moment
from nightfold.storage.shelves import Shelves, tenant_key
from nightfold.storage.store import Selection, Store


def page(
    store: Store, scope: Scope, kinds: Sequence[str] | None, status: str | None, cursor: str | None, limit: int
) -> Page:
    _check_among("kind", kinds or (), get_args(Kind))
    _check_among("status", [status] if status else (), get_args(Status))
    last = _Cursor.load(cursor) if cursor else None
    selection = Selection(
        kinds=kinds or get_args(Kind),
        statuses=[status] if status else None,
        after=(last.at, last.name) if last and last.at else None,
        limit=limit + 1,
    )
    rows = list(store.find(scope, selection))
    more = _Cursor(name=rows[limit - 1].id, at=rows[limit - 1].stated_at).dump() if len(rows) > limit else None
    return Page(items=[row.public() for row in rows[:limit]], next_cursor=more)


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


def _check_among(what: str, given: Sequence[str], known: Sequence[str]) -> None:
    if unknown := [value for value in given if value not in known]:
        raise InvalidInputError(f"There is no {what} {unknown[0]!r}. Use one of {', '.join(known)}.")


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
