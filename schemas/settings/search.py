"""The query side."""

from nightfold.schemas.settings.group import Group


class SearchSettings(Group):
    cache_memories: int = 250_000
    """How many memories a process keeps ready for search, over all users."""
