"""Gathers all that a context block could hold. `packing.pack` cuts it to size, perhaps in another process."""

from collections.abc import Sequence

from nightfold.language.cues import is_small_talk
from nightfold.language.encoders.base import Vectors
from nightfold.query.block import preferences, session
from nightfold.query.block.constraints import CLEARLY, ConstraintFilter
from nightfold.query.block.lines import LEADING, Lines, View, as_hit, dropped
from nightfold.query.block.relevance import Relevance
from nightfold.query.block.topics import Topic, Topics
from nightfold.query.columns import NOWHERE
from nightfold.query.finder import Finder, Search
from nightfold.query.hits import hit_of
from nightfold.query.mirror import Mirror
from nightfold.query.question import Question
from nightfold.query.selection import Result
from nightfold.query.visibility import allowed_rows
from nightfold.schemas.base import utc_now
from nightfold.schemas.memories import Kind, LinkType, Memory
from nightfold.schemas.search import Candidate, ContextParts, ContextRequest, Hit, SearchRequest
from nightfold.schemas.settings.combined import Settings

_TOKENS_A_HIT, _FEWEST_HITS = 20, 10
# The characters of a leading line, for each token of the block, and their bounds.
_LINE_SHARE, _SHORTEST_LINE, _LONGEST_LINE = 0.5, 300, 2000
# A cosine to "Thanks, bye!" that only its translations reach.
_SMALL_TALK = 0.78
# The cosine to food from which a lookup is about that. "Where do I work?" comes close to clearly.
_SURELY = 0.45
# A statement with this score is likely what the request is after.
_ANSWER = 0.5
# How like a request a preference must be: where it has no answer among the hits, and where it has.
_REMOTE, _NEAR = 0.15, 0.35


