"""Which rows a read may show."""

import math

import numpy as np

from nightfold.query.columns import ACTIVE, ARCHIVED, COMPOSITE, FACT, KINDS, MERGED, NOWHERE, SUPERSEDED, Mask, Rows
from nightfold.query.filters import Condition, conditions
from nightfold.query.labels import type_label
from nightfold.query.mirror import Mirror
from nightfold.schemas.base import utc_now
from nightfold.schemas.search import SearchRequest
from nightfold.storage.arrays import distinct

# Later than any event, and earlier than the infinity that stands for "never replaced".
_PRESENT = float(np.finfo(np.float32).max)


def moment_of(request: SearchRequest) -> float:
    """The time at which a fact must be current."""
    return request.as_of.timestamp() if request.as_of else _PRESENT


def visible_rows(mirror: Mirror, request: SearchRequest) -> Mask:
    """What the filter, the project and the times to live leave, of any kind and status."""
    columns, wanted = mirror.columns, conditions(request.where, request.project)
    visible = _matching(mirror, wanted) & (columns.expires_at > (request.now or utc_now()).timestamp())
    if not any(condition.names == ("role",) and not condition.negated for condition in wanted):
        # A system prompt or a tool's output is nobody's memory.
        visible &= columns.by_user | columns.by_assistant
    wholes, parts = mirror.evidence_links()
    visible[wholes] = columns.status[wholes] > 0
    visible[wholes[~visible[parts]]] = False
    return visible


def allowed_rows(mirror: Mirror, request: SearchRequest) -> Mask:
    """The rows that may be hits, the archive's included."""
    allowed = visible_rows(mirror, request) & _of_kinds(mirror, request) & _current(mirror, request)
    if request.types is not None:
        allowed &= _marked(mirror, mirror.labels.rows(*map(type_label, request.types)))
    if request.since or request.until:
        _keep_said_between(mirror, allowed, request)
    return allowed


def cold_rows(mirror: Mirror, request: SearchRequest) -> Mask:
    """Those that come only with a good match."""
    columns = mirror.columns
    cold: Mask = (columns.status == ARCHIVED) & (not request.archived)
    return cold & (columns.archived_at <= moment_of(request)) if request.as_of else cold


def _marked(mirror: Mirror, rows: Rows) -> Mask:
    mask = np.zeros(mirror.columns.capacity, np.bool_)
    mask[rows] = True
    return mask


def _of_kinds(mirror: Mirror, request: SearchRequest) -> Mask:
    kind = mirror.columns.kind
    # A composite repeats facts that are hits themselves, so it comes only when asked for.
    wanted = set(KINDS.values()) - {COMPOSITE} if request.kinds is None else {KINDS[name] for name in request.kinds}
    mask = np.zeros(len(kind), np.bool_)
    for code in wanted:
        mask |= kind == code
    return mask


def _current(mirror: Mirror, request: SearchRequest) -> Mask:
    columns = mirror.columns
    current: Mask = columns.status == ACTIVE
    # An archived composite was undone, and is not just cold.
    current |= (columns.status == ARCHIVED) & (columns.kind <= FACT)
    if request.as_of:
        at = moment_of(request)
        current |= columns.status == SUPERSEDED
        # Composites and patterns are redone as their evidence changes, and keep no past state.
        current &= (columns.kind <= FACT) & (columns.first_said <= at) & (columns.replaced_at > at)
    return current


def _matching(mirror: Mirror, wanted: list[Condition]) -> Mask:
    columns = mirror.columns
    matching = np.ones(columns.capacity, np.bool_)
    if not wanted:
        return matching
    for condition in wanted:
        matching &= mirror.fields.meeting(condition)
    # A fact that was said again in another conversation, or to another agent, belongs to that one too.
    copies = np.flatnonzero(matching & (columns.status == MERGED))
    while len(copies):
        survivors = distinct(columns.heir[copies])
        survivors = survivors[~matching[survivors]]
        matching[survivors] = True
        copies = survivors[columns.status[survivors] == MERGED]
    matching[NOWHERE] = False
    return matching


def _keep_said_between(mirror: Mirror, allowed: Mask, request: SearchRequest) -> None:
    since = request.since.timestamp() if request.since else -math.inf
    until = request.until.timestamp() if request.until else math.inf
    first, last = mirror.columns.first_said, mirror.columns.last_said
    allowed &= (last >= since) & (first <= until)
    for row in np.flatnonzero(allowed & (first < since) & (last > until)).tolist():
        allowed[row] = any(since <= source.at.timestamp() <= until for source in mirror.memory(row).sources)
