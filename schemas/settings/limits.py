"""How large input may be."""

from collections.abc import Mapping

from pydantic import PositiveInt
from pydantic_core import to_json

from nightfold.schemas.errors import LimitError
from nightfold.schemas.settings.group import Group

KIB, MIB = 2**10, 2**20


def _depth(value: object) -> int:
    if isinstance(value, Mapping):
        value = list(value.values())
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0


class Limits(Group):
    max_event_bytes: PositiveInt = 512 * KIB
    """One event, as JSON."""
    max_metadata_bytes: PositiveInt = 16 * KIB
    """The metadata of one event or memory."""
    max_metadata_depth: PositiveInt = 8
    """Levels of nesting in metadata."""
    max_id_length: PositiveInt = 256
    """Characters in any id."""
    max_request_events: PositiveInt = 1000
    """Events in one HTTP request. The Python client splits larger calls."""
    max_request_bytes: PositiveInt = 16 * MIB
    """The body of one HTTP request."""
    max_query_bytes: PositiveInt = 512 * KIB
    """A search query. A long one is searched by its rarest words, its beginning and its end."""
    max_hits: PositiveInt = 200
    """The largest `limit` of a search."""
    max_attachment_bytes: PositiveInt = 25 * MIB
    """One picture or recording."""

    def check_ids(self, **ids: str | None) -> None:
        for name, value in ids.items():
            self.check("max_id_length", len(value or ""), name)

    def check_metadata(self, metadata: Mapping[str, object] | None) -> None:
        if metadata:
            self.check("max_metadata_depth", _depth(metadata), "metadata")
            self.check("max_metadata_bytes", len(to_json(metadata)), "metadata")

    def check(self, limit: str, actual: int, what: str) -> None:
        if actual > (most := getattr(self, limit)):
            raise LimitError(
                f"{what} is over the limit {limit} ({actual:,} > {most:,}). "
                f"Send less, or raise NIGHTFOLD_{limit.upper()}."
            )
