"""The one judge of how a later statement bears on an earlier one, at write time and in the nightly run alike."""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nightfold.consolidator import vetoes
from nightfold.consolidator.kinship import add_up, are_kin, are_unlike, kept_by_one_rule
from nightfold.language.encoders.base import Vectors
from nightfold.language.encoders.trunk import Ids, Trunk
from nightfold.language.encoders.tuned import Passage, tuned_layers
from nightfold.schemas.claims import Attribute, Kept, MemoryType
from nightfold.schemas.stored import Judgement, Relation, StoredMemory
from nightfold.storage.paging import batched

VERSION = 2
"""Raise it with new weights. What an older judge decided stands until a rebuild."""
WEIGHTS = Path(__file__).with_name("judge.npz")
# The top layers blur single words into a sentence's meaning, and here one word often decides.
LAYERS = range(4, 8)

# Chosen on held-out pairs: see `training/evaluate.py`.
_FORGETS, _COSINE_OF_UNNAMED = 0.6, 0.5
# The judge takes a request to forget one of these for a request to forget them all.
_PARTICULARS = (
    Attribute.NAME,
    Attribute.ADDRESS,
    Attribute.CONTACT,
    Attribute.IDENTIFIER,
    Attribute.INSTRUCTION,
    Attribute.ALLERGY,
)
# To be the same, alone and where the two are also all but one in meaning. Of the speaker, and of anything else.
_SAME_OF_ONESELF, _SAME_OF_OTHERS, _ALL_BUT_ONE = (0.9, 0.5), (0.98, 0.07), 0.9
# To replace, and probably to replace. The less their attributes and words agree, the surer the judge must be.
_OF_KIN, _OF_RELATED, _OF_OTHERS, _OF_STRANGERS = (0.75, 0.5), (0.98, 0.8), (0.997, 0.97), (1.1, 0.995)
_OF_NEAR, _NEAR, _CLEARLY_READ = 0.5, 0.7, 0.5
SEGMENTS, FEATURES = 5, 32
_PAIRS_AT_ONCE, _MEANINGS_KEPT = 128, 2048

Pair = tuple[StoredMemory, StoredMemory]
"""The earlier fact, and the later."""


class Label(IntEnum):
    UNRELATED = 0
    SAME = 1
    REPLACES = 2
    FORGETS = 3


class _Option(NamedTuple):
    relation: Relation
    label: Label
    least_chance: float
    least_cosine: float = 0


def ids_of(trunk: Trunk, statement: str) -> Ids:
    """A closing stop tells nothing, and must not come to be taken for a sign."""
    return trunk.ids(statement.rstrip(".!。！ "))


def passages_of(earlier: Ids, later: Ids, states: Mapping[Ids, Vectors]) -> tuple[Passage, Passage]:
    """The two as one text, with no context. A token's segment tells its side, and whether the other side has it too."""
    segments = []
    for side, (own, other) in enumerate(((earlier, set(later)), (later, set(earlier)))):
        segments += [2 * side, *(2 * side + (token in other) for token in own), 2 * side]
    both = np.concatenate([states[earlier], states[later]])
    return Passage(both, segments), Passage(np.zeros_like(both[:1]), [SEGMENTS - 1])


class Judge:
    def __init__(self, trunk: Trunk) -> None:
        self._trunk, self._layers = trunk, tuned_layers(trunk, WEIGHTS, LAYERS)
        # A fact is in many pairs.
        self._meaning = lru_cache(_MEANINGS_KEPT)(lambda words: trunk.meanings([trunk.ids(words)])[0])

    def judge(self, pairs: Sequence[Pair]) -> list[Judgement | None]:
        """For each pair, what the later fact is to keep about the earlier. None if they are unrelated."""
        allowed = [_allowed(*pair) for pair in pairs]
        texts = list(dict.fromkeys((a.words, b.words) for (a, b), some in zip(pairs, allowed, strict=True) if some))
        chances = dict(zip(texts, self.chances(texts), strict=True))
        return [
            self._judgement(a, b, some, chances.get((a.words, b.words)))
            for (a, b), some in zip(pairs, allowed, strict=True)
        ]

    def chances(self, pairs: Sequence[tuple[str, str]]) -> list[Vectors]:
        """Of each `Label`, with no veto."""
        found = []
        for batch in batched(pairs, _PAIRS_AT_ONCE):
            ids = {text: ids_of(self._trunk, text) for text in {text for pair in batch for text in pair}}
            states = dict(zip(ids.values(), self._trunk.states(list(ids.values()), LAYERS.start), strict=True))
            scores = self._layers.scores([passages_of(ids[a], ids[b], states) for a, b in batch])
            found += [_chances(rows[1:], len(ids[a]) + 2) for rows, (a, _) in zip(scores, batch, strict=True)]
        return found

    def _judgement(
        self, earlier: StoredMemory, later: StoredMemory, allowed: list[_Option], chances: Vectors | None
    ) -> Judgement | None:
        if vetoes.are_comparable(earlier, later) and vetoes.is_repeat(earlier, later):
            return Judgement(other=earlier.id, relation=Relation.SAME, chance=1, judge=VERSION)
        for relation, label, least, near in allowed:
            if chances is not None and chances[label] >= least and (not near or self._cosine(earlier, later) >= near):
                chance = round(float(chances[label]), 3)
                return Judgement(other=earlier.id, relation=relation, chance=chance, judge=VERSION)
        return None

    def _cosine(self, one: StoredMemory, two: StoredMemory) -> float:
        return float(self._meaning(one.words) @ self._meaning(two.words))


