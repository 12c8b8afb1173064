"""A cross-encoder, and the languages that it may be trusted with."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from nightfold.language.encoders.base import Reranker, Vectors
from nightfold.language.encoders.encoder import well_formed

# Models do not declare their language, but English ones share three vocabularies: BERT's two and RoBERTa's.
ENGLISH_VOCABULARIES = {30522, 28996, 50265}


class ScoringModel(Protocol):
    vocabulary: int
    """How many tokens it knows."""

    def score(self, query: str, passages: Sequence[str]) -> Vectors:
        """A logit for each of one or more passages."""


class CrossEncoder:
    def __init__(
        self, model: ScoringModel, languages: frozenset[str] | None, other: Callable[[], Reranker] | None = None
    ) -> None:
        self._model, self._other = model, other
        english = frozenset({"en"}) if model.vocabulary in ENGLISH_VOCABULARIES else None
        self.languages = languages or english

    def scores(self, query: str, passages: Sequence[str]) -> Vectors:
        if not passages:
            return np.empty(0, np.float32)
        return self._model.score(well_formed(query), [well_formed(passage) for passage in passages])

    def for_other_languages(self) -> Reranker | None:
        return self._other() if self._other else None
