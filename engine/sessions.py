"""A conversation's last turns and its working values."""

import json

from pydantic import JsonValue

from nightfold.engine.backends import Backends
from nightfold.engine.pipeline import Pipeline
from nightfold.producers.prepare import clean_json
from nightfold.schemas import commands
from nightfold.schemas.base import Scope, utc_now
from nightfold.schemas.edits import WorkingValue
from nightfold.schemas.memories import Kind, Memory, Status
from nightfold.schemas.stored import WORKING, StoredMemory, session_tag
from nightfold.storage.store import Selection


class Sessions:
    def __init__(self, backends: Backends, pipeline: Pipeline) -> None:
        self._backends, self._pipeline, self._settings = backends, pipeline, backends.settings

    def turns(self, scope: Scope, session_id: str | None, last: int) -> list[Memory]:
        pending = self._pipeline.recent.unapplied(scope, session_id)
        selection = Selection(
            tags=[session_tag(session_id)], statuses=[Status.ACTIVE, Status.ARCHIVED], newest_first=True, limit=last
        )
        turns = {row.id: row.public() for row in reversed(list(self._backends.store.find(scope, selection)))}
        stored = self._backends.store.get(scope, [turn.id for turn in pending])
        turns.update(
            {turn.id: turn for turn in pending if turn.id not in turns and not _is_withdrawn(stored.get(turn.id))}
        )
        live = (turn for turn in turns.values() if not turn.has_expired(utc_now()))
        return sorted(live, key=lambda turn: turn.valid_from)[-last:] if last else []

    def all_turns(self, scope: Scope, last: int) -> list[Memory]:
        """The last stored turns, of whichever conversation."""
        rows = self._backends.store.find(scope, Selection(kinds=[Kind.EPISODE], newest_first=True, limit=last))
        return [row.public() for row in rows if not row.has_expired(utc_now())][::-1]

    def working_items(self, scope: Scope, session_id: str) -> dict[str, JsonValue]:
        rows = self._backends.store.find(scope, Selection(tags=[session_tag(session_id, WORKING)]))
        return {row.key or "": json.loads(row.text) for row in rows if row.expires_at and row.expires_at > utc_now()}

    def working_set(self, scope: Scope, value: WorkingValue) -> None:
        self._settings.check_ids(session_id=value.session_id, name=value.name)
        value = value.model_copy(
            update={"value": clean_json(value.value, self._settings.policies.of(scope.tenant), value.name)}
        )
        self._pipeline.execute(commands.SetWorking(**scope._asdict(), value=value))

    def working_delete(self, scope: Scope, session_id: str, name: str) -> None:
        self._pipeline.execute(commands.DeleteWorking(**scope._asdict(), session_id=session_id, name=name))


def _is_withdrawn(row: StoredMemory | None) -> bool:
    return row is not None and row.status == Status.WITHDRAWN
