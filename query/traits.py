"""A memory's own values in the ranker's columns."""

import math
from datetime import datetime
from typing import Any

from nightfold.language.cues import Cue, addressed, capitalised, count_cues
from nightfold.language.cuts import FORGOTTEN, WITHHELD
from nightfold.query.columns import KINDS, MOST_DATES, STATUSES
from nightfold.query.labels import OPENING_CHARACTERS, is_own
from nightfold.schemas.events import Role
from nightfold.schemas.memories import Kind
from nightfold.schemas.settings.retention import Retention, lasting_days
from nightfold.schemas.stored import StoredMemory

_SECONDS_A_DAY = 86_400
# In characters. A longer text that says how things were usually goes on to how they are.
_ONE_STATEMENT = 100


def life_of(memory: StoredMemory, rule: Retention) -> dict[str, Any]:
    """What changes as it is repeated, recalled, replaced and put away."""
    last_said = max([memory.stated_at, *(source.at for source in memory.sources)])
    days = lasting_days(rule, memory.access_count, max(len(memory.sources) - 1, 0))
    return {
        "kind": 0 if _is_emptied(memory) else KINDS.get(memory.kind, 0),
        "status": STATUSES.get(memory.status, 0),
        "first_said": memory.valid_from.timestamp(),
        "last_said": last_said.timestamp(),
        "replaced_at": _seconds(memory.valid_until),
        "archived_at": _seconds(memory.archived_at, -math.inf),
        "expires_at": _seconds(memory.expires_at),
        "lapses_at": _seconds(memory.end_of_day if memory.for_today else None),
        "last_used": max(last_said, memory.last_accessed_at or last_said).timestamp(),
        "half_life": math.inf if memory.pinned else days * _SECONDS_A_DAY,
        "recalls": memory.access_count,
        "day": memory.stated_at.toordinal(),
    }


def wording_of(memory: StoredMemory) -> dict[str, Any]:
    opening = memory.text[:OPENING_CHARACTERS]
    dates = [(first.toordinal(), last.toordinal()) for first, last in memory.dates[:MOST_DATES]]
    return {
        "dates": dates + [(0, 0)] * (MOST_DATES - len(dates)),
        "by_user": memory.role in (Role.USER, None),
        "by_assistant": memory.role == Role.ASSISTANT and memory.spoken != 0,
        "spoken": (memory.role == Role.ASSISTANT and memory.spoken) or 0,
        "denies": not memory.polarity,
        "of_another": memory.kind == Kind.FACT and not is_own(memory),
        "asks": "?" in memory.text or "？" in memory.text,
        "ends_asking": memory.text.rstrip().endswith(("?", "？")),
        "has_name": bool((names := capitalised(opening)) and names - addressed(opening)),
        "has_attachment": bool(memory.attachments),
        "former": len(memory.text) <= _ONE_STATEMENT and count_cues(Cue.FORMER, opening, memory.language) > 0,
    }


def _is_emptied(memory: StoredMemory) -> bool:
    """All that this turn said has been forgotten or withheld."""
    left = memory.text.replace(FORGOTTEN, "").replace(WITHHELD, "")
    return (
        memory.kind == Kind.EPISODE
        and not memory.attachments
        and left != memory.text
        and not any(map(str.isalnum, left))
    )


def _seconds(moment: datetime | None, default: float = math.inf) -> float:
    return moment.timestamp() if moment else default
