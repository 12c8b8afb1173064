"""How each type of memory fades, and when it is put away."""

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat

from nightfold.schemas.base import Input
from nightfold.schemas.claims import MemoryType
from nightfold.schemas.memories import Kind

# A repeat says more about a memory's worth than a recall does, which a ranker chose.
RECALL_WEIGHT, REPEAT_WEIGHT = 0.25, 0.5


class Retention(Input):
    half_life_days: PositiveFloat = 180
    archive_after_days: NonNegativeFloat | None = 90
    """Days since it was stored. None: never for being idle."""
    min_recalls: NonNegativeInt = 3
    """With this many recalls it stays."""
    recent_use_days: NonNegativeFloat = 30
    purge_after_days: NonNegativeFloat | None = None
    """Days in the archive until it is deleted, by the real clock. None: never."""


DEFAULT_RETENTION: dict[str, Retention] = {
    Kind.EPISODE: Retention(half_life_days=90),
    MemoryType.USER_PROFILE: Retention(half_life_days=1825, archive_after_days=None),
    MemoryType.USER_CONSTRAINT: Retention(half_life_days=3650, archive_after_days=None),
    MemoryType.USER_PREFERENCE: Retention(half_life_days=730, archive_after_days=None),
    MemoryType.USER_EVENT: Retention(half_life_days=90),
    MemoryType.TASK_RESULT: Retention(half_life_days=60),
    MemoryType.DOMAIN_KNOWLEDGE: Retention(half_life_days=365),
}


def lasting_days(rule: Retention, recalls: int, repeats: int) -> float:
    """The half-life, lengthened by use. Strength is 0.5 ** (days since it was last said or recalled / this)."""
    return rule.half_life_days * (1 + RECALL_WEIGHT * recalls + REPEAT_WEIGHT * repeats)
