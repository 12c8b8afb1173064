"""What a query asks for, read once before any row is looked at."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum
from functools import lru_cache

from nightfold.language.analyzer import analyze, identifiers
from nightfold.language.cues import (
    Cue,
    Side,
    attributes_asked,
    count_cues,
    in_own_words,
    name_pattern,
    side_of_date,
    without_cues,
)
from nightfold.language.dates import DateMention, find_dates
from nightfold.language.detect import detect


class Recap(StrEnum):
    TALK = "talk"
    EVENTS = "events"
    LAST_TIME = "last_time"


FIRST_DAY, LAST_DAY = date.min.toordinal(), date.max.toordinal()
# About what the default model reads at once.
_LONGEST_READ = 500
_QUESTION = re.compile("[?？]")


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    """Of a long query, its beginning and its end."""
    now: datetime
    language: str | None
    meaning: str
    """The words to embed."""
    terms: list[str]
    identifiers: list[str]
    people: list[tuple[str, str]]
    """The speakers whom it names, in its order: the name as it has it, and in full."""
    days: list[tuple[int, int]]
    """The first and last day of each date in it, as ordinals. "After May" ends on `LAST_DAY`."""
    recap: Recap | None
    """It has no topic, and asks what was said on those days, what happened on them, or what was said last time."""
    asks_time: bool
    asks_name: bool
    asks_assistant: bool
    asks_list: bool
    is_lookup: bool
    """It asks for something known, and not for advice or for work to be done."""
    is_general: bool
    """It speaks of no person and no date, as "What causes inflation?" does."""
    looks_back: bool
    attributes: list[str]


def read_question(
    query: str, now: datetime, speakers: Iterable[str], own_names: Iterable[str] = (), *, reword: bool = True
) -> Question:
    text = _shortened(query)
    language = detect(text)
    people = _named(text, speakers)
    names = [name for name, _ in (*people, *_named(text, own_names))]
    mentions = find_dates(text, now.date())
    topic = text
    for start, end in (mention.span for mention in reversed(mentions)):
        topic = topic[:start] + topic[end:]
    terms = list(dict.fromkeys(analyze(query)))
    # A speaker's name is matched by who spoke. As a keyword it would find those who spoke to them.
    name_terms = {term for name in names for term in terms_of_name(name)} if reword else set()
    subject = set(analyze(topic) if mentions else terms) - name_terms
    recap = _recap(topic, language, name_terms, dated=bool(mentions)) if text == query else None
    # "Today" in an old turn is another day.
    fleeting = {term for mention in mentions if mention.relative for term in analyze(text[slice(*mention.span)])}
    unwanted = name_terms | (fleeting - subject)
    topic_terms = [term for term in terms if term not in unwanted]
    return Question(
        text=text,
        now=now,
        language=language,
        meaning=in_own_words(topic, names, language) if subject and reword else text,
        terms=[] if recap else topic_terms or terms,
        identifiers=identifiers(query),
        people=people,
        days=[_days(text, mention) for mention in mentions],
        recap=recap,
        asks_time=bool(count_cues(Cue.ASKS_TIME, text, language)),
        asks_name=bool(count_cues(Cue.ASKS_NAME, text, language)),
        asks_assistant=bool(count_cues(Cue.ASKS_ASSISTANT, text, language)),
        asks_list=bool(recap or count_cues(Cue.ASKS_LIST, text, language)),
        is_lookup=bool(language and _QUESTION.search(text) and not count_cues(Cue.ASKS_ADVICE, text, language)),
        is_general=bool(language) and not (names or mentions or recap or _speaks_of_us(text, language)),
        looks_back=bool(count_cues(Cue.LOOKS_BACK, text, language) or count_cues(Cue.FORMER, text, language)),
        attributes=attributes_asked(text, language),
    )


def _speaks_of_us(text: str, language: str | None) -> bool:
    return any(count_cues(cue, text, language) for cue in (Cue.FIRST_PERSON, Cue.THE_USER, Cue.ASKS_ASSISTANT))


def _shortened(query: str) -> str:
    """What is asked stands before or after what is pasted, and a traceback ends with its error."""
    half = _LONGEST_READ // 2
    return query if len(query) <= _LONGEST_READ else f"{query[:half]} … {query[-half:]}"


def _recap(topic: str, language: str | None, name_terms: Collection[str], *, dated: bool) -> Recap | None:
    rest = without_cues(Cue.LAST_TIME, topic, language)
    last_time, talk = rest != topic.lower(), count_cues(Cue.TALK, topic, language) > 0
    if not (dated or last_time or talk):
        return None
    rest = without_cues(Cue.EVENTS, without_cues(Cue.TALK, rest, language), language)
    if any(term not in name_terms for term in analyze(rest)):
        return None
    if dated:
        return Recap.TALK if talk else Recap.EVENTS
    # One word, such as "chat", is a keyword.
    return Recap.LAST_TIME if last_time or count_cues(Cue.FIRST_PERSON, topic, language) else None


def _days(text: str, mention: DateMention) -> tuple[int, int]:
    first, last = (day.toordinal() for day in mention.range)
    match side_of_date(text, mention.span):
        case Side.AFTER:
            return last + 1, LAST_DAY
        case Side.SINCE:
            return first, LAST_DAY
        case Side.BEFORE:
            return FIRST_DAY, first - 1
        case Side.UNTIL:
            return FIRST_DAY, last
    return first, last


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
