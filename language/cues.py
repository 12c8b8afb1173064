"""What the wording of a turn or a question tells the ranker, in every language of the lexicons."""

import re
from collections.abc import Collection
from functools import cache
from typing import Any, Literal

from nightfold.language.lexicon import lexicons

Cue = Literal[
    "first_person", "second_person", "asks_time", "asks_name", "asks_assistant", "the_user", "former", "looks_back"
]

_FALLBACK_LANGUAGE = "en"
# "Thanks, Mel!" and "Hey Mel, ..." speak to someone, and tell nothing about them.
_ADDRESS = re.compile(r"(?:[,.!?] ?|(?:^|[.!?] )(?:\w{1,12} ){0,2})([A-Z][^\W\d_]{1,30}) ?(?:[,.!?–-]|$)")
_CAPITALISED = re.compile(r"(?<=[a-z,:] )[\"“']?([A-Z][^\W\d_]+)")


@cache
def _tables(language: str | None) -> list[dict[str, Any]]:
    tables = {code: found["cues"] for code, found in lexicons().items() if "cues" in found}
    return [tables[language]] if language in tables else list(tables.values())


@cache
def _pattern(cue: Cue, language: str | None) -> re.Pattern[str]:
    return re.compile("|".join(table[cue] for table in _tables(language)))


def attributes_asked(question: str, language: str | None) -> list[str]:
    patterns = (item for table in _tables(language) for item in table["attributes"].items())
    return [attribute for attribute, pattern in patterns if re.search(pattern, question, re.IGNORECASE)]


def count_cues(cue: Cue, text: str, language: str | None) -> int:
    return len(_pattern(cue, language).findall(text.lower()))


def addressed(text: str) -> set[str]:
    return set(_ADDRESS.findall(text))


def capitalised(text: str) -> set[str]:
    """The words that are capitalised inside a sentence: in most languages, names."""
    return set(_CAPITALISED.findall(text))


def name_pattern(name: str) -> str:
    """Matches a whole name. Its group is the possessive ending, if there is one."""
    return rf"(?<![A-Za-zÀ-ɏ0-9_]){re.escape(name)}(['’]s?)?(?![A-Za-zÀ-ɏ0-9_])"


def in_own_words(question: str, names: Collection[str], language: str | None) -> str:
    """The question as those named, or "the user", would ask it.

    People speak of themselves as "I". A sentence encoder gives a name so much weight that a question about Mel
    lands beside each "Thanks, Mel!" and far from anything that Mel said.
    """
    words = _tables(language or _FALLBACK_LANGUAGE)[0]["own_words"]
    people = [*map(name_pattern, names), rf"(?:{_pattern('the_user', language).pattern})(['’]s)?"]
    reworded = question
    for person in people:
        reworded = re.sub(person, lambda m: words["possessive" if m[1] else "name"], reworded, flags=re.IGNORECASE)
    if reworded == question:
        return question
    return re.sub(r"\w+", lambda word: words["pronouns"].get(word[0], word[0]), reworded)
