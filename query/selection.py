"""Turns ranked units into distinct results. A fact and its episode are one, and the outdated follows the current."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from nightfold.query.columns import EPISODE, NOWHERE, Mask
from nightfold.query.mirror import Mirror
from nightfold.query.question import Question
from nightfold.query.ranking import Ranking, decay_and_heat, relevance_of
from nightfold.query.weights import Weights

# A fact that matches this nearly as well as its turn is what the query was about.
_ABOUT = 0.9
# The share of a turn's terms with which a fact may stand in for it.
_GIST = 0.4
_OUTDATED, _HARDLY = 0.9, 0.5
# The least score with which an archived memory is a hit.
_GOOD_MATCH = 0.2


@dataclass(slots=True)
class Result:
    mirror: Mirror
    row: int
    unit: int
    evidence: float
    signals: dict[str, float]
    exact: bool
    rarities: Mapping[str, float]
    """Of the terms that count as a match."""
    replaced_at: float | None = None
    """Set for an episode that states a value which is no longer current."""
    doubted: bool = False
    """It states a value that a later fact probably replaces."""
    inherited: bool = False
    """What matched is an earlier statement, which it replaces or probably does."""
    presumed: bool = False
    """It hardly matches by itself, and only probably replaces what does."""
    successor: "Result | None" = None
    decay: float = 1.0
    heat: float = 1.0
    relevance: float = 0.0
    body: bytes = field(init=False)
    """Taken under the mirror's lock, since the row may be removed before it is returned."""
    asks: bool = field(init=False)
    """It was said along with a question."""
    is_turn: bool = field(init=False)

    def __post_init__(self) -> None:
        self.body, self.asks = self.mirror.body(self.row), self.mirror.columns.asks.item(self.unit)
        self.is_turn = self.mirror.columns.kind.item(self.row) == EPISODE

    @property
    def score(self) -> float:
        return min(self.relevance * self.decay * self.heat, 1.0)


