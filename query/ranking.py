"""Scores one scope's candidates. Their evidence is the sum of their signals, times their boosts."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from nightfold.query.boosts import boosts, dated
from nightfold.query.columns import FACT, Floats, Mask, Rows
from nightfold.query.evidence import Evidence
from nightfold.query.mirror import Mirror
from nightfold.query.nomination import Nominees, Scored
from nightfold.query.question import Question
from nightfold.query.weights import Weights
from nightfold.storage.arrays import distinct

# The evidence at which relevance is one half.
_HALF_RELEVANT = 1.2
# Composites and patterns give way to the evidence that they are made from.
_DERIVED = 0.8
_RECALLS_FOR_HALF_HEAT = 5
# So many of the best by keyword, and by vector, bring the turns around them.
_SEEDS = 20
_MOST_AHEAD = 4
# A recap has no other candidates, so it may take this many times the depth.
_RECAP_DEPTH = 8

Amount = TypeVar("Amount", float, Floats)


def relevance_of(evidence: Amount) -> Amount:
    return evidence / (evidence + _HALF_RELEVANT)


@dataclass(slots=True)
class Ranking:
    """The candidates, with a value for each in every array."""

    units: Rows
    evidence: Floats
    signals: dict[str, Floats]
    exact: Mask
    """It holds an identifier of the query."""
    matcher: Evidence


def rank(
    mirror: Mirror, allowed: Mask, question: Question, nominees: Nominees, pictures: Scored | None, weights: Weights
) -> Ranking:
    matcher = Evidence(mirror, allowed, question, nominees, weights)
    holders = matcher.units(mirror.vocabulary.rows(*question.identifiers))
    extra = [holders[allowed[holders]][-weights.depth :], _of_the_days(mirror, allowed, question, weights.depth)]
    extra += [matcher.stating[-weights.depth :], *([pictures.rows] if pictures else [])]
    pool = _pool(mirror, allowed, matcher, nominees, extra)
    added, factors = matcher.signals(pool), boosts(mirror, question, pool, weights)
    # In a recap, to be of that time is the whole match.
    added["day"] = weights.day * dated(mirror.columns, question, pool) + (_HALF_RELEVANT if question.recap else 0)
    if len(matcher.of_others):
        of_others = np.isin(pool, np.setdiff1d(matcher.units(matcher.of_others), matcher.units(matcher.stating)))
        factors["subject"] = 1 + np.float32(weights.subject) * of_others
    factor = np.prod(list(factors.values()), axis=0)
    total = np.sum(list(added.values()), axis=0)
    added["second_hop"] = weights.second_hop * _second_hop(matcher, pool, total, factor)
    total = (total + added["second_hop"]) * factor
    total[mirror.columns.kind[pool] > FACT] *= _DERIVED
    if question.asks_list:
        factors["variety"] = _variety(mirror, pool, total, weights)
        total *= factors["variety"]
    if pictures:
        added["image"] = _likeness(mirror, pictures)[pool]
        total += added["image"]
    return Ranking(pool, total, added | factors, np.isin(pool, holders), matcher)


def decay_and_heat(mirror: Mirror, rows: Rows, question: Question, weights: Weights) -> tuple[Floats, Floats]:
    """Both stay close to 1: they settle near ties, and never bury the only answer."""
    columns = mirror.columns
    idle = np.maximum(question.now.timestamp() - columns.last_used[rows], 0)
    strength = np.exp2(-idle / columns.half_life[rows])
    recalls = columns.recalls[rows]
    return 1 - weights.decay * (1 - strength), 1 + weights.heat * recalls / (recalls + _RECALLS_FOR_HALF_HEAT)


def _second_hop(matcher: Evidence, pool: Rows, evidence: Floats, factor: Floats) -> Floats:
    """In proportion to the best match, so that a query about nothing gains nothing."""
    if not len(pool):
        return evidence
    best = int(np.argmax(evidence * factor))
    shared = matcher.second_hop(int(pool[best]))[pool]
    # It holds all of its own terms. It gets as much as the best of the others, and so stays first.
    shared[best] = 0
    shared[best] = shared.max()
    return shared * np.float32(evidence[best] / 2)


def _variety(mirror: Mirror, pool: Rows, evidence: Floats, weights: Weights) -> Floats:
    """A list is gathered from many conversations, so each turn gives way a little for every better one beside it."""
    conversations = mirror.columns.conversation[pool]
    order = np.lexsort((-evidence, conversations))
    ahead = np.empty(len(pool), np.float32)
    ahead[order] = np.arange(len(pool)) - np.searchsorted(conversations[order], conversations[order])
    return (1 + weights.variety * np.minimum(ahead, _MOST_AHEAD) * (conversations > 0)).astype(np.float32)


def _pool(mirror: Mirror, allowed: Mask, matcher: Evidence, nominees: Nominees, extra: list[Rows]) -> Rows:
    """The nominees, and the turns around the best of them: an answer may share no word with the query."""
    columns = mirror.columns
    lists = [matcher.units(rows) for rows in (nominees.keyword.rows, nominees.vector.rows, *extra)]
    seeds = np.concatenate([rows[:_SEEDS] for rows in lists[:2]])
    after = columns.following[seeds]
    pool = distinct(np.concatenate([*lists, columns.previous[seeds], after, columns.following[after]]))
    # Facts that were merged or replaced stay in, to pass their match on.
    kept: Mask = allowed[pool] | (columns.heir[pool] > 0)
    return pool[kept]


def _of_the_days(mirror: Mirror, allowed: Mask, question: Question, most: int) -> Rows:
    if question.recap:
        rows = np.flatnonzero(allowed)
        return rows[np.argsort(mirror.columns.size[rows], kind="stable")[-_RECAP_DEPTH * most :]]
    if not question.days:
        return np.empty(0, np.intp)
    closeness = dated(mirror.columns, question, slice(None)) * allowed
    rows = np.flatnonzero(closeness)
    return rows[np.argpartition(closeness[rows], -most)[-most:]] if len(rows) > most else rows


def _likeness(mirror: Mirror, pictures: Scored) -> Floats:
    """As the evidence that, alone, gives a relevance equal to the cosine."""
    cosines = np.clip(pictures.scores, 1e-3, 0.95)
    likeness = np.zeros(mirror.columns.capacity, np.float32)
    likeness[pictures.rows] = _HALF_RELEVANT * cosines / (1 - cosines)
    return likeness
