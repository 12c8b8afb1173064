"""Every change of a memory's status, with what forbids it and its entry in the history.

Each function works in place and changes nothing the second time, so that a redelivered batch may call it again.
"""

from datetime import datetime

from nightfold.consolidator.vetoes import is_allergy
from nightfold.schemas.claims import MemoryType
from nightfold.schemas.memories import Action, Kind, LinkType, Status
from nightfold.schemas.stored import StoredMemory

DERIVED = (Kind.COMPOSITE, Kind.PATTERN)


def is_current(row: StoredMemory) -> bool:
    return row.status in (Status.ACTIVE, Status.ARCHIVED)


def is_held(fact: StoredMemory, other: StoredMemory) -> bool:
    """A restored fact gives way only to evidence that was stored after it was restored."""
    return fact.held_at is not None and other.created_at <= fact.held_at


def may_merge(copy: StoredMemory, survivor: StoredMemory) -> bool:
    if copy.pinned or copy.key or copy.type == MemoryType.USER_CONSTRAINT != survivor.type:
        return False
    return not is_held(copy, survivor) and not is_held(survivor, copy)


def may_supersede(fact: StoredMemory, successor: StoredMemory) -> bool:
    return may_withdraw(fact, successor) and not is_allergy(fact)


def may_withdraw(fact: StoredMemory, request: StoredMemory) -> bool:
    return not (fact.pinned or fact.key or is_held(fact, request))


def merge(copy: StoredMemory, survivor: StoredMemory, at: datetime, by: str, *, swept: bool = False) -> None:
    if copy.linked(LinkType.MERGED_INTO) != [survivor.id]:
        copy.note(at, Action.MERGED, f"says the same as {survivor.id}", by)
    _set(copy, Status.MERGED, link=(LinkType.MERGED_INTO, survivor.id))
    copy.swept, copy.judge = swept, max(copy.judge, survivor.judge)


def supersede(fact: StoredMemory, successor: StoredMemory, at: datetime, by: str) -> None:
    if fact.linked(LinkType.SUPERSEDED_BY) != [successor.id]:
        fact.note(at, Action.SUPERSEDED, f"replaced by the later statement {successor.id}", by)
    _set(fact, Status.SUPERSEDED, link=(LinkType.SUPERSEDED_BY, successor.id), until=successor.stated_at)
    fact.judge = max(fact.judge, successor.judge, 1)


def retire(derived: StoredMemory, at: datetime, by: str) -> None:
    """A composite must not go on stating what is no longer so. The next run makes it anew."""
    if derived.kind in DERIVED and derived.status == Status.ACTIVE:
        derived.note(at, Action.SUPERSEDED, "its evidence changed", by)
        _set(derived, Status.SUPERSEDED, until=at)


def archive(row: StoredMemory, at: datetime, reason: str, by: str) -> None:
    row.note(at, Action.ARCHIVED, reason, by)
    _set(row, Status.ARCHIVED)
    row.archived_at = at


def archive_undone(derived: StoredMemory, at: datetime, reason: str, by: str) -> None:
    """A composite that was undone is kept out of sight, so that the next run does not make it again."""
    derived.note(at, Action.ARCHIVED, reason, by)
    _set(derived, Status.ARCHIVED)
    derived.held_at = at


def withdraw(row: StoredMemory, at: datetime, reason: str, by: str) -> None:
    """Out of every search and block, until it is restored."""
    if row.status != Status.WITHDRAWN:
        row.note(at, Action.WITHDRAWN, reason, by)
        _set(row, Status.WITHDRAWN)


def drop(fact: StoredMemory, at: datetime, by: str) -> None:
    if fact.status != Status.WITHDRAWN:
        withdraw(fact, at, "the reader finds no such fact in its turn", by)
        fact.dropped = True


def reinstate(row: StoredMemory, at: datetime, reason: str, by: str) -> None:
    """What hid it is gone."""
    if row.status != Status.ACTIVE:
        row.note(at, Action.RESTORED, reason, by)
        _set(row, Status.ACTIVE)


def restore(row: StoredMemory, at: datetime, reason: str, by: str) -> None:
    """At a caller's wish, which holds against all that is stored so far."""
    reinstate(row, at, reason, by)
    row.held_at = at


def revert(row: StoredMemory, earlier: StoredMemory, at: datetime, reason: str, by: str) -> None:
    """To the state of an earlier copy of the row."""
    if row.status != earlier.status:
        row.note(at, Action.RESTORED if earlier.status == Status.ACTIVE else Action(earlier.status), reason, by)
    for name in ("status", "valid_until", "archived_at", "swept", "dropped", "links"):
        setattr(row, name, getattr(earlier, name))


def _set(
    row: StoredMemory, status: Status, *, link: tuple[LinkType, str] | None = None, until: datetime | None = None
) -> None:
    row.status, row.valid_until, row.archived_at = status, until, None
    row.swept = row.dropped = False
    for link_type in LinkType.MERGED_INTO, LinkType.SUPERSEDED_BY:
        row.relink(link_type, [link[1]] if link and link[0] == link_type else [])
