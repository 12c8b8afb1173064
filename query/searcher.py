"""Search and context over any store."""

from collections.abc import Callable, Sequence
from functools import cache

from nightfold.language.encoders.base import Encoder, Reranker, Vectors
from nightfold.query.block.topics import Topics
from nightfold.query.filters import conditions
from nightfold.query.finder import Finder
from nightfold.query.hits import hit_of
from nightfold.query.mirror import Mirror
from nightfold.schemas.base import Scope
from nightfold.schemas.errors import InvalidInputError
from nightfold.schemas.memories import Memory
from nightfold.schemas.search import ContextParts, ContextRequest, Hit, SearchRequest
from nightfold.schemas.settings.combined import Settings
from nightfold.storage.ledger_tables import LedgerTables
from nightfold.storage.snapshots import SnapshotCache
from nightfold.storage.store import Store


class Searcher:
    """Safe across threads. The models are loaded by the first search that needs them."""

    def __init__(
        self,
        store: Store,
        tables: LedgerTables,
        mirrors: SnapshotCache[Mirror],
        settings: Settings,
        encoder: Callable[[], Encoder],
        reranker: Callable[[], Reranker],
    ) -> None:
        self._settings, self._topics = settings, Topics(encoder)
        self._store, self._tables, self._mirrors = store, tables, mirrors
        self.finder = Finder(cache(encoder), reranker)

    def mirror(self, scope: Scope) -> Mirror:
        """Checked against the ledger, so it has every write that was confirmed."""
        return self._mirrors.current(self._store, scope, lambda: self._tables.state(scope).revision)

    def search(self, tenant: str, request: SearchRequest, image_vector: Vectors | None = None) -> list[Hit]:
        if not request.query.strip() and image_vector is None:
            raise InvalidInputError("The query is blank. Give words to search for, or list memories with `memories`.")
        mirrors = self._current(tenant, request)
        results = self.finder.find(mirrors, self.finder.prepare(mirrors, request, image_vector))
        return [hit_of(result) for result in results if result.score >= (request.min_score or 0)]

    def context_parts(self, tenant: str, request: ContextRequest, pending: Sequence[Memory] = ()) -> ContextParts:
        from nightfold.query.block.gather import Gatherer  # A process that only searches is spared its modules.

        mirrors = self._current(tenant, request)
        return Gatherer(self.finder, self._topics, self._settings, mirrors, request).gather(pending)

    def _current(self, tenant: str, request: SearchRequest | ContextRequest) -> list[Mirror]:
        # A filter that cannot work is refused even where there is nothing to filter.
        conditions(request.where)
        return [self.mirror(Scope(tenant, user_id)) for user_id in request.user_ids]
