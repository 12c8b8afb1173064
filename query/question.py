"""What a query asks for, read once before any row is looked at."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from nightfold.language.analyzer import analyze, identifiers
from nightfold.language.cues import attributes_asked, count_cues, in_own_words, name_pattern
from nightfold.language.dates import find_dates
from nightfold.language.detect import detect


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    now: datetime
    language: str | None
    meaning: str
    """The words to embed."""
    terms: list[str]
    identifiers: list[str]
    people: list[tuple[str, str]]
    """The speakers whom it names, in its order: the name as it has it, and in full."""
    days: list[tuple[int, int]]
    """The first and last day of each date in it, as ordinals."""
    asks_time: bool
    asks_name: bool
    asks_assistant: bool
    looks_back: bool
    attributes: list[str]


def read_question(text: str, now: datetime, speakers: Iterable[str], *, reword: bool = True) -> Question:
    language = detect(text)
    people = _named(text, speakers)
    names = [name for name, _ in people]
    mentions = find_dates(text, now.date())
    topic = text
    for start, end in (mention.span for mention in reversed(mentions)):
        topic = topic[:start] + topic[end:]
    terms = list(dict.fromkeys(analyze(text)))
    # A speaker's name is matched by who spoke. As a keyword it would find those who spoke to them.
    name_terms = {term for name in names for term in terms_of_name(name)} if reword else set()
    topic_terms = [term for term in terms if term not in name_terms]
    has_topic = not name_terms.issuperset(analyze(topic) if mentions else terms)
    return Question(
        text=text,
        now=now,
        language=language,
        meaning=in_own_words(topic, names, language) if has_topic and reword else text,
        terms=topic_terms or terms,
        identifiers=identifiers(text),
        people=people,
        days=[(mention.range.first.toordinal(), mention.range.last.toordinal()) for mention in mentions],
        asks_time=bool(count_cues("asks_time", text, language)),
        asks_name=bool(count_cues("asks_name", text, language)),
        asks_assistant=bool(count_cues("asks_assistant", text, language)),
        looks_back=bool(count_cues("looks_back", text, language) or count_cues("former", text, language)),
        attributes=attributes_asked(text, language),
    )


@lru_cache(maxsize=1024)
def terms_of_name(name: str) -> tuple[str, ...]:
    """The longest, and so the most telling, comes first."""
    return tuple(sorted(analyze(name), key=len, reverse=True))


def _named(text: str, speakers: Iterable[str]) -> list[tuple[str, str]]:
    lowered, found = text.lower(), []
    for speaker in speakers:
        for name in dict.fromkeys((speaker, *filter(terms_of_name, speaker.split()[:1]))):
            # "Will" is a name only with its capital.
            if name.lower() in lowered and (
                match := re.search(name_pattern(name), text, re.IGNORECASE if terms_of_name(name) else re.NOFLAG)
            ):
                found.append((match.start(), name, speaker))
                break
    return [(name, speaker) for _, name, speaker in sorted(found)]
