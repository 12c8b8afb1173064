"""Who is calling. Every scope that a route touches comes from here, so no route can forget the check."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Query, Request

from nightfold.engine.local import Engine
from nightfold.http.gate import admitted_key
from nightfold.keys import ApiKey
from nightfold.schemas.base import Id, Scope
from nightfold.schemas.errors import ForbiddenError


@dataclass(frozen=True, slots=True)
class Access:
    engine: Engine
    key: ApiKey | None
    """None for the service's own key, which reaches every tenant."""
    tenant: str

    @property
    def only_user(self) -> str | None:
        """The user that the key is bound to."""
        return self.key.user_id if self.key else None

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


async def _access(
    request: Request,
    tenant: Annotated[Id | None, Query(description="Left out: the key's tenant, or the `tenant` setting.")] = None,
) -> Access:
    engine, key = request.app.state.engine, admitted_key(request.scope)
    if key and tenant not in (None, key.tenant):
        raise _other_tenant()
    return Access(engine, key, key.tenant if key else tenant or engine.settings.tenant)


Caller = Annotated[Access, Depends(_access)]
UserId = Annotated[Id, Query(description="Whose memories.", examples=["emma"])]
Cursor = Annotated[str | None, Query(max_length=2048, description="The `next_cursor` of the page before.")]
PageSize = Annotated[int, Query(ge=1, le=1000, description="The most items on the page.")]
