"""Short-term and working memory."""

from typing import Annotated

from fastapi import Query

from nightfold.http.bodies import Turns, UserWorkingValue, WorkingItems
from nightfold.http.caller import Caller, UserId
from nightfold.http.operations import Operations
from nightfold.schemas.base import Id, Scope
from nightfold.schemas.edits import WorkingValue
from nightfold.schemas.errors import ForbiddenError, InvalidInputError
from nightfold.schemas.keys import Rights

operation = Operations("Sessions", "A conversation's last turns, and its named values.")
SessionId = Annotated[Id, Query(description="The conversation.", examples=["s1"])]
_TURNS_CHECKED = 100


@operation("GET /v1/turns", Rights.READ)
def list_turns(
    caller: Caller,
    user_id: UserId,
    session_id: Annotated[Id | None, Query(description="Left out, the turns that name none.")] = None,
    all_sessions: Annotated[bool, Query(description="The stored turns of every conversation.")] = False,
    last: Annotated[int, Query(ge=0, le=100_000)] = 10,
) -> Turns:
    """The last turns, oldest first."""
    scope = caller.scope(user_id)
    if all_sessions and session_id is not None:
        raise InvalidInputError("Give either session_id or all_sessions.")
    sessions = caller.engine.sessions
    turns = sessions.all_turns(scope, last) if all_sessions else sessions.turns(scope, session_id, last)
    return Turns(items=list(filter(caller.sees, turns)))


@operation("GET /v1/working", Rights.READ)
def list_working_values(caller: Caller, user_id: UserId, session_id: SessionId) -> WorkingItems:
    """The values that have not expired, by name."""
    return WorkingItems(items=caller.engine.sessions.working_items(_scope_of(caller, user_id, session_id), session_id))


@operation("PUT /v1/working", Rights.WRITE, status=204)
def set_working_value(caller: Caller, value: UserWorkingValue) -> None:
    """Keep any JSON value under a name, until its time to live has passed."""
    fields = {name: getattr(value, name) for name in WorkingValue.model_fields}
    caller.engine.sessions.working_set(
        _scope_of(caller, value.user_id, value.session_id), WorkingValue.model_construct(**fields)
    )


@operation("DELETE /v1/working", Rights.WRITE, status=204)
def delete_working_value(caller: Caller, user_id: UserId, session_id: SessionId, name: Annotated[Id, Query()]) -> None:
    """Remove one value. It is no error if there is none."""
    caller.engine.sessions.working_delete(_scope_of(caller, user_id, session_id), session_id, name)


def _scope_of(caller: Caller, user_id: str, session_id: str) -> Scope:
    """Working values have no project or agent of their own, and go with their conversation's turns."""
    scope = caller.scope(user_id)
    if caller.project or caller.agent_id:
        turns = caller.engine.sessions.turns(scope, session_id, _TURNS_CHECKED)
        if turns and not any(map(caller.sees, turns)):
            raise ForbiddenError("This conversation is of another project or agent than this API key's.")
    return scope
