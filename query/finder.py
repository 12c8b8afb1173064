"""One search: the store nominates candidates, and everything that decides their order happens here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from nightfold.language.encoders.base import Encoder, Reranker, Vectors
from nightfold.query.columns import Mask
from nightfold.query.evidence import rarest_terms
from nightfold.query.mirror import Mirror
from nightfold.query.nomination import Nominees, Scored, nominate
from nightfold.query.period import rows_of_period
from nightfold.query.question import Question, read_question, terms_of_name
from nightfold.query.ranking import rank
from nightfold.query.rerank import RERANKED, rerank
from nightfold.query.selection import Result, Selector, ordered
from nightfold.query.visibility import allowed_rows, cold_rows, moment_of
from nightfold.query.weights import Weights
from nightfold.schemas.base import utc_now
from nightfold.schemas.search import SearchRequest
from nightfold.storage.snapshot import NO_ROWS
from nightfold.storage.store import Space

_DEEPER, _DEEPEST = 8, 10_000
_SHALLOW = 40


@dataclass(frozen=True, slots=True)
class Search:
    request: SearchRequest
    question: Question
    text_vector: Vectors | None
    image_vector: Vectors | None
    session_id: str | None
    """Of the conversation that is going on."""
    archive_share: float
    """The archive answers if its best match has this share of the best score."""


class Finder:
    """Safe across threads."""

    def __init__(self, encoder: Callable[[], Encoder], reranker: Callable[[], Reranker]) -> None:
        self._encoder, self._reranker = encoder, reranker
        self.weights = Weights()

    def prepare(
        self,
        mirrors: list[Mirror],
        request: SearchRequest,
        image_vector: Vectors | None = None,
        session_id: str | None = None,
        archive_share: float = 0.9,
    ) -> Search:
        speakers = {speaker for mirror in mirrors for speaker in list(mirror.speakers)}
        now = request.now or utc_now().astimezone(mirrors[0].zone)
        question = read_question(request.query, now, speakers, _own_names(mirrors[0]), reword=self.weights.reword)
        has_topic = request.query.strip() and not question.recap and any(mirror.rows for mirror in mirrors)
        text_vector = self._encoder().query(question.meaning) if has_topic else None
        return Search(request, question, text_vector, image_vector, session_id, archive_share)

    def find(self, mirrors: list[Mirror], search: Search) -> list[Result]:
        request = search.request
        count = max(request.limit, RERANKED if request.rerank else 0)
        results = ordered([result for mirror in mirrors for result in self._results(mirror, search, count)])
        if request.rerank and results and search.text_vector is not None:
            rerank(results, search.question, self._reranker(), self.weights.rerank)
            results = ordered(results)
        return results[: request.limit]

    def nominate(
        self, mirror: Mirror, allowed: Mask, terms: Sequence[str], vector: Vectors, depth: int = _SHALLOW
    ) -> Nominees:
        """With cosines on the default model's scale. The mirror's lock is free, since this may take a network."""
        nominees = nominate(mirror, allowed, rarest_terms(terms, mirror), vector, Space.TEXT, depth)
        cosines = self._encoder().calibrated(nominees.vector.scores, query=True)
        return nominees._replace(vector=Scored(nominees.vector.rows, cosines))

    def _results(self, mirror: Mirror, search: Search, count: int) -> list[Result]:
        """Goes deeper if repeats of one thing have filled the candidates."""
        depth = max(self.weights.depth, 2 * count)
        while True:
            results, is_enough = self._results_at(mirror, search, count, depth)
            depth *= _DEEPER
            if is_enough or depth > _DEEPEST:
                return results

    def _results_at(self, mirror: Mirror, search: Search, count: int, depth: int) -> tuple[list[Result], bool]:
        request, question = search.request, search.question
        with mirror.lock:
            allowed, revision, capacity = _allowed(mirror, search), mirror.revision, mirror.columns.capacity
        if not allowed.any():
            return [], True
        nominees, pictures = Nominees(NO_ROWS, NO_ROWS, exhaustive=True), None
        if search.text_vector is not None:
            nominees = self.nominate(mirror, allowed, question.terms, search.text_vector, depth)
        if search.image_vector is not None:
            pictures = nominate(mirror, allowed, (), search.image_vector, Space.IMAGE, depth).vector
        with mirror.lock:
            if (mirror.revision, mirror.columns.capacity) != (revision, capacity):
                allowed = _allowed(mirror, search)
            ranking = rank(mirror, allowed, question, nominees, pictures, self.weights)
            selector = Selector(mirror, allowed, cold_rows(mirror, request), ranking, moment_of(request))
            results = selector.select(count, question, self.weights, search.archive_share)
        exhausted = nominees.exhaustive or int(np.count_nonzero(allowed)) <= len(nominees.vector.rows)
        return results, exhausted or len(results) + selector.passed_over >= count


def _allowed(mirror: Mirror, search: Search) -> Mask:
    allowed = allowed_rows(mirror, search.request)
    return rows_of_period(mirror, allowed, search.question, search.session_id) if search.question.recap else allowed


def _own_names(mirror: Mirror) -> set[str]:
    """What the user has said that they are called, and their id if no text uses that word for anything else."""
    with mirror.lock:
        user_id = mirror.scope.user_id
        is_free = not mirror.speakers and not any(map(mirror.vocabulary.count, terms_of_name(user_id)))
        return {*mirror.own_names.values(), *([user_id] if is_free and user_id.isalpha() else [])}
