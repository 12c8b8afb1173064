"""Long-term memories, one at a time and in pages."""

from collections.abc import Callable
from typing import Annotated, Literal

from fastapi import Path, Query

from nightfold.http.bodies import History, UserFact
from nightfold.http.caller import Caller, Cursor, PageSize, UserId
from nightfold.http.operations import Operations
from nightfold.schemas.base import Id
from nightfold.schemas.edits import Edit, NewFact
from nightfold.schemas.errors import NotFoundError
from nightfold.schemas.memories import Kind, Memory, Page, Status
from nightfold.schemas.reports import Removal
from nightfold.schemas.stored import episode_id

operation = Operations("Memories", "Read and change long-term memories. A change is applied when its call returns.")
MemoryId = Annotated[Id, Path()]


def _page_if_found(find: Callable[[], Memory]) -> Page:
    try:
        return Page(items=[find()])
    except NotFoundError:
        return Page(items=[])


@operation("POST /v1/memories", "write", status=201)
def remember(caller: Caller, fact: UserFact) -> Memory:
    """Store a fact as it is written, without extraction. Secrets are still removed."""
    fields = {name: getattr(fact, name) for name in NewFact.model_fields}
    return caller.engine.remember(caller.scope(fact.user_id), NewFact.model_construct(**fields))


@operation("GET /v1/memories", "read")
def list_memories(
    caller: Caller,
    user_id: UserId,
    kinds: Annotated[list[Kind] | None, Query(description="Repeat it for several. Left out, all.")] = None,
    status: Literal[Status, "any"] = "active",
    key: Annotated[Id | None, Query(description="Only the fact with this key. Other filters are ignored.")] = None,
    event_id: Annotated[Id | None, Query(description="Only this event's turn. Other filters are ignored.")] = None,
    cursor: Cursor = None,
    limit: PageSize = 100,
) -> Page:
    """A user's memories, oldest first."""
    scope = caller.scope(user_id)
    if key is not None:
        return _page_if_found(lambda: caller.engine.keyed(scope, key))
    if event_id is not None:
        return _page_if_found(lambda: caller.engine.get(scope, episode_id(scope, event_id)))
    return caller.engine.page(scope, kinds, None if status == "any" else status, cursor, limit)


@operation("GET /v1/memories/{memory_id}", "read")
def get_memory(caller: Caller, memory_id: MemoryId, user_id: UserId) -> Memory:
    """One memory, of any status."""
    return caller.engine.get(caller.scope(user_id), memory_id)


@operation("PATCH /v1/memories/{memory_id}", "write")
def update_memory(caller: Caller, memory_id: MemoryId, user_id: UserId, edit: Edit) -> Memory:
    """Change the text, type or metadata, or pin it. The id stays."""
    return caller.engine.update(caller.scope(user_id), memory_id, edit)


@operation("DELETE /v1/memories/{memory_id}", "write")
def forget_memory(caller: Caller, memory_id: MemoryId, user_id: UserId) -> Removal:
    """Delete it for good, with merged copies, derived memories and its words in the source turn."""
    return caller.engine.forget(caller.scope(user_id), memory_id)


@operation("GET /v1/memories/{memory_id}/history", "read")
def get_history(caller: Caller, memory_id: MemoryId, user_id: UserId) -> History:
    """Every change: when, why, and by which run or event."""
    return History(items=caller.engine.history(caller.scope(user_id), memory_id))


@operation("POST /v1/memories/{memory_id}/restore", "write")
def restore_memory(caller: Caller, memory_id: MemoryId, user_id: UserId) -> Memory:
    """Make an archived, merged, superseded or withdrawn memory active again."""
    return caller.engine.restore(caller.scope(user_id), memory_id)
