"""Has the workers extract facts again from the stored episodes."""

from collections import defaultdict
from collections.abc import Iterator

from nightfold.engine.local import Engine
from nightfold.engine.pipeline import Progress
from nightfold.schemas.base import Scope
from nightfold.schemas.commands import Rebuild
from nightfold.schemas.stored import episode_id
from nightfold.storage.paging import batched
from nightfold.storage.shelves import tenant_key
from nightfold.storage.store import Selection


def rebuild(
    engine: Engine,
    tenant: str | None,
    user_id: str | None = None,
    *,
    failed_only: bool = False,
    progress: Progress | None = None,
) -> int:
    """Return how many turns were read again. One batch is in the log at a time, so live turns do not wait long."""
    failed: defaultdict[Scope, list[str]] = defaultdict(list)
    for job in engine.shelves.failed_extractions.find() if failed_only else ():
        failed[job.scope].append(episode_id(job.scope, job.event_id))
    states = engine.shelves.scopes.find(owner=tenant and tenant_key(tenant))
    scopes = [Scope(tenant, user_id)] if tenant and user_id else [state.scope for state in states if not state.empty]
    turns = 0
    for done, scope in enumerate(scopes):
        ids = failed[scope] if failed_only else list(_spoken_turns(engine, scope))
        for place, batch in enumerate(batched(ids, engine.settings.batch_size)):
            engine.pipeline.execute(Rebuild(**scope._asdict(), episode_ids=list(batch)))
            turns += len(batch)
            if progress:
                progress(done * len(ids) + place * engine.settings.batch_size + len(batch), len(scopes) * len(ids))
    return turns


def _spoken_turns(engine: Engine, scope: Scope) -> Iterator[str]:
    return (row.id for row in engine.store.find(scope, Selection(kinds=["episode"])) if row.role == "user")