class Selector:
    """For one scope and one search. Its user holds the mirror's lock."""

    def __init__(self, mirror: Mirror, allowed: Mask, cold: Mask, ranking: Ranking, at: float) -> None:
        self._mirror, self._ranking, self._at = mirror, ranking, at
        self._allowed = self._with_archive = allowed
        self._hot = allowed & ~cold
        self._results: dict[int, Result] = {}
        self._told: dict[int, Result] = {}
        """By fact: the result that already tells it."""
        self.passed_over = 0
        """How many candidates were left in the archive."""

    def select(self, count: int, question: Question, weights: Weights, archive_share: float) -> list[Result]:
        """The archive answers if its best match has this share of the best score."""
        ranking, rarities = self._ranking, self._ranking.matcher.rarities
        decay, heat = decay_and_heat(self._mirror, ranking.units, question, weights)
        scores = relevance_of(ranking.evidence) * decay * heat + 2 * ranking.exact
        cold = self._with_archive[ranking.units] & ~self._hot[ranking.units]
        archive_answers = scores[cold].max(initial=0) >= archive_share * scores.max(initial=0)
        # A block has a least score of its own, for all tiers alike.
        least = _GOOD_MATCH if archive_share else 0
        for place in np.argsort(-scores, kind="stable").tolist():
            if len(self._results) >= count:
                break
            unit = int(ranking.units[place])
            self._allowed = self._with_archive if archive_answers and scores[place] >= least else self._hot
            if cold[place] and not self._allowed[unit]:
                self.passed_over += 1
                if unit not in self._mirror.facts_of:
                    continue
            signals = {name: values.item(place) for name, values in ranking.signals.items()}
            evidence, exact = ranking.evidence.item(place), ranking.exact.item(place)
            result = Result(self._mirror, unit, unit, evidence, signals, exact, rarities)
            if (lapses_at := self._mirror.columns.lapses_at.item(unit)) <= min(question.now.timestamp(), self._at):
                result.replaced_at = lapses_at
            self._consider(result)
        results = list(self._results.values())
        rows = np.array([result.row for result in results], np.intp)
        for result, *factors in zip(results, *decay_and_heat(self._mirror, rows, question, weights), strict=True):
            result.decay, result.heat = map(float, factors)
        return results

    def _consider(self, result: Result) -> None:
        if self._mirror.columns.kind[result.unit] != EPISODE:
            passes_on = not self._allowed[result.unit] and self._is_replaced(result.unit)
            self._add_fact(result.unit, replace(result, evidence=result.evidence * _ABOUT) if passes_on else result)
        elif facts := self._mirror.facts_of.get(result.unit):
            self._consider_turn(result, facts)
        else:
            self._results[result.row] = result

    def _consider_turn(self, result: Result, facts: list[int]) -> None:
        match = self._ranking.matcher.match
        enough = _ABOUT * max(map(match, (result.unit, *facts)))
        about = [fact for fact in facts if match(fact) >= enough]
        if not self._allowed[result.unit]:
            # The turn has gone cold, and its standing facts have not.
            self._add_facts(about, result)
            return
        if replaced := [fact for fact in facts if self._is_replaced(fact)]:
            if not (set(about).isdisjoint(replaced) and self._add_facts(about, result)):
                self._add_outdated(result, replaced, _ABOUT * enough)
            return
        doubted = [fact for fact in facts if self._challenger(fact)]
        result.doubted = bool(doubted)
        if not set(about).isdisjoint(doubted):
            challenger = self._challenger(next(fact for fact in about if fact in doubted))
            result.successor = self._add_fact(challenger, replace(result, inherited=True))
        # A turn tells all of its facts that the query is about, and only the turn holds its picture.
        attached = self._mirror.columns.has_attachment[result.unit]
        if len(about) == 1 and not attached and self._is_gist(about[0], result.unit) and self._add_facts(about, result):
            return
        heirs = [self._mirror.heir(fact, self._at) for fact in facts]
        if attached or not all(heir in self._results for heir in heirs):
            self._results[result.row] = result
            for heir in heirs:
                self._told.setdefault(heir, result)

    def _add_outdated(self, result: Result, replaced: list[int], enough: float) -> None:
        """If the outdated statement is what matched, the current one comes in above it."""
        mirror = self._mirror
        for fact in replaced:
            # An edited fact no longer has the words that matched.
            if self._ranking.matcher.match(fact) >= enough or mirror.heir(fact, self._at) in mirror.edited_at:
                result.successor = self._add_fact(fact, result) or result.successor
        result.replaced_at = min(map(mirror.replaced_at, replaced))
        result.evidence *= _OUTDATED
        self._results[result.row] = result

    def _add_facts(self, facts: list[int], found: Result) -> bool:
        added = [self._add_fact(fact, found) for fact in facts]
        return any(added)

    def _add_fact(self, fact: int, found: Result, depth: int = 1) -> Result | None:
        """Add the fact that now stands in this one's place. Returns the result that tells it, if any may."""
        row = self._mirror.heir(fact, self._at)
        if not self._allowed[row]:
            return None
        if row not in self._told:
            added = self._told[row] = self._results[row] = Result(
                self._mirror, row, found.unit, found.evidence, dict(found.signals), found.exact, found.rarities
            )
            added.inherited = found.inherited or self._is_replaced(fact)
            match = self._ranking.matcher.match
            added.presumed = found.inherited and match(row) < _HARDLY * match(found.unit)
            if challenger := self._challenger(row):
                added.doubted = True
                added.successor = (
                    self._add_fact(challenger, replace(found, inherited=True), depth - 1) if depth else None
                )
        return self._told[row]

    def _challenger(self, fact: int) -> int:
        columns = self._mirror.columns
        challenger: int = columns.challenger.item(self._mirror.heir(fact, self._at))
        return challenger if self._allowed[challenger] and columns.first_said[challenger] <= self._at else NOWHERE

    def _is_gist(self, fact: int, turn: int) -> bool:
        """Of a long turn, the answer may well stand in the sentence next to the one that matches."""
        return bool(self._mirror.columns.size[fact] >= _GIST * self._mirror.columns.size[turn])

    def _is_replaced(self, fact: int) -> bool:
        return self._mirror.replaced_at(fact) <= self._at


def ordered(results: list[Result]) -> list[Result]:
    """Give each its relevance, and sort them. An exact identifier comes first."""
    for result in results:
        relevance = relevance_of(result.evidence)
        result.relevance = (1 + relevance) / 2 if result.exact else relevance
    if exact := [result.score for result in results if result.exact]:
        _keep_below([result for result in results if not result.exact], min(exact))
    for result in sorted(results, key=_links_ahead):
        if result.successor:
            _keep_below([result], result.successor.score)
    return sorted(results, key=lambda result: -result.score)


def _links_ahead(result: Result) -> int:
    return (result.successor is not None) + bool(result.successor and result.successor.successor)


def _keep_below(results: list[Result], score: float) -> None:
    highest = max((result.score for result in results), default=0)
    if highest >= score > 0:
        for result in results:
            result.relevance *= 0.99 * score / highest
