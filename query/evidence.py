"""How well each candidate matches a question: by its own words, and by the conversation around it.

Every value is on a scale of its own, never relative to the other candidates, so scores compare across queries.
"""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from nightfold.query.columns import FACT, NOWHERE, Floats, Mask, Rows
from nightfold.query.labels import attribute_label, subject_label
from nightfold.query.mirror import Mirror
from nightfold.query.nomination import Nominees
from nightfold.query.question import Question
from nightfold.query.variants import variants_of
from nightfold.query.weights import Weights

# The cosine of unrelated texts, on the default model's scale.
_UNRELATED = 0.15
# Below that, a trace of the cosine still orders the rows.
_TRACE = 0.01
# A short fact reaches a high cosine by chance more easily than its whole turn does.
_FRAGMENT = 0.85
_MOST_TERMS = 32
_TERM_SCALE = 1.5
_MEANING_IN_MATCH = 2
_TURNS_BEFORE, _TURNS_AFTER = 5, 3
# Distance is counted in full turns, of this many terms. People in a chat spread one over a burst of short messages.
_FULL_TURN, _SHORTEST_STEP, _REACH = 12, 0.3, 3
# How much of a term a unit holds is kept in a byte.
_WHOLE = 255
_HOP_TERMS, _HOP_SOURCE_TERMS = 10, 200


