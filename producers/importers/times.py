"""Times, as people, databases and spreadsheets write them."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

from dateutil import parser, tz

from nightfold.producers.importers.options import DateOrder, ImportOptions
from nightfold.schemas.errors import InvalidInputError

CLOCK_ONLY = re.compile(r"(?:[上下]午\s*)?\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?\s*(?:[ap]\.?m\.?|Uhr)?", re.IGNORECASE)

_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:[eE]\+?\d{1,2})?")
# As Windows PowerShell and .NET write a time in JSON.
_DOTNET = re.compile(r"/Date\((\d+)(?:[+-]\d{4})?\)/")
_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d{1,2})([./-]) ?(\d{1,2})\2 ?(\d{4}|\d\d)(?![\d:])")
_COMPACT_LENGTHS = (8, 12, 14)
_SPREADSHEET_EPOCH = datetime.fromisoformat("1899-12-30")
_SPREADSHEET_DAYS = range(20_000, 80_000)
_LONGEST = 80
_UNREADABLE = "the time cannot be read: write it like 2026-03-02T10:00:00+01:00"
# CST, IST and BST each name several zones, so they count only where --timezone confirms them.
_ZONE_HOURS = {"UTC": 0, "GMT": 0, "Z": 0, "CET": 1, "MEZ": 1, "CEST": 2, "MESZ": 2, "JST": 9, "HKT": 8, "SGT": 8}
_ZONE_HOURS |= {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_RESPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(\d{4})\s*年\s*(\d+)\s*月\s*(\d+)\s*[日号]", r"\1-\2-\3 "),
        (r"(?:星期|周)[一二三四五六日天]", " "),
        (r"(\d+)[点时](\d+)分(?:(\d+)秒)?", lambda found: ":".join(filter(None, found.groups()))),
        (r"(?:上午|早上|凌晨)\s*([\d:]+)", r"\1 AM"),
        (r"(?:下午|晚上|中午)\s*([\d:]+)", r"\1 PM"),
        # dateutil reads GMT+8 the POSIX way, as eight hours behind.
        (r"(?:GMT|UTC)\s*(?=[+-]\d)", " "),
        (r"\([^)]*\)$", ""),
    )
]
_GERMAN_MONTHS = (
    "Januar Jänner,Februar,März Mär Mrz,April,Mai,Juni,Juli,August,September,Oktober Okt,November,Dezember Dez"
)
_GERMAN_DAYS = "Montag Mo,Dienstag Di,Mittwoch Mi,Donnerstag Do,Freitag Fr,Samstag Sa,Sonntag So"


def _with_german(english: Iterable[tuple[str, ...]], german: str) -> list[Any]:
    return [(*names, *more.split()) for names, more in zip(english, german.split(","), strict=True)]


class _Words(parser.parserinfo):
    JUMP = parser.parserinfo.JUMP + ["um", "uhr", "den"]  # noqa: RUF005
    MONTHS = _with_german(parser.parserinfo.MONTHS, _GERMAN_MONTHS)
    WEEKDAYS = _with_german(parser.parserinfo.WEEKDAYS, _GERMAN_DAYS)


class AmbiguousDateError(InvalidInputError):
    """It stops the import, since it is true of the file and not of one row."""


class TimeReader:
    """Reads one file's times. `all_times` goes through the file again, and is called only to settle a date order."""

    def __init__(self, options: ImportOptions, all_times: Callable[[], Iterable[object]]) -> None:
        self._zone = ZoneInfo(options.timezone) if options.timezone else tz.tzlocal()
        self._zone_is_stated = bool(options.timezone)
        self._stated_order = options.date_order
        self._all_times = all_times
        self._parser = parser.parser(_Words())

    def read(self, value: object) -> datetime:
        """The time as written: without an offset if it has none."""
        text = unicodedata.normalize("NFKC", str(value)).strip()
        text = wrapped[1] if (wrapped := _DOTNET.fullmatch(text)) else text
        if len(text) > _LONGEST:
            raise InvalidInputError(_UNREADABLE)
        try:
            return _from_number(text) if _NUMBER.fullmatch(text) else self._from_words(text)
        except InvalidInputError:
            raise
        except (ValueError, ArithmeticError, OSError):
            raise InvalidInputError(_UNREADABLE) from None

    def localised(self, moment: datetime) -> datetime:
        """In the speakers' zone, which decides the day that "yesterday" means. An offset other than UTC is kept."""
        if moment.tzinfo is None:
            moment = moment.replace(tzinfo=self._zone)
        elif self._zone_is_stated and not moment.utcoffset():
            moment = moment.astimezone(self._zone)
        return moment.replace(tzinfo=timezone(moment.utcoffset() or timedelta()))

    def _from_words(self, text: str) -> datetime:
        with suppress(ValueError):
            return datetime.fromisoformat(text)
        text = _YEAR_LAST.sub(self._year_first, text, count=1)
        for pattern, replacement in _RESPELLINGS:
            text = pattern.sub(replacement, text)
        # dateutil fills gaps from a default: two defaults show whether there were any.
        first, second = (
            self._parser.parse(text, default=datetime.fromisoformat(default), tzinfos=self._named_zone)
            for default in ("2000-01-01", "2004-03-03")
        )
        if first != second:
            raise InvalidInputError("the date lacks its year, month or day")
        return first

    def _named_zone(self, name: str | None, offset: int | None) -> tzinfo | None:
        if offset is not None:
            return timezone(timedelta(seconds=offset))
        if name is None:
            return None
        if name in _ZONE_HOURS:
            return timezone(timedelta(hours=_ZONE_HOURS[name]))
        if any(datetime(2026, month, 1, tzinfo=self._zone).tzname() == name for month in (1, 7)):
            return self._zone
        raise InvalidInputError("the time zone's abbreviation is unknown or ambiguous: name the zone with --timezone")

    def _year_first(self, date: re.Match[str]) -> str:
        order = self._stated_order or _evident_order(date)
        if order is None and int(date[1]) != int(date[3]) and (order := self._order_of_file) is None:
            raise AmbiguousDateError(
                f"{date[0]} can be read day first or month first, and the file's other dates do not settle it. "
                "Pass --date-order day-first or --date-order month-first."
            )
        day, month = (date[1], date[3]) if order == "day-first" else (date[3], date[1])
        if int(month) > 12:
            raise InvalidInputError(f"{date[0]} is not a {order} date")
        year = date[4] if len(date[4]) == 4 else _Words().convertyear(int(date[4]))
        return f"{year}-{month:0>2}-{day:0>2}"

    @cached_property
    def _order_of_file(self) -> DateOrder | None:
        dates = (_YEAR_LAST.search(unicodedata.normalize("NFKC", str(value))) for value in self._all_times())
        orders = {_evident_order(date) for date in dates if date and date[2] != "."} - {None}
        return orders.pop() if len(orders) == 1 else None


def _evident_order(date: re.Match[str]) -> DateOrder | None:
    first, second = int(date[1]), int(date[3])
    if first <= 12 < second <= 31:
        return "month-first"
    return "day-first" if date[2] == "." or second <= 12 < first <= 31 else None


def _from_number(text: str) -> datetime:
    if text.isdigit() and len(text) in _COMPACT_LENGTHS and text.startswith(("19", "20")):
        return datetime.fromisoformat(f"{text[:8]}T{text[8:] or '00'}")
    if "e" in text.lower() and len(text.lower().partition("e")[0]) < 10:
        raise InvalidInputError("a spreadsheet has rounded the time: export the column as text")
    number = float(text.replace(",", "."))
    if int(number) in _SPREADSHEET_DAYS:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    # Unix time, in seconds, milliseconds, microseconds or nanoseconds.
    for scale in (1, 1e3, 1e6, 1e9):
        if 1e8 <= number / scale < 1e10:
            return datetime.fromtimestamp(number / scale, UTC)
    raise InvalidInputError(_UNREADABLE)
