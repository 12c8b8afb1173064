"""The days that a text refers to, resolved against the day on which it was said."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from nightfold.language.dates.grammar import Fields, Grammar, grammars, tokens
from nightfold.language.dates.order import is_day_first
from nightfold.schemas.claims import DateRange

_SENTENCE_END = re.compile(r"[.!?;]\s|[\n。！？；]")
_CLAUSE_REACH = 80
# Of a very long text, only so many characters at its beginning and its end are searched.
_HEAD, _TAIL = 24_000, 6_000
_SATURDAY = 5
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_DAYS_IN = {"day": 1, "week": 7, "weekend": 7}
# "A few days ago" is anything from two to five.
_FEW = (2, 5)


class DateMention(NamedTuple):
    span: tuple[int, int]
    range: DateRange
    relative: bool
    """Its words mean other days when said on another day, as "yesterday" does and "March 3" does not."""


def find_dates(text: str, today: date) -> list[DateMention]:
    """In the order of the text. Habits ("on Mondays") and impossible dates are no mentions."""
    if len(text) <= _HEAD + _TAIL:
        return _mentions(text, today)
    # Near a cut, a date may have lost its year or its tense.
    head = [found for found in _mentions(text[:_HEAD], today) if found.span[1] < _HEAD - _CLAUSE_REACH]
    tail = [found for found in _mentions(text[-_TAIL:], today) if found.span[0] > _CLAUSE_REACH]
    shift = len(text) - _TAIL
    return head + [found._replace(span=(found.span[0] + shift, found.span[1] + shift)) for found in tail]


def resolve_dates(text: str, today: date) -> list[DateRange]:
    return list(dict.fromkeys(mention.range for mention in find_dates(text, today)))


def _mentions(text: str, today: date) -> list[DateMention]:
    # The dotted capital I is the one letter whose lower case is longer, which would shift every span.
    lowered = text.replace("İ", "I").lower()
    present = tokens(lowered)
    found = [
        (span, fields, grammar)
        for grammar in grammars()
        for pattern in grammar.patterns_for(present)
        for span, fields in pattern.matches(lowered)
    ]
    mentions, reached = [], 0
    for span, fields, grammar in sorted(found, key=lambda match: (match[0][0], -match[0][1])):
        if span[0] < reached:
            continue
        reached = span[1]
        if "either" in fields and fields["month_number"] != fields["day"] <= _MONTHS_IN["year"]:
            if (day_first := is_day_first(text, span)) is None:
                continue
            if day_first:
                fields["day"], fields["month_number"] = fields["month_number"], fields["day"]
        if "skip" not in fields and (days := _resolve(fields, today, _tense(lowered, span, grammar))):
            absolute = fields.keys() & {"year", "short_year", "month", "month_number"} and not fields.keys() & {
                "shift",
                "years",
            }
            mentions.append(DateMention(span, days, relative=not absolute))
    return mentions


def _tense(text: str, span: tuple[int, int], grammar: Grammar) -> int:
    """-1 if the sentence around the span looks back, 1 if it looks ahead, else 0."""
    before = _SENTENCE_END.split(text[max(0, span[0] - _CLAUSE_REACH) : span[1]])[-1]
    sentence = before + _SENTENCE_END.split(text[span[1] : span[1] + _CLAUSE_REACH])[0]
    return 1 if re.search(grammar.future, sentence) else -1 if re.search(grammar.past, sentence) else 0


def _resolve(fields: Fields, today: date, tense: int) -> DateRange | None:
    try:
        if "offset" in fields:
            return _period("day", today, fields["offset"])
        if fields.keys() & {"month", "month_number", "season", "year", "years"}:
            return _calendar_date(fields, today, tense)
        if "day" in fields:
            return _period("day", _period("month", today, fields["shift"]).first.replace(day=fields["day"]), 0)
        if "weekday" in fields:
            return _period("day", _weekday(fields, today, tense), 0)
        return _counted(fields, today, tense)
    except (ValueError, OverflowError):
        return None


def _period(unit: str, day: date, shift: int) -> DateRange:
    """The calendar day, week, weekend, month, quarter or year that is `shift` of them away from the day's own."""
    if months := _MONTHS_IN.get(unit):
        first = date(day.year, day.month - (day.month - 1) % months, 1) + relativedelta(months=shift * months)
        return DateRange(first, first + relativedelta(months=months, days=-1))
    day += timedelta(shift * _DAYS_IN[unit])
    if unit == "day":
        return DateRange(day, day)
    monday = day - timedelta(day.weekday())
    return DateRange(monday + timedelta(_SATURDAY if unit == "weekend" else 0), monday + timedelta(6))


