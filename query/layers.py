"""What a context block takes from a mirror besides search hits: constraints, working values and the last turns."""

import json
import math
import re
from collections.abc import Sequence
from datetime import UTC, datetime

from pydantic import JsonValue

from nightfold.language.analyzer import analyze
from nightfold.language.blocks import FORGOTTEN
from nightfold.query.columns import ACTIVE, FACT, NOWHERE, WITHDRAWN
from nightfold.query.excerpts import excerpt
from nightfold.query.filters import matcher
from nightfold.query.labels import type_label
from nightfold.query.mirror import Mirror
from nightfold.query.visibility import allowed_rows, visible_rows
from nightfold.schemas.memories import Memory
from nightfold.schemas.search import Hit, SearchRequest

_HEALTH = ("allergy", "condition", "medication", "medical")
_LAST_TURNS = 10
_EXCERPT_CHARACTERS = 400
_FORGOTTEN = re.compile(re.escape(FORGOTTEN) + " *")
_OMITTED = re.compile(r"\0[\0\W]*")


def constraints(mirror: Mirror, request: SearchRequest) -> list[Memory]:
    with mirror.lock:
        rows = mirror.labels.rows(type_label("user_constraint"))
        rows = rows[(mirror.columns.kind[rows] == FACT) & (mirror.columns.status[rows] == ACTIVE)]
        return [mirror.memory(row) for row in rows[visible_rows(mirror, request)[rows]].tolist()]


def by_urgency(found: list[Memory], hits: Sequence[Hit]) -> list[Memory]:
    """For a budget that cannot hold them all: pinned ones, the user's own needs, other people's, then instructions."""
    scores = {hit.id: hit.score for hit in hits}

    def urgency(memory: Memory) -> tuple[bool, bool, bool, bool, float, datetime]:
        need, own = memory.attribute != "instruction", memory.subject in (None, "user", memory.speaker)
        return memory.pinned, need, own, memory.attribute in _HEALTH, scores.get(memory.id, 0), memory.valid_from

    return sorted(found, key=urgency, reverse=True)


def rivals(mirror: Mirror, request: SearchRequest, memories: Sequence[Memory]) -> list[Memory]:
    """The facts that these conflict with, as far as the request's filters allow."""
    if not (ids := {target for memory in memories for target in memory.linked("conflicts_with")}):
        return []
    with mirror.lock:
        allowed = allowed_rows(mirror, request)
        return [mirror.memory(row) for row in sorted(mirror.rows.get(i, NOWHERE) for i in ids) if allowed[row]]


def working_values(mirror: Mirror, request: SearchRequest, session_id: str, now: datetime) -> dict[str, JsonValue]:
    """They have no fields of their own, and so go with their conversation: none if the filter excludes all of it."""
    with mirror.lock:
        if request.where or request.project:
            turns = list(mirror.conversations.newest_first(session_id))
            if turns and not visible_rows(mirror, request)[turns].any():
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
            if (
                visible[row]
                and columns.kind[row]
                and columns.status[row] != WITHDRAWN
                and (columns.by_user[row] or columns.by_assistant[row])
            ):
                turns.insert(0, mirror.memory(row))
                turns[0].text = _FORGOTTEN.sub("… ", turns[0].text)
                replaced_at = min(map(mirror.replaced_at, mirror.facts_of.get(row, ())), default=math.inf)
                if replaced_at < math.inf:
                    turns[0].valid_until = datetime.fromtimestamp(replaced_at, UTC)
        unstored = [turn for turn in pending if turn.id not in mirror.rows]
    turns += [turn for turn in unstored if turn.role in ("user", "assistant", None) and matches(turn)]
    return sorted(turns, key=lambda turn: turn.valid_from)[-_LAST_TURNS:]


def shortened(hit: Hit, mirror: Mirror, terms: set[str]) -> Hit | None:
    """An episode without what is outdated or stands among the constraints, and cut to what the query is about."""
    if hit.kind != "episode":
        return hit
    spans = _spans_to_omit(mirror, mirror.rows[hit.id])
    text = hit.text
    for start, end in spans:
        text = text[:start] + "\0" * (end - start) + text[end:]
    text = _OMITTED.sub("…", text) if spans else text
    # Without those words, a turn may have nothing left to say on the matter.
    if spans and terms.isdisjoint(analyze(text)):
        return None
    update = {
        "text": excerpt(_FORGOTTEN.sub("… ", text), terms, _EXCERPT_CHARACTERS),
        "outdated": False,
        "valid_until": None,
    }
    return hit.model_copy(update=update)


def _spans_to_omit(mirror: Mirror, turn: int) -> list[tuple[int, int]]:
    with mirror.lock:
        facts = {row: mirror.memory(row) for row in mirror.facts_of.get(turn, ())}
        facts = {row: fact for row, fact in facts.items() if fact.status != "withdrawn"}
        omitted = [
            fact for row, fact in facts.items() if fact.type == "user_constraint" or mirror.replaced_at(row) < math.inf
        ]
    return [source.span for fact in omitted for source in fact.own_sources() if source.span]
