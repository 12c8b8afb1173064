"""Whole users: who there is, all that is held about one, and erasure."""

from typing import Annotated

from fastapi import Query, Response

from nightfold.http.bodies import ExportedMemories, Loaded
from nightfold.http.caller import Caller, Cursor, DryRun, PageSize, Project, UserId, Where, from_json
from nightfold.http.long_poll import LongPoll
from nightfold.http.operations import Operations
from nightfold.http.responses import model_response
from nightfold.schemas.base import Id, parse
from nightfold.schemas.edits import Part
from nightfold.schemas.errors import ForbiddenError
from nightfold.schemas.feed import ChangePage
from nightfold.schemas.keys import Rights
from nightfold.schemas.profile import Profile, ProfileRequest
from nightfold.schemas.reports import Export, Removal, UserPage
from nightfold.schemas.times import AwareMoment, Moment

operation = Operations("Users", "List, profile, export and erase, and follow their changes.")


@operation("GET /v1/users", Rights.READ)
def list_users(caller: Caller, cursor: Cursor = None, limit: PageSize = 100) -> UserPage:
    """The tenant's users. A key that is bound to a user sees only that one."""
    if caller.only_user is not None:
        return UserPage(items=[caller.only_user])
    return caller.engine.users.page(caller.tenant, cursor, limit)


@operation("GET /v1/profile", Rights.READ, waits=True)
def get_profile(
    caller: Caller,
    user_id: UserId,
    project: Project = None,
    where: Where = None,
    limit: PageSize = 40,
    now: AwareMoment | None = None,
) -> Profile:
    """Who this is now, for a sidebar or the head of a prompt."""
    request = parse(ProfileRequest, {"project": project, "where": from_json(where), "limit": limit, "now": now})
    return caller.engine.users.profile(caller.scope(user_id), caller.narrowed(request))


@operation("GET /v1/changes", Rights.READ, response_model=ChangePage)
def list_changes(
    caller: Caller,
    cursor: Annotated[str | None, Query(max_length=4096, description="That of the page before, or `now`.")] = None,
    user_id: Annotated[Id | None, Query(description="Left out, every user of the tenant.")] = None,
    wait: Annotated[float, Query(ge=0, le=300, description="Seconds to wait while there is none.")] = 0,
) -> Response:
    """What happened to which memory, oldest first: at least once, and with no text."""
    user = caller.only_user if user_id is None else caller.scope(user_id).user_id

    def look() -> ChangePage:
        nonlocal cursor
        page = caller.engine.users.changes(caller.tenant, cursor, user)
        page.items = [item for item in page.items if item.memory_id is None or caller.sees(item)]
        cursor = page.cursor
        return page

    first = look()
    return (
        model_response(first)
        if first.items or not wait
        else LongPoll(look, lambda p: bool(p.items), model_response, wait)
    )


@operation("GET /v1/users/export", Rights.READ, waits=True, unbound_key=True)
def export_user(caller: Caller, user_id: UserId) -> Export:
    """Everything held about one user: memories with their history, working memory, dead letters, attachments."""
    return caller.engine.users.export(caller.scope(user_id))


@operation("POST /v1/users/import", Rights.ADMIN, unbound_key=True)
def import_user(caller: Caller, user_id: UserId, body: ExportedMemories) -> Loaded:
    """Store some memories of an export as they are. `nightfold ingest` does it for a whole file."""
    return Loaded(**caller.engine.users.load(caller.scope(user_id), body.memories))


@operation("POST /v1/users/erase", Rights.ADMIN)
def erase_user(
    caller: Caller,
    user_id: UserId,
    project: Annotated[Id | None, Query(description="Only this project's memories.")] = None,
    session_id: Annotated[Id | None, Query(description="Only this conversation's.")] = None,
    before: Annotated[Moment | None, Query(description="Only what was said before this time.")] = None,
    dry_run: DryRun = False,
) -> Removal:
    """Delete everything held about one user, or a part, for good. The answer says what remains, and until when."""
    if caller.agent_id:
        raise ForbiddenError("This reaches all agents' memories, and this API key is bound to one.")
    part = Part(project=caller.project_for(project), session_id=session_id, before=before)
    return caller.shown(caller.engine.deletion.erase(caller.scope(user_id), part, dry_run))
