"""What `nightfold export` writes."""

from collections.abc import Iterator
from typing import Any

from nightfold.producers.importers.items import Place, Row
from nightfold.schemas.memories import Kind, Status


def own_rows(place: Place, memory: dict[str, Any]) -> Iterator[Row]:
    """Each row has the memory whole. A turn, or a current fact that no turn gave rise to, also has its plain form."""
    fields = {name: memory.get(name) for name in ("tenant", "user_id", "project", "metadata")}
    plain = fields | {"content": memory.get("text"), "timestamp": memory["valid_from"]}
    event_ids = memory.get("event_ids")
    if memory["kind"] == Kind.EPISODE and memory.get("text"):
        plain |= {name: memory.get(name) for name in ("session_id", "agent_id", "role", "speaker")}
        plain["event_id"] = event_ids[0] if event_ids and isinstance(event_ids, list) else None
        yield Row(place, plain, exported=memory)
    elif memory["kind"] == Kind.FACT and not event_ids and memory.get("status", Status.ACTIVE) == Status.ACTIVE:
        yield Row(place, plain | {"id": memory.get("id")}, is_fact=True, exported=memory)
    else:
        yield Row(place, fields, exported=memory)


def own_belongings(place: Place, export: dict[str, Any]) -> Iterator[Row]:
    """What stands beside the memories. Its dead letters were never stored."""
    if belongings := {name: export[name] for name in ("working", "attachments") if export.get(name)}:
        yield Row(place, {name: export.get(name) for name in ("tenant", "user_id")}, exported=belongings)
