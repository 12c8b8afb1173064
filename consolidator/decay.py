"""Strength, and when an idle memory is archived and purged."""

import math
from datetime import datetime, timedelta

from nightfold.schemas.memories import Memory
from nightfold.schemas.settings.retention import Retention, lasting_days
from nightfold.schemas.stored import StoredMemory

# Strength is written back only in steps of this size, so that a nightly run rewrites few rows.
STRENGTH_STEP = 0.1
_DAY = timedelta(days=1)
_LONGEST_DAYS = 100 * 365


def last_used(memory: Memory) -> datetime:
    said = memory.sources[-1].at if memory.sources else memory.valid_from
    return max(said, memory.last_accessed_at or said)


def strength(memory: Memory, rule: Retention, now: datetime) -> float:
    if memory.pinned:
        return 1.0
    idle_days = max((now - last_used(memory)) / _DAY, 0)
    return round(math.pow(0.5, idle_days / _half_life(memory, rule)), 3)


def next_step(memory: Memory, rule: Retention) -> datetime | None:
    """When the stored strength will be a whole step too high."""
    target = memory.strength - STRENGTH_STEP - 0.002
    if memory.pinned or target <= 0:
        return None
    return _later(last_used(memory), -math.log2(target) * _half_life(memory, rule))


def archive_time(memory: StoredMemory, rule: Retention) -> datetime | None:
    """When it will have been idle for long enough. None if idleness cannot take it."""
    if rule.archive_after_days is None or memory.pinned or memory.access_count >= rule.min_recalls:
        return None
    if memory.held_at and last_used(memory) <= memory.held_at:
        return None
    return max(_later(memory.created_at, rule.archive_after_days), _later(last_used(memory), rule.recent_use_days))


def purge_time(memory: StoredMemory, rule: Retention) -> datetime | None:
    if memory.archived_at is None or rule.purge_after_days is None or memory.pinned:
        return None
    return _later(memory.archived_at, rule.purge_after_days)


def _half_life(memory: Memory, rule: Retention) -> float:
    return lasting_days(rule, memory.access_count, max(len(memory.sources) - 1, 0))


def _later(moment: datetime, days: float) -> datetime:
    return moment + min(days, _LONGEST_DAYS) * _DAY
