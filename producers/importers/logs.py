"""Plain chat logs: `[time] Speaker: text` and its relatives."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import TextIO

from nightfold.producers.importers.items import BadRow, Place, Row
from nightfold.producers.importers.names import role_named
from nightfold.producers.importers.times import CLOCK_ONLY
from nightfold.schemas.errors import InvalidInputError

_DATE = r"\d{1,4}[-./年]\d{1,2}[-./月]\d{1,4}日?"
_CLOCK = rf"(?:{CLOCK_ONLY.pattern})(?:\s?(?:Z|UTC|[+-]\d\d:?\d\d))?"
_BRACKETED = re.compile(r"[\[【(](?P<time>[^\]】)]{1,80})[\]】)]\s*(?:[-–]\s+)?(?P<rest>.*)")
_BARE = re.compile(rf"(?P<time>{_DATE}[T,\s]{{1,3}}{_CLOCK})(?<!\s)\s+(?:[-–|]\s+)?(?P<rest>.*)", re.IGNORECASE)
_TIME_LIKE = re.compile(rf"\d:\d\d|{_DATE}|^\d{{10,13}}(\.\d+)?$|^\d\d?\.? \w+\.? \d{{4}}$|^\w+\.? \d\d?, \d{{4}}$")
_SAID = re.compile(r"(?:<(?P<nick>[^<>]{1,60})>|(?P<name>[^:：]{1,60}?)\s?[:：](?!//|(?<=\d:)\d))\s*(?P<text>.*)")
_NAME = r"[^\W\d_][\w.'-]{0,30}(?: [\w.'-]{1,30}){0,2}"
_LABEL = re.compile(rf"(?P<bold>\*\*)?(?P<name>{_NAME})(?(bold)(?:\*\*[:：]|[:：]\*\*)|[:：])(?!//)\s*(?P<text>.*)")
_DAY = re.compile(
    rf"[-=—#*\s]{{0,40}}(?P<date>(?:\w+,? )?(?:{_DATE}|\d\d?\.? \w+ \d{{4}}|\w+ \d\d?, \d{{4}}))[-=—*\s]*"
)
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\u200e\u200f\ufeff]")
_HEAD_LINES = 500


@dataclass
class _Entry:
    line: int
    time: str | None
    speaker: str | None
    lines: list[str] = field(default_factory=list)


def is_stamped(line: str) -> bool:
    entry = _stamped_entry(0, _cleaned(line), set())
    return entry is not None and entry.speaker is not None


def speakers_without_times(lines: Sequence[str]) -> set[str]:
    """With no time to mark a turn, "Note:" looks like a speaker. A real one is a role, recurs, or opens the log."""
    labels = Counter(label["name"] for line in lines if (label := _LABEL.fullmatch(_cleaned(line))))
    roles = {name for name in labels if role_named(name)}
    recurring = {name for name, count in labels.items() if count > 1}
    if not roles and len(recurring) < 2:
        return set()
    user_is_named = any(role_named(name) == "user" for name in roles)
    return roles if user_is_named and len(roles) > 1 else roles | recurring | {next(iter(labels))}


def read_log(text: TextIO) -> Iterator[Row | BadRow]:
    head = list(islice(text, _HEAD_LINES))
    lines = enumerate(map(_cleaned, chain(head, text)), 1)
    if any(map(is_stamped, head)):
        entries = _stamped_entries(lines)
    elif speakers := speakers_without_times(head):
        entries = _labelled_entries(lines, speakers)
    else:
        raise InvalidInputError("No line of the log has the form '[time] Speaker: text'.")
    for entry in entries:
        if entry.speaker is None:
            yield BadRow(Place(entry.line), "no speaker: expected '[time] Speaker: text'")
        else:
            said = "\n".join(entry.lines).strip()
            yield Row(Place(entry.line), {"timestamp": entry.time, "speaker": entry.speaker, "content": said})


def _cleaned(line: str) -> str:
    return _INVISIBLE.sub("", line).rstrip()


def _stamped_entry(number: int, line: str, speakers: set[str]) -> _Entry | None:
    if not (stamp := _BRACKETED.match(line.lstrip()) or _BARE.match(line)):
        return None
    said = _SAID.match(stamp["rest"])
    speaker = said and (said["nick"] or said["name"]).strip()
    # "[1] Smith: ..." is a footnote within a turn, but a known speaker after a garbled time begins a new one.
    if not _TIME_LIKE.search(stamp["time"].strip()) and speaker not in speakers:
        return None
    return _Entry(number, stamp["time"].strip(), speaker or None, [said["text"]] if said else [])


def _stamped_entries(lines: Iterable[tuple[int, str]]) -> Iterator[_Entry]:
    """A line without a time continues the turn before it. A line with only a date dates the clock times below it."""
    entry, day, needs_day, speakers = None, None, True, set[str]()
    for number, line in lines:
        if following := _stamped_entry(number, line, speakers):
            if entry:
                yield entry
            entry, needs_day = following, bool(CLOCK_ONLY.fullmatch(following.time or ""))
            if needs_day and day:
                entry.time = f"{day} {entry.time}"
            if entry.speaker:
                speakers.add(entry.speaker)
        elif needs_day and (heading := _DAY.fullmatch(line)):
            day = heading["date"]
        elif entry:
            entry.lines.append(line)
    if entry:
        yield entry


def _labelled_entries(lines: Iterable[tuple[int, str]], speakers: set[str]) -> Iterator[_Entry]:
    entry = None
    for number, line in lines:
        if (label := _LABEL.fullmatch(line)) and (label["name"] in speakers or role_named(label["name"])):
            if entry:
                yield entry
            entry = _Entry(number, None, label["name"], [label["text"]])
        elif entry:
            entry.lines.append(line)
    if entry:
        yield entry