class Evidence:
    """A unit is a turn together with its facts, or a row that stands alone."""

    def __init__(self, mirror: Mirror, allowed: Mask, question: Question, nominees: Nominees, weights: Weights) -> None:
        self._mirror, self._allowed, self._question, self._weights = mirror, allowed, question, weights
        self._columns = mirror.columns
        # A turn's facts repeat its words, and so do composites. Only the original says how common a word is.
        self._original = (self._columns.turn == NOWHERE) & (self._columns.kind <= FACT) & (self._columns.status > 0)
        self._total = int(np.count_nonzero(self._original))
        self.stating, self.astray = _stating(mirror, question)
        self.rarities: dict[str, float] = {}
        """Of the query's terms and their relatives."""
        self._states = np.zeros(self._columns.capacity, np.bool_)
        self._states[self.stating] = self._states[self.units(self.stating)] = True
        self._read_terms()
        self._read_nominees(nominees)

    def units(self, rows: Rows) -> Rows:
        turns = self._columns.turn[rows]
        return np.where(self._allowed[turns], turns, rows)

    def match(self, row: int) -> float:
        """By the row's own words alone."""
        stated = self._weights.attribute * self._states.item(row)
        return float(_MEANING_IN_MATCH * self._meaning.item(row) + self._wording.item(row) / self._term_norm + stated)

    def signals(self, pool: Rows) -> dict[str, Floats]:
        """For units. They add up to the evidence."""
        weights, columns = self._weights, self._columns
        in_dialogue = np.array(self._mirror.conversations.dialogues, np.bool_)[columns.conversation[pool]]
        # Statements that merely follow one another tell nothing about each other.
        around = self._around(pool, pool * in_dialogue)
        held = self._held.take(around, axis=1) * np.float32(1 / _WHOLE)
        meaning, stated = self._unit_meaning[around], np.float32(weights.attribute) * self._states[around]
        match = _MEANING_IN_MATCH * meaning + np.einsum("t,tdp->dp", self._term_weights, held) + stated
        conversations = columns.conversation[pool]
        best = np.zeros(len(self._mirror.conversations.dialogues), np.float32)
        np.maximum.at(best, conversations, match[0])
        # Two turns back is where the same person last spoke.
        nearby = match[2] + (match[1] + match[_TURNS_BEFORE + 1]) / 2
        return {
            "meaning": weights.meaning * meaning[0],
            "keywords": weights.keywords * self._unit_keywords[pool] + self._coverage(around, held),
            "attribute": stated[0],
            # A row without neighbours stands in for them, or any turn of a dialogue would outrank it.
            "neighbours": weights.answers * match[1] * columns.asks[around[1]]
            + weights.continues * np.where(in_dialogue, nearby, 2 * match[0]),
            "conversation": weights.conversation * np.where(in_dialogue, best[conversations], match[0]),
        }

    def _coverage(self, around: Rows, held: Floats) -> Floats:
        """`held` is indexed by term, and then like `around`."""
        weights, pool = self._weights, around[0]
        steps = (self._columns.size[around] / _FULL_TURN).clip(_SHORTEST_STEP, 1)
        steps[0] = 0
        # What follows a turn says less about it than what leads up to it.
        steps[_TURNS_BEFORE + 1] *= 2
        distances = steps.cumsum(axis=0)
        distances[_TURNS_BEFORE + 1 :] -= distances[_TURNS_BEFORE]
        nearness = weights.spread**distances * (distances <= _REACH)
        within_reach = (held * nearness).max(axis=1)
        # To repeat a word is no echo where one speaks of oneself, as in "I adopted one too".
        echoed = held[:, 1 : _REACH + 1].max(axis=1) * (1 - self._columns.about_self[pool])
        by_term: Floats = weights.coverage * within_reach + weights.introduces * held[:, 0] * (1 - echoed)
        return self._term_weights @ by_term

    def second_hop(self, best: int) -> Floats:
        """By row, the share of the best match's rare terms that it holds.

        "Where is the fair for 600 people?" takes two turns: one gives the fair's name, the other its place.
        """
        vocabulary, asked = self._mirror.vocabulary, set(self._question.terms)
        own = Counter(term for row in (best, *self._mirror.facts_of.get(best, ())) for term in self._mirror.terms(row))
        terms = [term for term in self._mirror.terms(best)[:_HOP_SOURCE_TERMS] if term not in asked]
        elsewhere = sorted((count, term) for term in terms if (count := vocabulary.count(term) - own[term]))
        shared, total = np.zeros(self._columns.capacity, np.float32), 0.0
        for _, term in elsewhere[:_HOP_TERMS]:
            rows = vocabulary.rows(term)
            shared[rows] += (rarity := self._rarity(self._holders(rows)))
            total += rarity
        return shared / np.float32(total or 1)

    def _around(self, pool: Rows, linked: Rows) -> Rows:
        """A line for the pool itself, then one for each step back, then one for each step on."""
        lines = [pool]
        for links, steps in ((self._columns.previous, _TURNS_BEFORE), (self._columns.following, _TURNS_AFTER)):
            rows = linked
            for _ in range(steps):
                rows = links[rows]
                lines.append(rows)
        return np.stack(lines)

    def _holders(self, rows: Rows) -> int:
        return int(np.count_nonzero(self._original[rows]))

    def _rarity(self, holders: int) -> float:
        return math.log(1 + (max(self._total - holders, 0) + 0.5) / (holders + 0.5))

    def _read_terms(self) -> None:
        vocabulary = self._mirror.vocabulary
        terms = telling(self._question.terms, self._mirror)
        self._held = np.zeros((len(terms), self._columns.capacity), np.uint8)
        self._wording = np.zeros(self._columns.capacity, np.float32)
        rarities = []
        for held, term in zip(self._held, terms, strict=True):
            exact = vocabulary.rows(term)
            rarities.append(rarity := self._rarity(holders := self._holders(exact)))
            self.rarities[term] = rarity
            with_exact = self._wording[exact] + rarity
            if variants := variants_of(term, vocabulary):
                related = vocabulary.rows(*variants)
                worth = self._weights.variants * self._rarity(holders + self._holders(related))
                self.rarities = dict.fromkeys(variants, worth) | self.rarities
                self._wording[related] += worth
                held[self.units(related)] = int(_WHOLE * worth / rarity)
            self._wording[exact] = with_exact
            held[self.units(exact)] = _WHOLE
        # By length, not by sum: a long query need not be matched in all its words.
        self._term_norm = _TERM_SCALE * math.hypot(*rarities) or 1.0
        self._term_weights = np.array(rarities, np.float32) / np.float32(self._term_norm)

    def _read_nominees(self, nominees: Nominees) -> None:
        capacity = self._columns.capacity
        rows, cosines = nominees.vector
        meaning = np.maximum(cosines - _UNRELATED, 0) + _TRACE * (1 + cosines) / 2
        # A row that was not nominated is no nearer than the last that was.
        self._meaning = np.full(capacity, 0 if nominees.exhaustive or not len(rows) else meaning.min(), np.float32)
        self._unit_meaning = self._meaning.copy()
        self._meaning[rows] = meaning
        units = self.units(rows)
        np.maximum.at(self._unit_meaning, units, np.where(units == rows, meaning, _FRAGMENT * meaning))
        self._unit_meaning[NOWHERE] = 0
        self._unit_keywords = np.zeros(capacity, np.float32)
        np.maximum.at(self._unit_keywords, self.units(nominees.keyword.rows), nominees.keyword.scores / self._term_norm)


def _stating(mirror: Mirror, question: Question) -> tuple[Rows, Rows]:
    """The facts on the attributes asked after: those of the person meant, and those of others."""
    rows = mirror.labels.rows(*map(attribute_label, question.attributes))
    if not len(rows := rows[~mirror.columns.denies[rows]]):
        return rows, rows
    named = np.isin(rows, mirror.labels.rows(*map(subject_label, question.terms)))
    meant = named if named.any() else ~mirror.columns.of_another[rows]
    return rows[meant], rows[~meant]


def telling(terms: Sequence[str], mirror: Mirror) -> Sequence[str]:
    """Of a very long query, the rarest terms that occur at all."""
    if len(terms) <= _MOST_TERMS:
        return terms
    return sorted(filter(mirror.vocabulary.count, terms), key=mirror.vocabulary.count)[:_MOST_TERMS]