class Gatherer:
    """For one request."""

    def __init__(
        self, finder: Finder, topics: Topics, settings: Settings, mirrors: list[Mirror], request: ContextRequest
    ) -> None:
        self._finder, self._topics, self._mirrors, self._request = finder, topics, mirrors, request
        self._least = settings.context_min_score
        self._filters = SearchRequest(
            **request.model_dump(include={"query", "user_id", "where", "project", "rerank", "now"}),
            limit=min(max(request.max_tokens // _TOKENS_A_HIT, _FEWEST_HITS), settings.max_hits),
        )
        self._parts, self._dropped = ContextParts(), list[Candidate]()

    def gather(self, pending: Sequence[Memory]) -> ContextParts:
        request, parts = self._request, self._parts
        # A block has room for more than the best match, so any good one of the archive may enter.
        search = self._finder.prepare(self._mirrors, self._filters, session_id=request.session_id, archive_share=0)
        wants_memories = bool(request.query.strip()) and not self._is_small_talk(search)
        results = self._finder.find(self._mirrors, search) if wants_memories else []
        # The first user's constraints come before those of a team that shares its knowledge.
        views = {mirror: self._add_constraints(mirror, search, results) for mirror in self._mirrors}
        if wants_memories:
            self._add_memories(views, search, results)
        if request.session_id is not None:
            # A time to live runs on the real clock, whatever the request's `now`.
            parts.working = session.working_values(self._mirrors[0], self._filters, request.session_id, utc_now())
            parts.turns = session.last_turns(self._mirrors[0], self._filters, request.session_id, pending)
        parts.dropped = self._dropped if request.explain else None
        return parts

    def _is_small_talk(self, search: Search) -> bool:
        if is_small_talk(self._request.query):
            return True
        # The lexicons know the small talk of their own languages.
        is_foreign = search.text_vector is not None and search.question.language is None
        return is_foreign and self._likeness(search, Topic.SMALL_TALK) >= _SMALL_TALK

    def _likeness(self, search: Search, topic: Topic) -> float:
        return 0 if search.text_vector is None else self._topics.likeness(search.text_vector, topic)

    def _add_constraints(self, mirror: Mirror, search: Search, results: list[Result]) -> View:
        with mirror.lock:
            allowed = allowed_rows(mirror, self._filters)
        scores = {row: r.score for r in reversed(results) if r.mirror is mirror for row in (r.row, r.unit)}
        view = View(mirror, allowed, rows := set[int]())
        for row, memory, objection in ConstraintFilter(self._topics, search).constraints(view, scores):
            rows.add(row)
            if objection:
                left_out = Candidate(section="constraints", memory_id=memory.id, text=memory.text, reason=objection)
                self._dropped.append(left_out)
                continue
            self._parts.constraints.append(memory)
            with mirror.lock:
                rivals = filter(
                    view.allows, (mirror.rows.get(i, NOWHERE) for i in memory.linked(LinkType.CONFLICTS_WITH))
                )
                self._parts.rivals += map(mirror.memory, rivals)
        return view

    def _add_memories(self, views: dict[Mirror, View], search: Search, results: list[Result]) -> None:
        """Warnings, the best answers, the preferences, and then the other hits."""
        length = min(max(round(_LINE_SHARE * self._request.max_tokens), _SHORTEST_LINE), _LONGEST_LINE)
        lines = Lines(search.question, length)
        relevant = self._relevant(results, search.question)
        is_lookup = search.question.is_lookup
        is_answered = is_lookup and any(_answers_request(*found) for found in relevant)
        if self._likeness(search, Topic.FOOD) >= (_SURELY if is_answered else CLEARLY):
            self._add_reactions(lines, views)
        answers = [(result, hit) for result, hit in relevant if is_lookup or _answers_request(result, hit)]
        for result, hit in answers[:LEADING]:
            lines.add_found(views[result.mirror], result, hit)
        if is_lookup and not search.question.looks_back:
            for result, _ in answers[:LEADING]:
                lines.add_last_word(views[result.mirror], result.unit)
        if search.text_vector is not None:
            self._add_preferences(lines, views, search.question, search.text_vector, answered=bool(answers))
        for result, hit in relevant:
            lines.add_found(views[result.mirror], result, hit)
        self._parts.hits, rivals = lines.finish()
        self._parts.rivals += rivals
        self._dropped += lines.dropped

    def _relevant(self, results: list[Result], question: Question) -> list[tuple[Result, Hit]]:
        """The hits that are worth a line, however much room there is."""
        relevance, relevant = Relevance(question, self._least), []
        # One that is presumed comes with the line that it disputes, and takes no place from the next match.
        for result in sorted(results, key=lambda result: result.presumed):
            if isinstance(verdict := relevance.judge(result), Hit):
                relevant.append((result, verdict))
            elif self._request.explain:
                self._dropped.append(dropped(hit_of(result), verdict))
        if question.is_lookup:
            return relevant
        # A habit says more than any one of the requests that it was seen in.
        quoted = {turn for _, hit in relevant if hit.kind == Kind.PATTERN for turn in hit.evidence}
        return [(result, hit) for result, hit in relevant if not (result.is_turn and hit.id in quoted)]

    def _add_reactions(self, lines: Lines, views: dict[Mirror, View]) -> None:
        sample = self._topics.centre(Topic.REACTION)
        for view in views.values():
            for found in preferences.reactions(view, sample, self._finder.nominate):
                _add_standing(lines, view, found, "The request is about food, and it may tell of a need.", warns=True)

    def _add_preferences(
        self, lines: Lines, views: dict[Mirror, View], question: Question, vector: Vectors, *, answered: bool
    ) -> None:
        least = _NEAR if question.is_lookup or answered else _REMOTE
        advice = None if question.is_lookup else self._topics.centre(Topic.ADVICE)
        for view in views.values():
            nearest = preferences.nearest(view, question.terms, vector, advice, self._finder.nominate, least)
            # What a lookup is after is among its hits.
            for found in nearest[:1] if question.is_lookup else nearest:
                _add_standing(lines, view, found, "It is among the standing facts nearest to the request.")


def _answers_request(result: Result, hit: Hit) -> bool:
    """An old request like this one matches best of all, and is no answer to it. Nor is a pattern, which quotes some."""
    return hit.score >= _ANSWER and not result.asks and hit.kind != Kind.PATTERN


def _add_standing(lines: Lines, view: View, found: preferences.Standing, reason: str, *, warns: bool = False) -> None:
    with view.mirror.lock:
        memory = view.mirror.memory(found.row) if view.allows(found.row) else None
    if memory:
        lines.add_standing(view, found.row, as_hit(memory, min(found.likeness, 1), reason), warns=warns)
