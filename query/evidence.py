"""How well each candidate matches a question: by its own words, and by the conversation around it.

Every value is on a scale of its own, never relative to the other candidates, so scores compare across queries.
"""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from nightfold.language.related_words import related_terms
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
_MEANING_IN_MATCH, _WORDING_IN_TOPIC = 2, 0.15
_TURNS_BEFORE, _TURNS_AFTER = 5, 2
# What follows a turn says less about it than what leads up to it.
_AFTER = 0.4
# Distance is counted in full turns, of this many terms. People in a chat spread one over a burst of short messages.
_FULL_TURN, _SHORTEST_STEP, _REACH = 12, 0.3, 3
# How much of a term a unit holds is kept in a byte.
_WHOLE = 255
_HOP_TERMS, _HOP_SOURCE_TERMS = 10, 200


class Evidence:
    """Scores units. A unit is a turn together with its facts, or a row that stands alone."""

    def __init__(self, mirror: Mirror, allowed: Mask, question: Question, nominees: Nominees, weights: Weights) -> None:
        self._mirror, self._allowed, self._question, self._weights = mirror, allowed, question, weights
        self._columns = mirror.columns
        # A turn's facts repeat its words, and so do composites. Only the original says how common a word is.
        self._original = (self._columns.turn == NOWHERE) & (self._columns.kind <= FACT) & (self._columns.status > 0)
        self._total = int(np.count_nonzero(self._original))
        self.stating, self.of_others = _stating(mirror, question)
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
        in_dialogue = self._mirror.conversations.in_dialogue(pool)
        # Statements that merely follow one another tell nothing about each other.
        around = self._around(pool, pool * in_dialogue)
        held = self._held.take(around, axis=1) * np.float32(1 / _WHOLE)
        meaning, wording = self._unit_meaning[pool], self._term_weights @ held[:, 0]
        before = around[1]
        asked = _MEANING_IN_MATCH * self._unit_meaning[before] + self._term_weights @ held[:, 1] + self._states[before]
        on_topic = meaning + _WORDING_IN_TOPIC * wording
        best = np.zeros(len(self._mirror.conversations.dialogues), np.float32)
        np.maximum.at(best, columns.conversation[pool], on_topic)
        return {
            "meaning": weights.meaning * meaning,
            "keywords": wording + weights.keywords * self._unit_keywords[pool],
            "attribute": np.float32(weights.attribute) * self._states[pool],
            "neighbours": self._terms_nearby(around, held) + weights.answers * asked * columns.asks[before],
            # A row outside a dialogue is its own conversation, or any turn of a dialogue would outrank it.
            "conversation": weights.conversation * np.where(in_dialogue, best[columns.conversation[pool]], on_topic),
        }

    def _terms_nearby(self, around: Rows, held: Floats) -> Floats:
        """The terms that it lacks, each by the nearest turn that has it. `held` is by term, and then like `around`."""
        steps = (self._columns.size[around] / _FULL_TURN).clip(_SHORTEST_STEP, 1)
        steps[0] = 0
        distances = steps.cumsum(axis=0)
        distances[_TURNS_BEFORE + 1 :] -= distances[_TURNS_BEFORE]
        nearness = self._weights.spread**distances * (distances <= _REACH)
        nearness[_TURNS_BEFORE + 1 :] *= _AFTER
        lent: Floats = (held * nearness).max(axis=1) - held[:, 0]
        return self._term_weights @ lent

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
        terms = rarest_terms(self._question.terms, self._mirror)
        self._held = np.zeros((len(terms), self._columns.capacity), np.uint8)
        self._wording = np.zeros(self._columns.capacity, np.float32)
        rarities = []
        for held, term in zip(self._held, terms, strict=True):
            rarities.append(rarity := self._rarity(holders := self._holders(vocabulary.rows(term))))
            worth = self._related(term, rarity)
            if variants := variants_of(term, vocabulary):
                as_variant = self._weights.variants * self._rarity(holders + self._holders(vocabulary.rows(*variants)))
                worth |= dict.fromkeys(variants, as_variant)
                self.rarities = dict.fromkeys(variants, as_variant) | self.rarities
            worth[term] = self.rarities[term] = rarity
            # Of two values for one row the later stays, so the best word comes last.
            words = sorted(worth, key=worth.__getitem__)
            rows = vocabulary.rows(*words)
            values = np.array([worth[word] for word in words], np.float32).repeat(list(map(vocabulary.count, words)))
            self._wording[rows] += values
            held[self.units(rows)] = (values * (_WHOLE / rarity)).round()
        # By length, not by sum: a long query need not be matched in all its words.
        self._term_norm = _TERM_SCALE * math.hypot(*rarities) or 1.0
        self._term_weights = np.array(rarities, np.float32) / np.float32(self._term_norm)

    def _related(self, term: str, rarity: float) -> dict[str, float]:
        """The user's words of related meaning, and their worth. A common one is worth no more than its own rarity."""
        related, vocabulary = related_terms(term), self._mirror.vocabulary
        return {
            other: self._weights.related * related[other] * min(rarity, self._rarity(vocabulary.count(other)))
            for other in vocabulary.known(related)
        }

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


def rarest_terms(terms: Sequence[str], mirror: Mirror) -> Sequence[str]:
    """Of a very long query, the rarest terms that occur at all."""
    if len(terms) <= _MOST_TERMS:
        return terms
    return sorted(filter(mirror.vocabulary.count, terms), key=mirror.vocabulary.count)[:_MOST_TERMS]
