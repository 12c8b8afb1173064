"""The caller's own rights, the policy, the pipeline's state, and dead letters."""

from functools import partial
from importlib.metadata import version
from typing import Annotated

from fastapi import Path, Query

from nightfold.http.bodies import DeadLetterPage, Identity
from nightfold.http.caller import Access, Caller, Cursor, PageSize
from nightfold.http.operations import Operations
from nightfold.http.paging import page_of
from nightfold.schemas.base import Id
from nightfold.schemas.errors import ForbiddenError
from nightfold.schemas.keys import Rights
from nightfold.schemas.policy import Policy
from nightfold.schemas.receipts import Receipt
from nightfold.schemas.reports import PipelineStatus
from nightfold.schemas.settings.limits import Limits

operation = Operations("Service", "Rights, the policy, lag and dead letters.")
VERSION = version("nightfold")
AllTenants = Annotated[
    bool, Query(description="With the service's own key: every tenant's, and those that name none. Else ignored.")
]


def _letters_tenant(caller: Access, all_tenants: bool) -> str | None:
    return None if all_tenants and caller.key is None else caller.tenant


@operation("GET /v1/me", Rights.READ)
def get_identity(caller: Caller) -> Identity:
    """The caller's tenant, user and rights, and the service's limits."""
    return Identity(
        tenant=caller.tenant,
        user_id=caller.only_user,
        project=caller.project,
        agent_id=caller.agent_id,
        rights=caller.key.rights if caller.key else Rights.ADMIN,
        key_id=caller.key.id if caller.key else None,
        version=VERSION,
        limits={name: getattr(caller.engine.settings, name) for name in Limits.model_fields},
    )


@operation("GET /v1/policy", Rights.ADMIN)
def get_policy(caller: Caller) -> Policy:
    """The rules in force for this tenant: what is never kept, what always is, and for how long."""
    policy = caller.engine.settings.policies.of(caller.tenant)
    # Built anew, since the file's own model also holds the other tenants' tables.
    return Policy.model_construct(never=policy.never, keep=policy.keep, retention=policy.retention)


@operation("GET /v1/status", Rights.ADMIN, unbound_key=True)
def get_status(caller: Caller) -> PipelineStatus:
    """Lag, workers and failures (with an API key, its tenant's). Read `healthy`: the status is 200 either way."""
    if caller.only_user is not None:
        raise ForbiddenError("This needs an admin key that is not bound to a user.")
    return caller.engine.health.tenant_status(caller.tenant, operator=caller.key is None)


@operation("GET /v1/dead-letters", Rights.ADMIN, unbound_key=True)
def list_dead_letters(
    caller: Caller, all_tenants: AllTenants = False, cursor: Cursor = None, limit: PageSize = 100
) -> DeadLetterPage:
    """Records that the worker rejected, newest first, each with its reason."""
    newest = partial(caller.engine.dead_letters.latest, _letters_tenant(caller, all_tenants), user_id=caller.only_user)
    items, next_cursor = page_of(newest, lambda letter: letter.id, cursor, limit)
    return DeadLetterPage(items=items, next_cursor=next_cursor)


@operation("POST /v1/dead-letters/{letter_id}/retry", Rights.ADMIN, status=202, unbound_key=True)
def retry_dead_letter(caller: Caller, letter_id: Annotated[Id, Path()], all_tenants: AllTenants = False) -> Receipt:
    """Publish it again, once its cause is mended."""
    return caller.engine.dead_letters.retry(_letters_tenant(caller, all_tenants), letter_id, caller.only_user)


@operation("DELETE /v1/dead-letters/{letter_id}", Rights.ADMIN, status=204, unbound_key=True)
def discard_dead_letter(caller: Caller, letter_id: Annotated[Id, Path()], all_tenants: AllTenants = False) -> None:
    """Delete it for good."""
    caller.engine.dead_letters.discard(_letters_tenant(caller, all_tenants), letter_id, caller.only_user)
