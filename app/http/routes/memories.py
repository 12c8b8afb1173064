"""Long-term memories, one at a time and in pages."""

from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Literal

from fastapi import Body, Path, Query

from nightfold.http.bodies import History, UserFact
from nightfold.http.caller import Access, Caller, Cursor, DryRun, PageSize, Project, UserId, Where, from_json
from nightfold.http.operations import Operations
from nightfold.schemas.base import Id, one_of, parse
from nightfold.schemas.claims import MemoryType
from nightfold.schemas.edits import Edit, NewFact
from nightfold.schemas.errors import ForbiddenError, NotFoundError
from nightfold.schemas.keys import Rights
from nightfold.schemas.listing import Listing
from nightfold.schemas.memories import Kind, Memory, Page, Status
from nightfold.schemas.reports import Effects, Removal
from nightfold.schemas.stored import episode_id
from nightfold.schemas.times import AwareMoment, LastMoment, Moment

operation = Operations("Memories", "Read and change long-term memories. A change is applied when its call returns.")
MemoryId = Annotated[Id, Path()]


def _page_if_found(caller: Access, find: Callable[[], Memory]) -> Page:
    try:
        return Page(items=list(filter(caller.sees, [find()])))
    except NotFoundError:
        return Page(items=[])


@operation("POST /v1/memories", Rights.WRITE, status=201)
def remember(caller: Caller, fact: UserFact) -> Memory:
    """Store a fact as it is written, without extraction. Secrets are still removed."""
    scope = caller.scope(fact.user_id)
    caller.stamp(fact)
    if caller.agent_id and fact.key:
        with suppress(NotFoundError):
            if not caller.sees(caller.engine.memories.by_key(scope, fact.key, fact.project)):
                raise ForbiddenError("Another agent has a fact under this key. Choose another key.")
    fields = {name: getattr(fact, name) for name in NewFact.model_fields}
    return caller.engine.memories.remember(scope, NewFact.model_construct(**fields))


@operation("GET /v1/memories", Rights.READ)
def list_memories(
    caller: Caller,
    user_id: UserId,
    kinds: Annotated[list[Kind] | None, Query(description="Repeat it for several. Left out, all.")] = None,
    status: Annotated[Status | Literal["any"], one_of(*Status, "any")] = Status.ACTIVE,
    types: Annotated[list[MemoryType] | None, Query(description="Repeat it for several. Left out, all.")] = None,
    project: Project = None,
    where: Where = None,
    since: Moment | None = None,
    until: Annotated[LastMoment | None, Query(description="A date covers its day.")] = None,
    now: Annotated[AwareMoment | None, Query(description="What has expired by then is left out.")] = None,
    newest_first: bool = False,
    key: Annotated[
        Id | None, Query(description="Only the fact with this key in `project`. Other filters are ignored.")
    ] = None,
    event_id: Annotated[Id | None, Query(description="Only this event's turn. Other filters are ignored.")] = None,
    cursor: Cursor = None,
    limit: PageSize = 100,
) -> Page:
    """A user's memories, oldest first."""
    scope = caller.scope(user_id)
    if key is not None:
        return _page_if_found(caller, lambda: caller.engine.memories.by_key(scope, key, caller.project_for(project)))
    if event_id is not None:
        return _page_if_found(caller, lambda: caller.engine.memories.get(scope, episode_id(scope, event_id)))
    sorts = {"kinds": kinds, "types": types, "status": None if status == "any" else status}
    filters = {"project": project, "where": from_json(where), "since": since, "until": until, "now": now}
    wanted = parse(Listing, {**sorts, **filters, "newest_first": newest_first})
    return caller.engine.memories.page(scope, caller.narrowed(wanted), cursor, limit)


@operation("GET /v1/memories/{memory_id}", Rights.READ)
def get_memory(caller: Caller, memory_id: MemoryId, user_id: UserId) -> Memory:
    """One memory, of any status."""
    return caller.readable(user_id, memory_id)


@operation("PATCH /v1/memories/{memory_id}", Rights.WRITE)
def update_memory(
    caller: Caller, memory_id: MemoryId, user_id: UserId, edit: Annotated[Edit, Body(examples=[{"pinned": True}])]
) -> Memory:
    """Change the text, type or metadata, or pin it. The id stays."""
    return caller.engine.memories.update(caller.owner_of(user_id, memory_id), memory_id, edit)


@operation("DELETE /v1/memories/{memory_id}", Rights.WRITE)
def forget_memory(caller: Caller, memory_id: MemoryId, user_id: UserId, dry_run: DryRun = False) -> Removal:
    """Delete it for good, with merged copies, derived memories and its words in the source turn."""
    return caller.shown(caller.engine.deletion.forget(caller.owner_of(user_id, memory_id), memory_id, dry_run))


@operation("GET /v1/memories/{memory_id}/history", Rights.READ)
def get_history(caller: Caller, memory_id: MemoryId, user_id: UserId) -> History:
    """Every change: when, why, and by which run or event."""
    return History(items=caller.engine.memories.history(caller.readable(user_id, memory_id).scope, memory_id))


@operation("POST /v1/memories/{memory_id}/restore", Rights.WRITE)
def restore_memory(caller: Caller, memory_id: MemoryId, user_id: UserId) -> Memory:
    """Make an archived, merged, superseded or withdrawn memory active again."""
    return caller.engine.memories.restore(caller.owner_of(user_id, memory_id), memory_id)


@operation("GET /v1/memories/{memory_id}/restore/preview", Rights.WRITE)
def preview_restore(caller: Caller, memory_id: MemoryId, user_id: UserId) -> Effects:
    """What restoring it would change, itself first. Nothing is changed."""
    found = caller.engine.memories.preview_restore(caller.owner_of(user_id, memory_id), memory_id)
    seen = [item for item in found.items if all(map(caller.sees, filter(None, (item.before, item.after))))]
    return Effects(items=seen, total=found.total - len(found.items) + len(seen))
