"""The query side."""

from pydantic import Field, PositiveInt

from nightfold.schemas.settings.group import Group


class SearchSettings(Group):
    cache_memories: PositiveInt = 250_000
    """How many memories a process keeps ready for search, over all users."""
    context_min_score: float = Field(0.1, ge=0, le=1)
    """The least score with which a hit enters a context block. A turn needs twice as much, any hit of a general
    question three times, and a constraint none."""
