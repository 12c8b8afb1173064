"""Whole users: who there is, all that is held about one, and erasure."""

from nightfold.http.bodies import ExportedMemories, Loaded
from nightfold.http.caller import Caller, Cursor, PageSize, UserId
from nightfold.http.operations import Operations
from nightfold.schemas.reports import Export, Removal, UserPage

operation = Operations("Users", "List, export and erase.")


@operation("GET /v1/users", "read")
def list_users(caller: Caller, cursor: Cursor = None, limit: PageSize = 100) -> UserPage:
    """The tenant's users. A key that is bound to a user sees only that one."""
    if caller.only_user is not None:
        return UserPage(items=[caller.only_user])
    return caller.engine.users(caller.tenant, cursor, limit)


@operation("GET /v1/users/export", "read", waits=True)
def export_user(caller: Caller, user_id: UserId) -> Export:
    """Everything held about one user: memories with their history, working memory, dead letters, attachments."""
    return caller.engine.export(caller.scope(user_id))


@operation("POST /v1/users/import", "admin")
def import_user(caller: Caller, user_id: UserId, body: ExportedMemories) -> Loaded:
    """Store some memories of an export as they are. `nightfold ingest` does it for a whole file."""
    return Loaded(**caller.engine.load(caller.scope(user_id), body.memories))


@operation("POST /v1/users/erase", "admin")
def erase_user(caller: Caller, user_id: UserId) -> Removal:
    """Delete everything held about one user, for good. The answer says what remains in the log, and until when."""
    return caller.engine.erase(caller.scope(user_id))
