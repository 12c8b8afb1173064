"""A fact's words, sorted into what must match for a merge and what may be put differently."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

from nightfold.language.analyzer import analyze
from nightfold.language.detect import HAN
from nightfold.language.lexicon import lexicons

_TOKEN = re.compile(rf"[{HAN}]|[-+]?\d+(?:[.,:/]\d+)*|[^\W\d_{HAN}]+[+#]*|[$€£¥%]")
_SENTENCE_END = re.compile(r"[.!?:]\s*$")


class Word(NamedTuple):
    text: str
    stem: str
    is_name: bool


@dataclass(frozen=True, slots=True)
class Wording:
    words: tuple[Word, ...]
    """The words that carry meaning, in order."""
    numbers: tuple[str, ...]
    marks: frozenset[int]
    """Negation, person, tense, weekday and the like."""
    is_personal: bool
    """It speaks of the speaker."""


@dataclass(frozen=True)
class _Rules:
    capitals_are_names: bool
    filler: frozenset[str]
    marks: dict[str, int]
    numbers: dict[str, str]
    own_words: frozenset[str]


@cache
def _rules(language: str | None) -> _Rules:
    """A text of no known language is read with all the tables at once."""
    tables = [found["merging"] for code, found in lexicons().items() if language in (code, None) and "merging" in found]
    if not tables:
        return _rules(None)
    return _Rules(
        capitals_are_names=any(table["capitals_are_names"] for table in tables),
        filler=frozenset(word for table in tables for word in table["filler"].split()),
        marks={
            word: hash(group)
            for table in tables
            for group in table["marks"] + table["first_person"]
            for word in group.split()
        },
        own_words=frozenset(word for table in tables for group in table["first_person"] for word in group.split()),
        numbers={
            word: str(value)
            for table in tables
            for value, spellings in enumerate(table["numbers"].split())
            for word in spellings.split("/")
        },
    )


@lru_cache(maxsize=20_000)
def wording(text: str, language: str | None) -> Wording:
    rules, text = _rules(language), unicodedata.normalize("NFKC", text)
    words, numbers, marks = [], [], set()
    for match in _TOKEN.finditer(text):
        token, start = match[0].lower(), match.start()
        if token in rules.marks:
            marks.add(rules.marks[token])
            if token not in rules.own_words:
                words.append(Word(token, str(rules.marks[token]), False))
        elif token in rules.filler:
            continue
        elif token in rules.numbers or not token[0].isalpha():
            numbers.append(rules.numbers.get(token, token))
            words.append(Word(numbers[-1], numbers[-1], True))
        else:
            opens = start == 0 or bool(_SENTENCE_END.search(text[max(start - 3, 0) : start]))
            words.append(Word(token, _stem(token), rules.capitals_are_names and match[0][0].isupper() and not opens))
    is_personal = any(rules.marks[word] in marks for word in rules.own_words)
    return Wording(tuple(words), tuple(numbers), frozenset(marks), is_personal)


@lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    stems = [stem for stem in analyze(word) if stem[:1] == word[:1] and len(stem) >= len(word) - 4]
    return min(stems, key=len, default=word)