def _chances(scores: Vectors, cut: int) -> Vectors:
    """Each half's mean gives each label some features. The first are added, and the rest multiplied."""
    earlier, later = (half.mean(axis=0).reshape(len(Label), FEATURES) for half in (scores[:cut], scores[cut:]))
    logits = earlier[:, 0] + later[:, 0] + (earlier[:, 1:] * later[:, 1:]).sum(axis=1) / FEATURES**0.5
    odds = np.exp(logits - logits.max())
    shares: Vectors = odds / odds.sum()
    return shares


def _allowed(earlier: StoredMemory, later: StoredMemory) -> list[_Option]:
    """The verdicts that no veto rules out, strongest first."""
    if not vetoes.are_comparable(earlier, later) or earlier.words == later.words:
        return []
    if later.forgets:
        return _ways_to_be_forgotten(earlier, later)
    if are_unlike(earlier, later):
        return []
    allowed = _ways_to_be_same(earlier, later) if vetoes.may_be_same(earlier, later) else []
    strongest = vetoes.strongest_replacement(earlier, later)
    # The operator has said whether a new value replaces, and the judge is only asked whether it is new.
    if (kept := kept_by_one_rule(earlier, later)) and (earlier.value != later.value or not earlier.value):
        by_rule = [_Option(strongest, Label.REPLACES, 0)] if strongest and kept == Kept.ONE else []
        return by_rule if earlier.value and later.value else allowed + by_rule
    if strongest:
        sure, likely = _bars_to_replace(earlier, later)
        # A statement that the reader doubted is too vague to hide a fact, or to be known for untrue.
        is_clear = min(earlier.confidence, later.confidence) >= _CLEARLY_READ
        if strongest is Relation.REPLACES and is_clear and not add_up(earlier, later):
            allowed.append(_Option(Relation.REPLACES, Label.REPLACES, sure))
        allowed.append(_Option(Relation.PROBABLY_REPLACES, Label.REPLACES, likely))
        if not later.speaker:
            allowed.append(_Option(Relation.PROBABLY_REPLACES, Label.REPLACES, _OF_NEAR, _NEAR))
    return allowed


def _ways_to_be_forgotten(fact: StoredMemory, request: StoredMemory) -> list[_Option]:
    if vetoes.names_another_value(fact, request) or vetoes.asks_for_no_rule(fact, request):
        return []
    is_doubtful = fact.attribute in _PARTICULARS and not vetoes.names_it(fact, request)
    return [_Option(Relation.FORGETS, Label.FORGETS, _FORGETS, _COSINE_OF_UNNAMED if is_doubtful else 0)]


def _bars_to_replace(earlier: StoredMemory, later: StoredMemory) -> tuple[float, float]:
    """Friends come back to one topic again and again with nothing changed, and one rule seldom ends another."""
    alike, kin = earlier.attribute is not None and earlier.attribute == later.attribute, are_kin(earlier, later)
    # A move is often told with the job that caused it.
    if (kin and alike) or (earlier.attribute, later.attribute) == (Attribute.RESIDENCE, Attribute.EMPLOYER):
        # Needs add up more often than they change.
        return _OF_RELATED if earlier.type == later.type == MemoryType.USER_CONSTRAINT else _OF_KIN
    related = kin
    related |= alike and earlier.attribute != Attribute.INSTRUCTION
    related |= vetoes.share_most_words(vetoes.wording_of(earlier), vetoes.wording_of(later))
    is_loose = vetoes.has_happened(earlier) or (bool(later.speaker) and later.type != MemoryType.DOMAIN_KNOWLEDGE)
    return (_OF_RELATED, _OF_OTHERS, _OF_STRANGERS)[(not related) + is_loose]


def _ways_to_be_same(one: StoredMemory, two: StoredMemory) -> list[_Option]:
    is_own = vetoes.are_of_oneself(one, two)
    alone, with_cosine = _SAME_OF_ONESELF if is_own else _SAME_OF_OTHERS
    # No veto sees another name where there are no capitals, nor that only one of the two is about the speaker.
    is_unguarded = one.language == "zh" or one.subject != two.subject
    if one.speaker or (is_own and is_unguarded and not vetoes.is_contained(one, two)):
        return [_Option(Relation.SAME, Label.SAME, _SAME_OF_OTHERS[0], _NEAR)]
    by_both = [_Option(Relation.SAME, Label.SAME, with_cosine, _ALL_BUT_ONE)] * vetoes.are_of_a_length(one, two)
    return [_Option(Relation.SAME, Label.SAME, alone, _NEAR), *by_both]
