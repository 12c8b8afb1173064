"""What a context block takes from a mirror for one conversation: its working values and its last turns."""

import json
import math
import re
from collections.abc import Sequence
from datetime import UTC, datetime

from pydantic import JsonValue

from nightfold.language.cuts import FORGOTTEN
from nightfold.query.columns import WITHDRAWN
from nightfold.query.filters import matcher
from nightfold.query.mirror import Mirror
from nightfold.query.visibility import visible_rows
from nightfold.schemas.base import utc_now
from nightfold.schemas.events import Role
from nightfold.schemas.memories import Memory
from nightfold.schemas.search import SearchRequest

_LAST_TURNS = 10
_FORGOTTEN = re.compile(re.escape(FORGOTTEN) + " *")


def working_values(mirror: Mirror, request: SearchRequest, session_id: str, now: datetime) -> dict[str, JsonValue]:
    """They have no fields of their own, and so go with their conversation: none if the filter excludes all of it."""
    with mirror.lock:
        if request.where or request.project:
            number = mirror.conversations.number_of(session_id)
            turns = (mirror.columns.conversation == number) & (number > 0)
            if turns.any() and not visible_rows(mirror, request)[turns].any():
                return {}
        values = sorted(mirror.working.get(session_id, {}).items())
    return {name: json.loads(text) for name, (text, expires_at) in values if expires_at is None or expires_at > now}


def last_turns(mirror: Mirror, request: SearchRequest, session_id: str, pending: Sequence[Memory]) -> list[Memory]:
    """What the user and the assistant said, oldest first. A turn that is outdated has `valid_until`."""
    turns: list[Memory] = []
    matches = matcher(request.where, request.project)
    with mirror.lock:
        visible = visible_rows(mirror, request)
        for row in mirror.conversations.newest_first(session_id):
            if len(turns) == _LAST_TURNS:
                break
            columns = mirror.columns
            if visible[row] and columns.kind[row] and columns.status[row] != WITHDRAWN:
                turns.insert(0, mirror.memory(row))
                turns[0].text = _FORGOTTEN.sub("… ", turns[0].text)
                replaced_at = min(map(mirror.replaced_at, mirror.facts_of.get(row, ())), default=math.inf)
                if columns.lapses_at[row] <= (request.now or utc_now()).timestamp():
                    replaced_at = min(replaced_at, columns.lapses_at.item(row))
                if replaced_at < math.inf:
                    turns[0].valid_until = datetime.fromtimestamp(replaced_at, UTC)
        unstored = [turn for turn in pending if turn.id not in mirror.rows]
    turns += [turn for turn in unstored if turn.role in (Role.USER, Role.ASSISTANT, None) and matches(turn)]
    return sorted(turns, key=lambda turn: turn.valid_from)[-_LAST_TURNS:]
