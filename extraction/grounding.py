"""Checks a fact that a model worded against the turn that it is said to come from."""

import re

from nightfold.language.analyzer import analyze
from nightfold.language.detect import detect
from nightfold.language.wording import wording

# A model may add a verb or a pronoun. It may not add a name or a number.
_LEAST_SHARE_SAID = 0.6
_LONGEST_FACT = 500
_NUMBER = re.compile(r"\b\d+\b")
_NAME_OR_NUMBER = re.compile(r"(?<=\w )[A-Z]\w+|\b\d+\b")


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
    # German writes every noun with a capital.
    exact = _NUMBER if detect(text) == "de" else _NAME_OR_NUMBER
    return known.issuperset(analyze(" ".join(exact.findall(text)))) and _same_polarity(text, quote)


def _same_polarity(worded: str, said: str) -> bool:
    """A fact may lose the "not" of "not Tuesday, Friday". It may lose no other, and gain none."""
    if _is_negated(worded):
        return _is_negated(said)
    clauses, stated = re.split("[,;，；]", said), set(analyze(worded))
    return not any(_is_negated(part) and (len(clauses) == 1 or stated.issuperset(analyze(part))) for part in clauses)


def _is_negated(text: str) -> bool:
    return wording(text, detect(text)).is_negated