def _counted(fields: Fields, today: date, tense: int) -> DateRange:
    unit, count = fields["unit"], fields.get("count", 1)
    if "shift" in fields:
        # On a weekday, "I hiked this weekend" is the one that has just passed.
        just_passed = unit == "weekend" and fields["shift"] == 0 and tense < 0 and today.weekday() < _SATURDAY
        return _period(unit, today, -1 if just_passed else fields["shift"])
    least, most = _FEW if count == "few" else (count, count)
    if "within" in fields:
        reach = relativedelta(months=most * _MONTHS_IN.get(unit, 0), days=most * _DAYS_IN.get(unit, 0))
        return DateRange(*sorted((today, today + reach * fields["within"])))
    direction = fields.get("before") or fields.get("later") or fields["after"]
    if "after" in fields and tense < 0:
        raise ValueError('"I built it in two days" is a duration')
    ends = [day for number in (least, most) for day in _period(unit, today, direction * number)]
    return DateRange(min(ends), max(ends))


def _weekday(fields: Fields, today: date, tense: int) -> date:
    ahead = fields["weekday"] - today.weekday()
    if "week" in fields:
        return today + timedelta(ahead + 7 * fields["week"])
    shift = fields.get("shift", 0)
    if shift < 0:
        return today - timedelta((-ahead % 7 or 7) + 7 * (-shift - 1))
    if shift > 0:
        return today + timedelta((ahead % 7 or 7) + 7 * (shift - 1))
    return today - timedelta(-ahead % 7) if tense < 0 else today + timedelta(ahead % 7)


def _calendar_date(fields: Fields, today: date, tense: int) -> DateRange:
    def in_year(year: int) -> DateRange:
        if "season" in fields:
            start = date(year, fields["season"], 1)
            return DateRange(start, start + relativedelta(months=3, days=-1))
        month = fields.get("month") or fields.get("month_number")
        if month is None:
            return _period("year", date(year, 1, 1), 0)
        if "day" not in fields:
            return _period("month", date(year, month, 1), 0)
        first, last = sorted((fields["day"], fields.get("last_day") or fields["day"]))
        return DateRange(date(year, month, first), date(year, month, last))

    if "year" in fields:
        return in_year(fields["year"])
    if "short_year" in fields:
        latest = today.year + 20
        return in_year(latest - (latest - fields["short_year"]) % 100)
    if "years" in fields:
        return in_year(today.year + fields["years"])
    return _nearest(in_year, today, fields.get("shift"), tense)


def _nearest(in_year: Callable[[int], DateRange], today: date, shift: int | None, tense: int) -> DateRange:
    """Supply the year that was left out."""
    options = []
    for year in range(today.year - 4, today.year + 5):
        # February 29 is missing from most years.
        with suppress(ValueError):
            options.append(in_year(year))

    def distance(days: DateRange) -> float:
        gap = max((days.first - today).days, 0) + min((days.last - today).days, 0)
        if shift:
            return abs(gap) if gap * shift > 0 else float("inf")
        # Tense outweighs nearness, but not by a year: "I booked the flight for March 3" may still lie ahead.
        return abs(gap) * (4 if gap * tense < 0 else 1)

    return min(options, key=distance)
