"""Packs the block for a prompt. It runs beside the caller, whose template and token counter cannot be sent away."""

from collections.abc import Callable, Sequence
from typing import Protocol

from nightfold.query.block.packing import pack
from nightfold.schemas.base import Scope
from nightfold.schemas.search import Context, ContextParts, ContextRequest


class PartsSource(Protocol):
    """The engine's `recall`, or a remote service's."""

    def context_parts(self, tenant: str, request: ContextRequest) -> ContextParts: ...

    def recalled(self, scope: Scope, memory_ids: Sequence[str]) -> None: ...


def build_context(
    source: PartsSource,
    tenant: str,
    request: ContextRequest,
    template: str | None = None,
    count_tokens: Callable[[str], int] | None = None,
) -> Context:
    """Only the memories that the block shows count as recalled."""
    parts = source.context_parts(tenant, request)
    context = pack(parts, request.max_tokens, template, count_tokens, name_projects=request.project is None)
    for user_id in request.user_ids if request.track else ():
        source.recalled(Scope(tenant, user_id), [m.id for m in context.memories if m.user_id == user_id])
    return context
