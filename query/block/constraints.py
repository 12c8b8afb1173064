"""Which constraints a request calls for. A person's own needs always come; in doubt, so does the rest."""

from functools import cached_property
from typing import NamedTuple

from nightfold.language.analyzer import analyze
from nightfold.query.block.clauses import statements
from nightfold.query.block.lines import View
from nightfold.query.block.severity import Severity, severity_of
from nightfold.query.block.topics import IN_PERSON, WORK, Topic, Topics
from nightfold.query.finder import Search
from nightfold.query.labels import type_label
from nightfold.query.mirror import Mirror
from nightfold.schemas.claims import MemoryType
from nightfold.schemas.memories import Kind, Memory

# Cosines to a topic's samples: a text is clearly on it from the first, and has nothing to do with it below the second.
CLEARLY, REMOTELY = 0.3, 0.2
# Lower than that: to leave out a child's allergy costs far more than to show it.
_BODILY = 0.25
# A rule is for one kind of work if it is this much nearer to that than to any rule on how to answer.
_MARGIN = 0.1
# With this score as a hit, it bears on the request whatever its topic.
_MATCHES = 0.3
# A rule that has not been looked at yet is shown, so a block need not wait for hundreds.
_MOST_EMBEDDED = 32
_JOINED = "It is a clause of another constraint's sentence, and goes with that."


class Constraint(NamedTuple):
    row: int
    memory: Memory
    objection: str | None
    """Why it gets no line."""


class ConstraintFilter:
    """Orders the constraints for one request, and says which do not apply to it."""

    def __init__(self, topics: Topics, search: Search) -> None:
        self._topics, self._vector, self._terms = topics, search.text_vector, set(search.question.terms)
        self._embedded = 0

    def constraints(self, view: View, scores: dict[int, float]) -> list[Constraint]:
        """The most urgent first. `scores` are those of the hits, by row."""
        mirror = view.mirror
        with mirror.lock:
            rows = filter(view.allows, mirror.labels.rows(type_label(MemoryType.USER_CONSTRAINT)).tolist())
            clauses = {row: fact for row in rows if (fact := mirror.memory(row)).kind == Kind.FACT}
            found = statements(view, clauses)
            scores = {row: scores.get(row) or scores.get(mirror.columns.turn.item(row), 0) for row in found}

        def order(row: int) -> tuple[Severity, float, float, int]:
            severity, sources = severity_of(found[row]), found[row].sources
            start, _ = next((source.span for source in sources if source.span), (0, 0))
            score = scores[row] if severity <= Severity.OTHERS_NEED else 0
            return severity, score, found[row].valid_from.timestamp(), -start

        return [
            Constraint(row, found[row], None if scores[row] >= _MATCHES else self._objection(mirror, row, found[row]))
            for row in sorted(found, key=order, reverse=True)
        ] + [Constraint(row, clause, _JOINED) for row, clause in clauses.items() if row not in found]

    def _objection(self, mirror: Mirror, row: int, constraint: Memory) -> str | None:
        severity = severity_of(constraint)
        if severity not in (Severity.RULE, Severity.OTHERS_NEED) or self._terms.intersection(analyze(constraint.text)):
            return None
        with mirror.lock:
            if severity == Severity.RULE and mirror.conversations.is_said_to_the_user(mirror.columns.turn.item(row)):
                return "It is someone else's rule, and the request does not bear on it."
        if self._vector is None:
            return None
        if severity == Severity.OTHERS_NEED:
            bears = max(self._request[topic] for topic in IN_PERSON) >= _BODILY
            return None if bears else "It is someone else's need, and the request does not bear on it."
        if max(self._request.values()) < CLEARLY or (work := self._work_of(mirror, row, constraint)) is None:
            return None
        is_near = self._request[work] >= max(REMOTELY, max(self._request.values()) / 3)
        return None if is_near else f"It is a rule on {work.name.lower()}, and the request is about something else."

    @cached_property
    def _request(self) -> dict[Topic, float]:
        assert self._vector is not None
        return {topic: self._topics.likeness(self._vector, topic) for topic in WORK}

    def _work_of(self, mirror: Mirror, row: int, rule: Memory) -> Topic | None:
        """None for a rule that may hold for any request."""
        if (vector := mirror.vectors.get(row)) is None:
            if self._embedded == _MOST_EMBEDDED:
                return None
            self._embedded += 1
            vector = mirror.vectors[row] = self._topics.vector(rule.text)
        likeness = {topic: self._topics.likeness(vector, topic) for topic in WORK}
        work = max(likeness, key=likeness.__getitem__)
        return work if likeness[work] >= max(CLEARLY, self._topics.likeness(vector, Topic.MANNER) + _MARGIN) else None
