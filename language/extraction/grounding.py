"""Checks a fact that a model worded against the turn that it is said to come from."""

import re

from nightfold.language.analyzer import analyze
from nightfold.language.extraction.candidates import vocabulary_for
from nightfold.language.extraction.moods import sentences
from nightfold.language.extraction.tokens import Token, any_has
from nightfold.language.extraction.vocabulary import Vocabulary

# A model may add a verb or a pronoun. It may not add a name or a number.
_LEAST_SHARE_SAID = 0.6
_LONGEST_FACT = 500
_NUMBER = re.compile(r"\b\d+\b")
_NAME_OR_NUMBER = re.compile(r"(?<=\w )[A-Z]\w+|\b\d+\b")
_DENIALS = "negation", "ended", "objection", "prohibition"


def locate(quote: str, speech: str) -> tuple[int, int] | None:
    """Where the quote stands, whatever the model did to its case, spacing and last punctuation mark."""
    words = quote[:_LONGEST_FACT].strip(" .!。！").split()
    match = re.search(r"\s+".join(map(re.escape, words)), speech, re.IGNORECASE) if words else None
    return match.span() if match else None


def is_grounded(text: str, speech: str, span: tuple[int, int], previous: str) -> bool:
    """Whether the fact is made of the turn's words. Only a short answer may borrow those of the turn before."""
    quote = speech[span[0] : span[1]]
    nearby = speech[max(span[0] - _LONGEST_FACT, 0) : span[1] + _LONGEST_FACT]
    stated, known = set(analyze(text)), set(analyze(f"{previous} {nearby}" if len(quote.split()) <= 4 else nearby))
    if not stated or len(text) > _LONGEST_FACT or len(stated & known) < _LEAST_SHARE_SAID * len(stated):
        return False
    words = vocabulary_for(text)
    exact = _NUMBER if words and words.grammar.get("capital_nouns") else _NAME_OR_NUMBER
    if not known.issuperset(analyze(" ".join(exact.findall(text)))):
        return False
    return words is None or _same_polarity(words.tokens(text), words.tokens(quote))


def _same_polarity(worded: list[Token], said: list[Token]) -> bool:
    """A fact may lose the "not" of "not Tuesday but Friday". It may lose no other, and gain none."""
    if any_has(worded, *_DENIALS):
        return any_has(said, *_DENIALS)
    return not any_has(said, "negation") or any_has(said, "correction", "contrast", "comma", "change")


def is_asserted(speech: str, span: tuple[int, int], words: Vocabulary) -> bool:
    """Whether the span is more than a question, a supposition or a one-off request."""
    moods = {
        "statement" if clause.forced else clause.mood
        for clauses in sentences(words.tokens(speech), words)
        for clause in clauses
        if any(token.terms and span[0] < token.end and token.start < span[1] for token in clause.tokens)
    }
    return not moods or not moods.isdisjoint({"statement", "instruction"})
