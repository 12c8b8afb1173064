"""Whether a statement is worded like a fact, an update or a repeat, whatever came before it.

People mark these in more ways than a list can hold. The weights are fitted to the words of model-labelled turns by the
scripts in `training/`, and depend on no embedding model.
"""

from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise

from nightfold.language.extraction.statement import Statement
from nightfold.language.extraction.tokens import Token
from nightfold.language.extraction.weights import shipped
from nightfold.schemas.claims import Leaning

PhraseWeights = Mapping[str, Sequence[int]]
"""Log-odds in hundredths, so that a sum does not depend on its order."""

_BIAS = ""


def phrases(statement: Statement, around: Sequence[Token] = ()) -> set[str]:
    """What the weights are kept by: words, classes and pairs of words, with names and numbers left blank."""
    own, spaced = statement.frame.tokens + statement.words.tokens(statement.tail), statement.words.spaced
    found = _phrases(own, spaced) | {f"!{cue}" for cue in statement.cues}
    found.update(f"={tag}" for token in own for tag in token.tags)
    return found | _phrases(around, spaced) if around else found


def _phrases(tokens: Sequence[Token], spaced: bool) -> set[str]:
    words = [t.word if t.has("known") or not t.terms else "0" if t.kinds else "_" for t in tokens]
    found = {token.lemma for token in tokens} | {f"<{tag}>" for token in tokens for tag in token.tags}
    found.update([_BIAS], words, map(" ".join, pairwise(["^", *words, "$"])))
    if not spaced:
        text = "".join(token.word for token in tokens if not token.word.isascii())
        found.update(text, map("".join, pairwise(text)))
    return found


def fact_odds(statement: Statement) -> float:
    return _odds(phrases(statement), shipped("fact_phrases"))[0]


def leaning(found: Collection[str], weights: PhraseWeights) -> Leaning:
    return Leaning(*_odds(found, weights))


def _odds(found: Collection[str], weights: PhraseWeights) -> list[float]:
    return [sum(column) / 100 for column in zip(*filter(None, map(weights.get, found)), strict=True)]
