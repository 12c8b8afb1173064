"""Decides whether two near facts mean the same. Similarity only nominates them; each test here can refuse."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby

import numpy as np

from nightfold.consolidator.wording import Word, Wording, wording
from nightfold.language.encoders.base import Encoder, Vectors
from nightfold.schemas.stored import StoredMemory

# All on the default model's scale, which `Encoder.calibrated` maps other models onto.
LEAST_COSINE = 0.85
_LEAST_COSINE_REWORDED = 0.9
_SYNONYMS = 0.6
# In what people say of themselves, the one word that differs is mostly the point: peanuts, walnuts.
_SYNONYMS_PERSONAL = 0.88
_MOST_WORDS_ADDED = 4


@dataclass(frozen=True)
class _Difference:
    shared: list[str]
    own: list[list[Word]]
    """Runs of words that the other fact lacks."""


class Judge:
    def __init__(self, encoder: Callable[[], Encoder]) -> None:
        self._encoder = encoder
        self._vector: Callable[[str], Vectors] = cache(lambda phrase: encoder().passages([phrase])[0])

    def calibrated(self, cosines: Vectors) -> Vectors:
        return self._encoder().calibrated(cosines)

    def covers(self, survivor: StoredMemory, other: StoredMemory, cosine: float) -> bool:
        """Whether the survivor says all that the other does, and nothing that changes it."""
        if cosine < LEAST_COSINE or not _claims_agree(survivor, other):
            return False
        kept, lost = words_of(survivor), words_of(other)
        if (kept.numbers, kept.marks) != (lost.numbers, lost.marks) or not lost.words:
            return False
        added, dropped = _difference(kept, lost), _difference(lost, kept)
        # "From Rome to Oslo" and "from Oslo to Rome" differ only in order.
        if added.shared != dropped.shared or any(word.is_name for run in dropped.own for word in run):
            return False
        if sum(map(len, added.own)) - sum(map(len, dropped.own)) > _MOST_WORDS_ADDED:
            return False
        if not dropped.own:
            return True
        personal = (
            kept.is_personal or other.subject in ("user", other.speaker or "user") or other.type == "user_constraint"
        )
        least = _SYNONYMS_PERSONAL if personal else _SYNONYMS
        return cosine >= _LEAST_COSINE_REWORDED and self._are_reworded(dropped.own, added.own, least)

    def _are_reworded(self, runs: Sequence[Sequence[Word]], others: Sequence[Sequence[Word]], least: float) -> bool:
        """Each run has a synonym among the others, and in the same order: swapped synonyms are still swapped."""
        place = 0
        for run in runs:
            vector = self._vector(_phrase(run))
            cosines = self.calibrated(np.array([self._vector(_phrase(other)) @ vector for other in others], np.float32))
            if not len(cosines) or cosines.max() < least or cosines.argmax() < place:
                return False
            place = int(cosines.argmax())
        return True


def words_of(fact: StoredMemory) -> Wording:
    return wording(fact.text, fact.language)


def _claims_agree(one: StoredMemory, two: StoredMemory) -> bool:
    if (one.speaker, one.polarity, one.dates, one.attachments) != (
        two.speaker,
        two.polarity,
        two.dates,
        two.attachments,
    ):
        return False
    return not (words_of(one).is_personal or words_of(two).is_personal) or one.subject == two.subject


def _difference(one: Wording, two: Wording) -> _Difference:
    here, there = Counter(word.stem for word in one.words), Counter(word.stem for word in two.words)
    runs = [list(run) for shared, run in groupby(one.words, key=lambda word: word.stem in there) if not shared]
    # A word that one of them repeats has no one place in the order. A name must keep its places all the same.
    placed = [w.stem for w in one.words if w.stem in there and (w.is_name or here[w.stem] == there[w.stem])]
    return _Difference(placed, runs)


def _phrase(run: Sequence[Word]) -> str:
    return ("" if all(len(word.text) == 1 for word in run) else " ").join(word.text for word in run)
