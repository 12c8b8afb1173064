"""What is exact in a statement: its numbers, names, negation and tense, and the order of its words."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

from nightfold.language.analyzer import analyze
from nightfold.language.detect import HAN
from nightfold.language.lexicon import lexicons

_TOKEN = re.compile(rf"[{HAN}]|(?:(?<!\w)[-+])?\d+(?:[.,:/]\d+)*|[^\W\d_{HAN}]+[+#]*|[$€£¥%]")
_WORD_OR_SIGN = re.compile(r"\w+|[-+<>$€£#](?=\d)|(?<=\w)[+#%]+")
# Of the reader's languages that have no lexicon.
_OTHER_NEGATIONS = re.compile(
    r"\b(?:nunca|jamás|ningun\w*|pas|jamais|aucune?|não|nenhuma?|non|mai|niet|geen|nooit|nie|nigdy|не|нет|никогда|değil|yok"
    r"|안|못)\b|ない|ません|않|없",
    re.IGNORECASE,
)
_LONGEST = 2000
_TENSES = ("past", "future", "doubt")


class Word(NamedTuple):
    stem: str
    is_exact: bool
    """A name, a number, a weekday, a relative or the like: no other word means the same."""


@dataclass(frozen=True, slots=True)
class Wording:
    words: tuple[Word, ...]
    """The words that carry meaning, in order."""
    spelled: tuple[str, ...]
    """Each of them as it is written."""
    stems: frozenset[str]
    numbers: tuple[str, ...]
    tenses: frozenset[int]
    is_negated: bool
    is_personal: bool
    """It speaks of the speaker."""
    is_of_a_group: bool
    """It says "we", and never "I"."""
    opens_with_pronoun: bool
    """An "it" or "she" comes before anything that it could stand for."""

    @property
    def is_supposed(self) -> bool:
        return _TENSES.index("doubt") in self.tenses


@dataclass(frozen=True)
class _Rules:
    capitals_are_names: bool
    filler: frozenset[str]
    first_person: frozenset[str]
    plural: frozenset[str]
    negations: frozenset[str]
    pronouns: frozenset[str]
    tenses: dict[str, int]
    marks: dict[str, str]
    numbers: dict[str, str]


@cache
def _rules(language: str | None) -> _Rules:
    """A text of no known language is read with all the tables at once."""
    tables = [found["wording"] for code, found in lexicons().items() if language in (code, None) and "wording" in found]
    if not tables:
        return _rules(None)

    def listed(name: str) -> frozenset[str]:
        return frozenset(word for table in tables for word in table[name].split())

    return _Rules(
        capitals_are_names=any(table["capitals_are_names"] for table in tables),
        filler=listed("filler"),
        first_person=listed("first_person") | listed("first_person_plural"),
        plural=listed("first_person_plural"),
        negations=listed("negations"),
        pronouns=listed("pronouns") if language else frozenset(),
        tenses={word: place for place, name in enumerate(_TENSES) for word in listed(name)},
        marks={word: group for table in tables for group in table["marks"] for word in group.split()},
        numbers={
            word: str(value)
            for table in tables
            for value, spellings in enumerate(table["numbers"].split())
            for word in spellings.split("/")
        },
    )


@lru_cache(maxsize=20_000)
def wording(text: str, language: str | None) -> Wording:
    rules, text = _rules(language), unicodedata.normalize("NFKC", text[:_LONGEST])
    written = _TOKEN.findall(text)
    tokens = [token.lower() for token in written]
    words, kept, numbers, opens_with_pronoun = list[Word](), [], [], False
    for token, spelled in zip(tokens, written, strict=True):
        opens_with_pronoun |= token in rules.pronouns and len(words) <= 1 and spelled != "IT"
        if token in rules.marks:
            words.append(Word(rules.marks[token], True))
        elif any(token in table for table in (rules.filler, rules.first_person, rules.negations, rules.tenses)):
            continue
        elif token in rules.numbers or not token[0].isalpha():
            numbers.append(rules.numbers.get(token, token))
            words.append(Word(numbers[-1], True))
        else:
            words.append(Word(_stem(token), rules.capitals_are_names and spelled[0].isupper()))
        kept.append(spelled)
    return Wording(
        tuple(words),
        tuple(kept),
        frozenset(word.stem for word in words),
        tuple(numbers),
        frozenset(rules.tenses[token] for token in tokens if token in rules.tenses),
        not rules.negations.isdisjoint(tokens) or bool(language is None and _OTHER_NEGATIONS.search(text)),
        not rules.first_person.isdisjoint(tokens),
        not rules.plural.isdisjoint(tokens) and (rules.first_person - rules.plural).isdisjoint(tokens),
        opens_with_pronoun,
    )


def spelling(text: str) -> tuple[str, ...]:
    """The text but for its case, spacing and punctuation."""
    return tuple(_WORD_OR_SIGN.findall(text.casefold()))


@lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    stems = [stem for stem in analyze(word) if stem[:1] == word[:1] and len(stem) >= len(word) - 4]
    return min(stems, key=len, default=word)
