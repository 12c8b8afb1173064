"""Object ids. A memory's id is its first part's, where it fits: a search that asks for no property costs half."""

import re
import uuid
from collections.abc import Sequence

from nightfold.schemas.base import digest
from nightfold.storage.weaviate.table import Table, fields

# Marks an object whose id does not tell its memory's.
_INDIRECT = "00000000"
_FITS = re.compile(f"(?!{_INDIRECT})[0-9a-f]{{32}}")
_MOST_REMEMBERED = 50_000

# An object's id is derived from its memory's, so an entry never goes stale.
_owners: dict[str, str] = {}


def document_id(table: str, key: str) -> str:
    return str(uuid.UUID(digest(table, key)))


def part_id(memory_id: str, part: int) -> str:
    direct = part == 0 and _FITS.fullmatch(memory_id)
    return str(uuid.UUID(memory_id if direct else _INDIRECT + digest(memory_id, part)[len(_INDIRECT) :]))


def memory_ids(table: Table, keys: Sequence[str]) -> list[str | None]:
    """By object id. None for a part that was deleted meanwhile."""
    owners = {key: _owners.get(key) if key.startswith(_INDIRECT) else key.replace("-", "") for key in keys}
    if len(_owners) > _MOST_REMEMBERED:
        _owners.clear()
    for found in table.fetch([key for key, owner in owners.items() if owner is None], ["memory"]):
        owners[found.metadata.id] = _owners[found.metadata.id] = fields(found)["memory"].text_value
    return [owners[key] for key in keys]
