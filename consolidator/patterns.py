"""Habits: something that a person brings up on the same weekday, week after week, and seldom otherwise."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import date

from nightfold.consolidator.derived import Derived
from nightfold.language.lexicon import lexicons
from nightfold.schemas.claims import THE_USER
from nightfold.schemas.events import Role
from nightfold.schemas.memories import Kind
from nightfold.schemas.stored import StoredMemory

_FEWEST_DAYS = 3
_ON_THAT_DAY = 0.8
_OF_THE_WEEKS = 0.6
_MOST_PATTERNS = 20
_MOST_EVIDENCE = 12
# A longer turn is about many things, and is no fair quotation of one habit.
_LONGEST_TURN = 280

_Days = dict[date, StoredMemory]


def patterns(turns: Iterable[tuple[StoredMemory, Sequence[str]]]) -> list[Derived]:
    """`turns` are a user's active episodes with their terms."""
    mentions: defaultdict[tuple[str, str, str], _Days] = defaultdict(dict)
    for turn, terms in sorted(turns, key=lambda pair: (pair[0].stated_at, pair[0].id)):
        if turn.role == Role.USER and turn.spoken is None and len(turn.text) <= _LONGEST_TURN:
            for term in set(terms):
                if len(term) > 1:
                    mentions[turn.speaker or THE_USER, term, turn.project or ""][_day_meant(turn)] = turn
    habits = [(subject, term, days) for (subject, term, _), all_days in mentions.items() if (days := _weekly(all_days))]
    made: list[Derived] = []
    explained: set[str] = set()
    for subject, term, days in sorted(habits, key=lambda habit: (-len(habit[2]), -len(habit[1]), habit[:2])):
        ids = {turn.id for turn in days.values()}
        # The other words of the same turns are the same habit.
        if len(ids - explained) >= _FEWEST_DAYS and len(made) < _MOST_PATTERNS:
            explained |= ids
            made.append(_pattern(subject, term, days))
    return made


def _day_meant(turn: StoredMemory) -> date:
    if len(turn.dates) == 1 and turn.dates[0].first == turn.dates[0].last:
        return turn.dates[0].first
    return turn.valid_from.date()


def _weekly(days: _Days) -> _Days:
    if len(days) < _FEWEST_DAYS:
        return {}
    weekday, count = Counter(day.weekday() for day in days).most_common(1)[0]
    usual = {day: days[day] for day in sorted(days) if day.weekday() == weekday}
    weeks = (max(usual) - min(usual)).days // 7 + 1
    regular = count >= max(_FEWEST_DAYS, _ON_THAT_DAY * len(days), _OF_THE_WEEKS * weeks)
    return usual if regular else {}


def _pattern(subject: str, term: str, days: _Days) -> Derived:
    """It quotes and counts, and says nothing that the user did not."""
    evidence = list(days.values())[-_MOST_EVIDENCE:]
    wording = lexicons().get(evidence[-1].language or "", {}).get("patterns") or lexicons()["en"]["patterns"]
    weekday = max(days).weekday()
    quotes = list(dict.fromkeys(" ".join(turn.text.split()) for turn in reversed(evidence)))[:_FEWEST_DAYS]
    text = wording["text"].format(
        weekday=wording["weekdays"][weekday],
        times=len(days),
        quotes=" ".join(wording["quote"].format(quote) for quote in quotes),
    )
    name = subject, term, str(weekday), *filter(None, [evidence[-1].project])
    return Derived(Kind.PATTERN, name, text, evidence, subject, wording["weekdays"][weekday])
