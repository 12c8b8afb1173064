"""Plain chat logs: `[time] Speaker: text` and its relatives."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import TextIO

from nightfold.producers.importers import whatsapp
from nightfold.producers.importers.aliases import role_named
from nightfold.producers.importers.items import BadRow, Place, Row
from nightfold.producers.importers.lines import check_length, lines_of
from nightfold.producers.importers.times import CLOCK_ONLY
from nightfold.schemas.base import digest
from nightfold.schemas.errors import InvalidInputError
from nightfold.schemas.events import Role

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
# What holding a line costs beside its characters.
_LINE_COST = 100


@dataclass
class _Entry:
    line: int
    time: str | None
    speaker: str | None
    text: str
    opening: whatsapp.Opening | None = None
    more: list[str] = field(default_factory=list)
    """The lines that continue it, as the file has them."""
    pasted: list[str] = field(default_factory=list)
    """Its lines from the first that was copied from another chat. They play no part in its id."""
    size: int = 0

    def add(self, line: str, *, is_pasted: bool = False) -> None:
        (self.pasted if is_pasted or self.pasted else self.more).append(line.rstrip())
        self.size += len(line) + _LINE_COST
        check_length(self.size, self.line)


def is_stamped(line: str) -> bool:
    entry = _stamped_entry(0, _cleaned(line), set())
    opening = whatsapp.opening_of(line)
    return bool((entry and entry.speaker) or (opening and opening.speaker))


def speakers_without_times(lines: Sequence[str]) -> set[str]:
    """With no time to mark a turn, "Note:" looks like a speaker. A real one is a role, recurs, or opens the log."""
    labels = Counter(label["name"] for line in lines if (label := _LABEL.fullmatch(_cleaned(line))))
    roles = {name for name in labels if role_named(name)}
    recurring = {name for name, count in labels.items() if count > 1}
    if not roles and len(recurring) < 2:
        return set()
    user_is_named = any(role_named(name) == Role.USER for name in roles)
    return roles if user_is_named and len(roles) > 1 else roles | recurring | {next(iter(labels))}


def read_log(text: TextIO) -> Iterator[Row | BadRow]:
    rest = lines_of(text)
    head = list(islice(rest, _HEAD_LINES))
    lines = enumerate(chain(head, rest), 1)
    if any(map(is_stamped, head)):
        entries = _stamped_entries(lines, whatsapp.is_whatsapps(head))
    elif speakers := speakers_without_times(head):
        entries = _labelled_entries(lines, speakers)
    else:
        raise InvalidInputError("No line of the log has the form '[time] Speaker: text'.")
    session_id = None
    for entry in entries:
        said = "\n".join([entry.text, *map(_cleaned, entry.more)]).strip()
        fields = {"timestamp": entry.time, "speaker": entry.speaker, "content": said}
        if opening := entry.opening:
            # The file does not name its chat.
            session_id = session_id or digest("whatsapp", opening.time, opening.speaker)
            meant = {"timestamp": opening.time, "speaker": opening.speaker, "session_id": session_id}
            meant["role"] = Role.ASSISTANT if opening.speaker == "Meta AI" else None
            meant["content"] = whatsapp.words_of(opening, entry.more + entry.pasted)
            yield Row(Place(entry.line), fields, meant=meant)
        elif entry.speaker is None:
            yield BadRow(Place(entry.line), "no speaker: expected '[time] Speaker: text'")
        else:
            yield Row(Place(entry.line), fields)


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
    return _Entry(number, stamp["time"].strip(), speaker or None, said["text"] if said else "")


def _stamped_entries(lines: Iterable[tuple[int, str]], is_whatsapps: bool) -> Iterator[_Entry]:
    """A line without a time continues the turn before it. A line with only a date dates the clock times below it."""
    entry, day, needs_day, speakers = None, None, True, set[str]()
    for number, line in lines:
        following = _stamped_entry(number, _cleaned(line), speakers)
        if is_whatsapps and (opening := whatsapp.opening_of(line)):
            following = following or _Entry(number, opening.time, opening.speaker, opening.text)
            following.opening = opening
        elif entry and entry.opening and whatsapp.PASTED.match(_cleaned(line)):
            entry.add(line, is_pasted=True)
            continue
        if following:
            if entry:
                yield entry
            entry, needs_day = following, bool(CLOCK_ONLY.fullmatch(following.time or ""))
            if needs_day and day:
                entry.time = f"{day} {entry.time}"
            if entry.speaker:
                speakers.add(entry.speaker)
        elif needs_day and (heading := _DAY.fullmatch(_cleaned(line))):
            day = heading["date"]
        elif entry:
            entry.add(line)
    if entry:
        yield entry


def _labelled_entries(lines: Iterable[tuple[int, str]], speakers: set[str]) -> Iterator[_Entry]:
    entry = None
    for number, line in lines:
        if (label := _LABEL.fullmatch(_cleaned(line))) and (label["name"] in speakers or role_named(label["name"])):
            if entry:
                yield entry
            entry = _Entry(number, None, label["name"], label["text"])
        elif entry:
            entry.add(line)
    if entry:
        yield entry
