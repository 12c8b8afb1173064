"""What the wording of a turn or a question tells the ranker, in every language of the lexicons."""

import re
from collections.abc import Collection
from enum import StrEnum
from functools import cache
from typing import Any

from nightfold.language.lexicon import lexicons


class Cue(StrEnum):
    """The name of a pattern in each lexicon."""

    FIRST_PERSON = "first_person"
    ASKS_TIME = "asks_time"
    ASKS_NAME = "asks_name"
    ASKS_ASSISTANT = "asks_assistant"
    ASKS_ADVICE = "asks_advice"
    ASKS_LIST = "asks_list"
    DEPENDENT = "dependent"
    THE_USER = "the_user"
    OWN_NAME = "own_name"
    FORMER = "former"
    LOOKS_BACK = "looks_back"
    TALK = "talk"
    EVENTS = "events"
    LAST_TIME = "last_time"
    SMALL_TALK = "small_talk"


class Side(StrEnum):
    AFTER = "after"
    SINCE = "since"
    BEFORE = "before"
    UNTIL = "until"


_FALLBACK_LANGUAGE = "en"
# "Thanks, Mel!" and "Hey Mel, ..." speak to someone, and tell nothing about them.
_ADDRESS = re.compile(r"(?:[,.!?] ?|(?:^|[.!?] )(?:\w{1,12} ){0,2})([A-Z][^\W\d_]{1,30}) ?(?:[,.!?–-]|$)")
_CAPITALISED = re.compile(r"(?<=[a-z,:] )[\"“']?([A-Z][^\W\d_]+)")

_ALLERGY = re.compile(
    "all?[eé]r[gj]|anaph[yi]la|intoler|unverträg|uczul|аллерг|过敏|過敏|アレルギ|알레르", re.IGNORECASE
)
_WORD = re.compile(r"[^\W_]+")
_LONGEST_SMALL_TALK = 200
_DATE_REACH = 40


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


def opens_with(cue: Cue, text: str, language: str | None) -> bool:
    return bool(_pattern(cue, language).match(text.lower()))


def without_cues(cue: Cue, text: str, language: str | None) -> str:
    """In lower case."""
    return _pattern(cue, language).sub(" ", text.lower())


def is_small_talk(text: str, names: Collection[str] = ()) -> bool:
    """Nothing but greetings, thanks and applause, perhaps with one of these names or its short form."""
    if len(text) > _LONGEST_SMALL_TALK:
        return False
    rest = without_cues(Cue.SMALL_TALK, text, None)
    if rest == text.lower():
        return not _WORD.search(text)
    return all(any(name.lower().startswith(word) for name in names if word[1:]) for word in _WORD.findall(rest))


def names_allergy(text: str) -> bool:
    """In any of the reader's languages."""
    return bool(_ALLERGY.search(text))


def own_name(introduction: str, language: str | None) -> str | None:
    """What "My name is Nora" names."""
    found = re.search(_pattern(Cue.OWN_NAME, language).pattern, introduction, re.IGNORECASE)
    return found[found.lastindex] if found and found.lastindex else None


def side_of_date(text: str, span: tuple[int, int]) -> Side | None:
    """Whether the words around a date mean the time on one side of it, as in "after August"."""
    around = {"before_date": text[: span[0]][-_DATE_REACH:], "after_date": text[span[1] :][:_DATE_REACH]}
    for table in _tables(None):
        for place, words in around.items():
            if place in table and (found := re.search(table[place], words.lower())):
                return Side(found.lastgroup or "")
    return None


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
    people = [*map(name_pattern, names), rf"(?:{_pattern(Cue.THE_USER, language).pattern})(['’]s)?"]
    reworded = question
    for person in people:
        reworded = re.sub(person, lambda m: words["possessive" if m[1] else "name"], reworded, flags=re.IGNORECASE)
    if reworded == question:
        return question
    return re.sub(r"\w+", lambda word: words["pronouns"].get(word[0], word[0]), reworded)
