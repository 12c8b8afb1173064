"""Searching, and context blocks."""

import base64
from typing import Annotated

from fastapi import Body

from nightfold.engine.context import build_context
from nightfold.http.bodies import Hits, ImageSearch, Recalled
from nightfold.http.caller import Caller
from nightfold.http.operations import Operations, Payload
from nightfold.schemas.errors import InvalidInputError
from nightfold.schemas.keys import Rights
from nightfold.schemas.search import Context, ContextParts, ContextRequest, SearchRequest

operation = Operations("Recall", "Find what matters now.")
_QUESTION = Body(examples=[{"user_id": "emma", "query": "What can't she eat?"}])


@operation("POST /v1/search", Rights.READ)
def search(caller: Caller, request: Annotated[SearchRequest, _QUESTION]) -> Hits:
    """Memories by meaning and by keyword, best first, each with its score explained."""
    return Hits.model_construct(
        items=caller.engine.recall.search(caller.tenant_of(request.user_ids), caller.narrowed(request))
    )


@operation("POST /v1/search/image", Rights.READ, payload=Payload.FILE_IN_JSON, waits=True)
def search_by_image(caller: Caller, request: ImageSearch) -> Hits:
    """Memories whose pictures look like the example. The example is not stored."""
    tenant = caller.tenant_of(request.user_ids)
    try:
        image = base64.b64decode(request.image, validate=True)
    except ValueError:
        raise InvalidInputError("image: must be plain Base64, with no `data:` prefix and no line breaks") from None
    return Hits.model_construct(items=caller.engine.recall.search(tenant, caller.narrowed(request), image))


@operation("POST /v1/context", Rights.READ)
def context(caller: Caller, request: Annotated[ContextRequest, _QUESTION]) -> Context:
    """A block for the prompt, within `max_tokens`: constraints, relevant memories, working memory, the last turns."""
    return build_context(caller.engine.recall, caller.tenant_of(request.user_ids), caller.narrowed(request))


@operation("POST /v1/context/parts", Rights.READ)
def context_parts(caller: Caller, request: Annotated[ContextRequest, _QUESTION]) -> ContextParts:
    """All that a block could hold, for callers who pack it themselves. Report what you use to `/v1/recalls`."""
    return caller.engine.recall.context_parts(caller.tenant_of(request.user_ids), caller.narrowed(request))


@operation("POST /v1/recalls", Rights.READ, status=204)
def count_recalls(caller: Caller, recalled: Recalled) -> None:
    """Count memories as used, which slows their decay. Best effort."""
    caller.engine.recall.recalled(caller.scope(recalled.user_id), recalled.memory_ids)
