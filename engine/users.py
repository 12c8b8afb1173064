"""Whole users: who there is, their profiles and changes, and their exports."""

import base64
import heapq
import json
from collections.abc import Sequence
from itertools import islice

from nightfold.engine.backends import Backends
from nightfold.engine.paging import Cursor
from nightfold.engine.pipeline import Pipeline
from nightfold.producers.exported import clean_memory
from nightfold.query.filters import matcher
from nightfold.query.profile import is_lasting, profile_of
from nightfold.schemas import commands
from nightfold.schemas.base import Scope, utc_now
from nightfold.schemas.feed import ChangePage
from nightfold.schemas.memories import Kind, Status
from nightfold.schemas.profile import Profile, ProfileRequest
from nightfold.schemas.reports import Export, ExportedMemory, UserPage
from nightfold.schemas.stored import WORKING
from nightfold.storage.ledger_tables import tenant_key
from nightfold.storage.store import Selection

_CHANGES_AT_ONCE, _PAGES_SKIPPED = 1000, 50


class Users:
    def __init__(self, backends: Backends, pipeline: Pipeline) -> None:
        self._backends, self._pipeline, self._settings = backends, pipeline, backends.settings

    def page(self, tenant: str, cursor: str | None, limit: int) -> UserPage:
        after = Cursor.load(cursor).name if cursor else ""
        states = self._backends.tables.scopes.find(owner=tenant_key(tenant))
        names = heapq.nsmallest(
            limit + 1, (state.user_id for state in states if not state.empty and state.user_id > after)
        )
        return UserPage(
            items=names[:limit], next_cursor=Cursor(name=names[limit - 1]).dump() if len(names) > limit else None
        )

    def profile(self, scope: Scope, request: ProfileRequest) -> Profile:
        self._pipeline.recent.let_catch_up(scope)
        store = self._backends.store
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

    def changes(self, tenant: str, cursor: str | None, user_id: str | None, wait: float = 0) -> ChangePage:
        """The next page with any of theirs, within a bounded look. Only a remote service holds it back for `wait`."""
        key = user_id and Scope(tenant, user_id).key
        for _ in range(_PAGES_SKIPPED):
            found = self._backends.feed.read(cursor, _CHANGES_AT_ONCE)
            items = [item for item in found.items if item.tenant == tenant and key in (None, item.scope)]
            cursor = found.cursor
            if items or not found.items:
                break
        return ChangePage(items=items, cursor=found.cursor)

    def export(self, scope: Scope) -> Export:
        held = Export(**scope._asdict(), exported_at=utc_now(), memories=[])
        for row in self._backends.store.find(scope, Selection()):
            if row.kind != WORKING:
                fields = {name: getattr(row, name) for name in ExportedMemory.model_fields}
                held.memories.append(ExportedMemory.model_construct(**fields))
            elif row.text != "null":
                held.working.setdefault(row.session_id or "", {})[row.key or ""] = json.loads(row.text)
        held.dead_letters = list(self._backends.tables.dead_letters.find(owner=scope.key))
        for digest in self._backends.blobs.digests(scope):
            held.attachments[digest] = base64.b64encode(self._backends.blobs.get(scope, digest)).decode()
        return held

    def load(self, scope: Scope, memories: Sequence[ExportedMemory]) -> dict[str, int]:
        """Store an export's memories as they are. Counts those that were stored, and the duplicates."""
        cleaned = [clean_memory(memory, scope, self._settings) for memory in memories]
        return self._pipeline.execute(commands.Load(**scope._asdict(), memories=cleaned))
