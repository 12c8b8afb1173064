"""Who is calling. Every scope that a route touches comes from here, so no route can forget the check."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, TypeVar

import pydantic_core
from fastapi import Depends, Query, Request

from nightfold.engine.local import Engine
from nightfold.http.auth import admitted_key
from nightfold.schemas.base import Id, Scope
from nightfold.schemas.edits import NewFact
from nightfold.schemas.errors import ForbiddenError, InvalidInputError, no_such_memory
from nightfold.schemas.events import Event
from nightfold.schemas.feed import ChangeItem
from nightfold.schemas.keys import ApiKey
from nightfold.schemas.listing import Listing
from nightfold.schemas.memories import Memory
from nightfold.schemas.profile import ProfileRequest
from nightfold.schemas.reports import Removal
from nightfold.schemas.search import ContextRequest, SearchRequest

Read = TypeVar("Read", bound=SearchRequest | ContextRequest | Listing | ProfileRequest)


@dataclass(frozen=True, slots=True)
class Access:
    engine: Engine
    key: ApiKey | None
    """None for the service's own key, which reaches every tenant."""
    tenant: str
    only_user: str | None = None
    """The user that the key is bound to. The next two are its project and its agent."""
    project: str | None = None
    agent_id: str | None = None

    def project_for(self, asked: str | None) -> str | None:
        if self.project and asked not in (None, self.project):
            raise ForbiddenError("This API key is bound to another project.")
        return self.project or asked

    def narrowed(self, request: Read) -> Read:
        """A read, held to the key's project and agent."""
        request.project = self.project_for(request.project)
        if self.agent_id:
            self._check_agent((request.where or {}).get("agent_id"))
            request.where = (request.where or {}) | {"agent_id": self.agent_id}
        return request

    def stamp(self, new: Event | NewFact) -> None:
        """A write, given the key's project and agent."""
        if self.project:
            new.project = self.project_for(new.project)
        if self.agent_id:
            self._check_agent(new.agent_id)
            new.agent_id = self.agent_id

    def sees(self, item: Memory | ChangeItem) -> bool:
        return self.agent_id in (None, item.agent_id) and (not self.project or item.project in (None, self.project))

    def readable(self, user_id: str, memory_id: str) -> Memory:
        if not self.sees(memory := self.engine.memories.get(self.scope(user_id), memory_id)):
            raise no_such_memory(memory_id)
        return memory

    def owner_of(self, user_id: str, memory_id: str) -> Scope:
        """The scope, once the key is found to have a right to change this memory."""
        if (self.project or self.agent_id) and self.project not in (None, self.readable(user_id, memory_id).project):
            raise ForbiddenError("This memory holds in every project, and this API key is bound to one.")
        return self.scope(user_id)

    def shown(self, removal: Removal) -> Removal:
        for name in "deleted", "redacted", "restored", "mentions":
            setattr(removal, name, list(filter(self.sees, getattr(removal, name))))
        return removal

    def _check_agent(self, asked: object) -> None:
        if asked not in (None, self.agent_id):
            raise ForbiddenError("This API key is bound to another agent.")

    def check(self, scope: Scope) -> Scope:
        if self.key and scope.tenant != self.key.tenant:
            raise _other_tenant()
        if self.only_user not in (None, scope.user_id):
            raise ForbiddenError("This API key is bound to another user.")
        self.engine.settings.check_ids(tenant=scope.tenant, user_id=scope.user_id)
        return scope

    def scope(self, user_id: str) -> Scope:
        return self.check(Scope(self.tenant, user_id))

    def tenant_of(self, user_ids: Iterable[str]) -> str:
        """The tenant, once the caller is found to have a right to each of these users."""
        for user_id in user_ids:
            self.scope(user_id)
        return self.tenant


def _other_tenant() -> ForbiddenError:
    return ForbiddenError("This API key belongs to another tenant. Leave the tenant out to use the key's own.")


def from_json(where: str | None) -> object:
    try:
        return None if where is None else pydantic_core.from_json(where, allow_inf_nan=False)
    except ValueError:
        raise InvalidInputError('where: must be a JSON object, such as {"channel": "web"}') from None


async def _access(
    request: Request,
    tenant: Annotated[Id | None, Query(description="Left out: the key's tenant, or the `tenant` setting.")] = None,
) -> Access:
    engine, key = request.app.state.engine, admitted_key(request.scope)
    if key is None:
        return Access(engine, None, tenant or engine.settings.tenant)
    if tenant not in (None, key.tenant):
        raise _other_tenant()
    return Access(engine, key, key.tenant, key.user_id, key.project, key.agent_id)


Caller = Annotated[Access, Depends(_access)]
UserId = Annotated[Id, Query(description="Whose memories.", examples=["emma"])]
Project = Annotated[Id | None, Query(description="Only this project's memories, and those of no project.")]
Where = Annotated[str | None, Query(description='A filter as JSON, such as `{"stars": {"$gte": 3}}`.')]
DryRun = Annotated[bool, Query(description="Say what would go, and change nothing.")]
Cursor = Annotated[str | None, Query(max_length=2048, description="The `next_cursor` of the page before.")]
PageSize = Annotated[int, Query(ge=1, le=1000, description="The most items on the page.")]
