"""A result as callers get it: with the words that matched, and a sentence on why it ranks where it does."""

import re
from collections.abc import Collection
from datetime import UTC, datetime
from functools import lru_cache
from itertools import chain

from nightfold.language.analyzer import analyze
from nightfold.language.detect import HAN, KANA_AND_HANGUL
from nightfold.query.selection import Result
from nightfold.schemas.search import Hit

_UNSPACED = f"{HAN}{KANA_AND_HANGUL}"
# These take milliseconds to compile, and English needs neither.
_RUN = f"[{_UNSPACED}]+"
_WORD = rf"{_RUN}|[^\W{_UNSPACED}]+(?:[-./@:+'’][^\W{_UNSPACED}]+)*"
_ASCII_WORD = re.compile(r"\w+(?:[-./@:+']\w+)*", re.ASCII)
_MARKED_CHARACTERS, _LONGEST_WORD, _LONGEST_SENTENCE, _MOST_QUOTED = 10_000, 200, 500, 3
# In `meaning`, which is the cosine less what unrelated texts have.
_CLOSE, _RELATED = 0.3, 0.13
_RAISED = {
    "speaker": "it is by or about the person asked about",
    "date": "it is from the time asked about",
    "rerank": "the reranker agrees",
}
_LOWERED = {
    "subject": "it is about someone else",
    "former": "it tells how things used to be",
    "variety": "its conversation has better matches",
}
_NOTABLE_FACTOR = 0.08


def hit_of(result: Result) -> Hit:
    hit = Hit.model_validate_json(b'{"score":0,' + result.body[1:])
    hit.score = result.score
    hit.explain = {"relevance": result.relevance, "decay": result.decay, "heat": result.heat} | result.signals
    if result.exact:
        hit.explain["identifier"] = 1.0
    hit.outdated = result.doubted
    if result.replaced_at is not None:
        hit.outdated, hit.valid_until = True, datetime.fromtimestamp(result.replaced_at, UTC)
    hit.matched = matched_words(hit.text, result.rarities)
    hit.reason = _reason(hit, inherited=result.inherited)
    return hit


def matched_words(text: str, terms: Collection[str]) -> list[str]:
    if not terms:
        return []
    text, wanted = text[:_MARKED_CHARACTERS], set(terms)
    words = dict.fromkeys(_ASCII_WORD.findall(text) if text.isascii() else re.findall(_WORD, text))
    if text.isascii() or not re.search(_RUN, text):
        return [word for word in words if not wanted.isdisjoint(_terms_of(word[:_LONGEST_WORD]))]
    found = (_matched_runs(word, terms) if re.match(_RUN, word) else matched_words(word, terms) for word in words)
    return list(dict.fromkeys(chain.from_iterable(found)))


def matched_terms(text: str, terms: Collection[str]) -> set[str]:
    # A word that has been seen costs a look-up, and a long one is not worth keeping.
    is_plain = text.isascii() and len(text) <= _LONGEST_SENTENCE
    found = chain.from_iterable(map(_terms_of, _ASCII_WORD.findall(text))) if is_plain else analyze(text)
    return set(terms).intersection(found)


@lru_cache(maxsize=2**15)
def _terms_of(word: str) -> tuple[str, ...]:
    return tuple(analyze(word))


def _matched_runs(run: str, terms: Collection[str]) -> list[str]:
    """In a script without spaces, each character is a term."""
    return "".join(character if character in terms else " " for character in run).split()


def _reason(hit: Hit, *, inherited: bool) -> str:
    signals = hit.explain
    grounds = _grounds(hit)
    raised = [words for name, words in _RAISED.items() if signals.get(name, 1) > 1 + _NOTABLE_FACTOR]
    lowered = [words for name, words in _LOWERED.items() if signals.get(name, 1) < 1 - _NOTABLE_FACTOR]
    if hit.outdated:
        lowered.insert(0, "it no longer holds" if hit.valid_until else "a later statement probably replaces it")
    if not grounds and not signals.get("day"):
        return "Nothing in it matches the query well."
    if inherited:
        return "It is the later word on a statement that matches."
    clauses = ["it " + _listed(grounds), *raised] if grounds else raised or [_RAISED["date"]]
    sentence = ", and ".join(clauses[:2]) + (f", but {lowered[0]}" if lowered else "")
    return sentence[0].upper() + sentence[1:] + "."


def _grounds(hit: Hit) -> list[str]:
    signals, grounds = hit.explain, []
    if "identifier" in signals:
        grounds.append("holds an identifier of the query")
    elif hit.matched:
        grounds.append("has " + ", ".join(f"“{word}”" for word in hit.matched[:_MOST_QUOTED]))
    if signals.get("attribute"):
        grounds.append("states what the query asks after")
    if (meaning := signals.get("meaning", 0)) >= _RELATED:
        grounds.append("is close in meaning" if meaning >= _CLOSE else "is related in meaning")
    if signals.get("image", 0) >= _RELATED:
        grounds.append("has a picture like the one asked for")
    if not grounds:
        around = {
            "has a word of related meaning": signals.get("keywords", 0),
            "stands beside words that match": signals.get("neighbours", 0),
            "shares rare words with the best match": signals.get("second_hop", 0),
            "is from a conversation that matches": signals.get("conversation", 0),
        }
        grounds += [words for words in [max(around, key=around.__getitem__)] if around[words] >= _RELATED]
    return grounds


def _listed(items: list[str]) -> str:
    return " and ".join(items[:2])
