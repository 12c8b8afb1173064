"""Search over any store: it nominates candidates, and everything that decides their order happens here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from nightfold.language.analyzer import analyze
from nightfold.language.encoders.base import Encoder, Reranker, Vectors
from nightfold.query import layers
from nightfold.query.filters import conditions
from nightfold.query.mirror import Mirror
from nightfold.query.mirrors import Mirrors
from nightfold.query.nomination import Nominees, Scored, nominate
from nightfold.query.question import Question, read_question
from nightfold.query.ranking import rank
from nightfold.query.rerank import RERANKED, rerank
from nightfold.query.selection import Result, Selector, ordered
from nightfold.query.visibility import allowed_rows, moment_of
from nightfold.query.weights import Weights
from nightfold.schemas.base import Scope, utc_now
from nightfold.schemas.errors import InvalidInputError
from nightfold.schemas.memories import Memory
from nightfold.schemas.search import ContextParts, ContextRequest, Hit, SearchRequest
from nightfold.schemas.settings.combined import Settings
from nightfold.storage.shelves import Shelves
from nightfold.storage.store import Store

_DEEPER, _DEEPEST = 8, 10_000
_TOKENS_A_HIT, _FEWEST_CONTEXT_HITS = 25, 10
_NO_ROWS = Scored(np.empty(0, np.intp), np.empty(0, np.float32))


@dataclass(frozen=True, slots=True)
class _Search:
    request: SearchRequest
    question: Question
    text_vector: Vectors | None
    image_vector: Vectors | None


class Searcher:
    """Safe across threads. The models are loaded by the first search that needs them."""

    def __init__(
        self,
        store: Store,
        shelves: Shelves,
        settings: Settings,
        encoder: Callable[[], Encoder],
        reranker: Callable[[], Reranker],
    ) -> None:
        self._store, self._settings, self._encoder, self._reranker = store, settings, encoder, reranker
        self.mirrors = Mirrors(store, shelves, settings)
        self.weights = Weights()

    def search(self, tenant: str, request: SearchRequest, image_vector: Vectors | None = None) -> list[Hit]:
        if not request.query.strip() and image_vector is None:
            raise InvalidInputError("The query is blank. Give words to search for, or list memories with `memories`.")
        return self._hits(self._current(tenant, request.user_ids), request, image_vector)

    def context_parts(self, tenant: str, request: ContextRequest, pending: Sequence[Memory] = ()) -> ContextParts:
        mirrors = self._current(tenant, request.user_ids)
        search = SearchRequest(
            **request.model_dump(include={"query", "user_id", "where", "project", "rerank", "now"}),
            limit=min(max(request.max_tokens // _TOKENS_A_HIT, _FEWEST_CONTEXT_HITS), self._settings.max_hits),
            min_score=self._settings.context_min_score,
        )
        hits = self._hits(mirrors, search, None) if request.query.strip() else []
        # The first user's constraints come before those of a team that shares its knowledge.
        constraints = [
            found for mirror in mirrors for found in layers.by_urgency(layers.constraints(mirror, search), hits)
        ]
        terms, by_user = set(analyze(request.query)), dict(zip(request.user_ids, mirrors, strict=True))
        # Small talk is a little like any query.
        telling = (hit for hit in hits if hit.kind != "episode" or hit.score >= 2 * self._settings.context_min_score)
        shortened = (layers.shortened(hit, by_user[hit.user_id], terms) for hit in telling)
        parts = ContextParts(constraints=constraints, hits=[hit for hit in shortened if hit])
        for mirror in mirrors:
            parts.rivals += layers.rivals(mirror, search, [*parts.constraints, *parts.hits])
        if request.session_id is not None:
            # A time to live runs on the real clock, whatever the request's `now`.
            parts.working = layers.working_values(mirrors[0], search, request.session_id, utc_now())
            parts.turns = layers.last_turns(mirrors[0], search, request.session_id, pending)
        return parts

    def _current(self, tenant: str, user_ids: list[str]) -> list[Mirror]:
        return [self.mirrors.current(Scope(tenant, user_id)) for user_id in user_ids]

    def _hits(self, mirrors: list[Mirror], request: SearchRequest, image_vector: Vectors | None) -> list[Hit]:
        # A filter that cannot work is refused even where there is nothing to filter.
        conditions(request.where)
        if not (mirrors := [mirror for mirror in mirrors if mirror.rows]):
            return []
        speakers = {speaker for mirror in mirrors for speaker in list(mirror.speakers)}
        question = read_question(request.query, request.now or utc_now(), speakers, reword=self.weights.reword)
        text_vector = self._encoder().query(question.meaning) if request.query.strip() else None
        search = _Search(request, question, text_vector, image_vector)
        count = max(request.limit, RERANKED if request.rerank else 0)
        results = ordered([result for mirror in mirrors for result in self._results(mirror, search, count)])
        if request.rerank and results and text_vector is not None:
            rerank(results, question, self._reranker(), self.weights.rerank)
            results = ordered(results)
        return [_hit(result) for result in results[: request.limit] if result.score >= (request.min_score or 0)]

    def _results(self, mirror: Mirror, search: _Search, count: int) -> list[Result]:
        """Goes deeper if repeats of one thing have filled the candidates."""
        depth = max(self.weights.depth, 2 * count)
        while True:
            results, exhaustive = self._results_at(mirror, search, count, depth)
            depth *= _DEEPER
            if exhaustive or len(results) >= count or depth > _DEEPEST:
                return results

    def _results_at(self, mirror: Mirror, search: _Search, count: int, depth: int) -> tuple[list[Result], bool]:
        request, question = search.request, search.question
        with mirror.lock:
            allowed, revision, capacity = allowed_rows(mirror, request), mirror.revision, mirror.columns.capacity
        if not allowed.any():
            return [], True
        # The lock is free while the store works, which may be over a network.
        nominees, pictures = Nominees(_NO_ROWS, _NO_ROWS, exhaustive=True), None
        if search.text_vector is not None:
            nominees = nominate(self._store, mirror, allowed, question.terms, search.text_vector, "text", depth)
            cosines = self._encoder().calibrated(nominees.vector.scores, query=True)
            nominees = nominees._replace(vector=Scored(nominees.vector.rows, cosines))
        if search.image_vector is not None:
            pictures = nominate(self._store, mirror, allowed, (), search.image_vector, "image", depth).vector
        with mirror.lock:
            if (mirror.revision, mirror.columns.capacity) != (revision, capacity):
                allowed = allowed_rows(mirror, request)
            ranking = rank(mirror, allowed, question, nominees, pictures, self.weights)
            results = Selector(mirror, allowed, ranking, moment_of(request)).select(count, question, self.weights)
        return results, nominees.exhaustive or int(np.count_nonzero(allowed)) <= len(nominees.vector.rows)


def _hit(result: Result) -> Hit:
    hit = Hit.model_validate_json(b'{"score":0,' + result.body[1:])
    hit.score = result.score
    hit.explain = {"relevance": result.relevance, "decay": result.decay, "heat": result.heat} | result.signals
    if result.exact:
        hit.explain["identifier"] = 1.0
    hit.outdated = result.doubted
    if result.replaced_at is not None:
        hit.outdated, hit.valid_until = True, datetime.fromtimestamp(result.replaced_at, UTC)
    return hit
