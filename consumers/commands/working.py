"""Sets and deletes the values of a conversation's working memory."""

import json
from datetime import datetime, timedelta

from nightfold.consumers.decoding import Item
from nightfold.consumers.dependencies import Dependencies
from nightfold.consumers.draft import Draft
from nightfold.consumers.ingest.policy_never import refuse_forbidden
from nightfold.producers.prepare import clean_json
from nightfold.schemas.commands import DeleteWorking, SetWorking
from nightfold.schemas.stored import WORKING, StoredMemory, working_id


def set_working(deps: Dependencies, draft: Draft, item: Item, command: SetWorking) -> None:
    value = command.value
    expires_at = item.at + timedelta(seconds=value.ttl or deps.settings.working_ttl)
    text = json.dumps(
        clean_json(value.value, deps.settings.policies.of(command.tenant), value.name), ensure_ascii=False
    )
    refuse_forbidden(deps, command.tenant, text)
    _save_working(draft, item, value.session_id, value.name, text, expires_at)


def delete_working(deps: Dependencies, draft: Draft, item: Item, command: DeleteWorking) -> None:
    """Blanked and expired, and left for the next run to delete: a deletion makes readers load the scope anew."""
    if old := draft.get([working_id(draft.scope, command.session_id, command.name)]):
        _save_working(draft, item, command.session_id, command.name, "null", next(iter(old.values())).created_at)


def _save_working(draft: Draft, item: Item, session_id: str, name: str, text: str, expires_at: datetime) -> None:
    row = StoredMemory(
        id=working_id(draft.scope, session_id, name),
        tenant=draft.scope.tenant,
        user_id=draft.scope.user_id,
        text=text,
        kind=WORKING,
        key=name,
        session_id=session_id,
        created_at=item.at,
        stated_at=item.at,
        valid_from=item.at,
        expires_at=expires_at,
    )
    draft.save(row, reworded=True)
    draft.state.due = min(draft.state.due, int(expires_at.timestamp()))
