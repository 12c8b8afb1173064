"""Parses the example files. `labelling.md` describes them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

TYPES = ("profile", "pref", "must", "event", "know", "task")
_ATTRIBUTES = """name age birthday origin home address contact employer occupation education skill language partner
    family friend pet vehicle device possession allergy diet condition medication like dislike hobby routine goal belief
    trip appointment purchase money subscription identifier project stack rule"""
ATTRIBUTES = _ATTRIBUTES.split()
"""Types and attributes are in the order of the reader's columns."""
FLAGS = ("today", "health", "payment", "?")
REQUESTS = ("private", "unsay", "forget", "play", "earnest")
_KNOWN = {*TYPES, *ATTRIBUTES, *FLAGS, *REQUESTS}
_LINE = re.compile(r"(\+?)([UA]): ?(.+)")
_SPAN = re.compile(r"\[\[([a-z?][a-z? ]*?)(?: ([@#^])([^|\n]+))?\|(.+?)\]\](?!\])", re.DOTALL)


class MarkupError(ValueError):
    pass


@dataclass(frozen=True)
class Span:
    start: int
    end: int
    tags: frozenset[str]
    sign: str = ""
    """`@`, `#` or `^`, if it has a mention."""
    mention: tuple[int, int] | None = None
    """Where that stands. A place in the turn before is negative, counted from its end."""


@dataclass(frozen=True)
class Example:
    language: str
    by_assistant: bool
    text: str
    spans: tuple[Span, ...]
    before: "Example | None" = None


@dataclass(frozen=True)
class Pair:
    language: str
    earlier: str
    later: str
    mark: str
    group: str = ""
    """The line that heads its group."""


def lines_of(path: Path) -> Iterator[tuple[int, str]]:
    numbered = enumerate(path.read_text(encoding="utf-8").split("\n"), 1)
    return ((number, line.strip()) for number, line in numbered if line.strip() and not line.startswith("# "))


def read_turns(path: Path) -> Iterator[Example | MarkupError]:
    last = None
    for number, line in lines_of(path):
        try:
            yield (last := _example(path.name[:2], line, last))
        except MarkupError as error:
            last = None
            yield MarkupError(f"{path}:{number}: {error}")


def read_pairs(path: Path) -> Iterator[Pair | MarkupError]:
    language, group = path.name[:2], list[str]()
    for number, line in lines_of(path):
        mark, later = line[0], line[2:].strip()
        if mark not in "=>+!~*&" or line[1:2] != " ":
            group = [line]
        elif not group:
            yield MarkupError(f"{path}:{number}: no earlier fact stands above it")
        elif mark == "&":
            for other in group[-2:]:
                yield from (Pair(language, *pair, ">", group[0]) for pair in ((other, later), (later, other)))
            group.append(later)
        else:
            yield from (Pair(language, said, later, mark, group[0]) for said in (group if mark == "*" else group[-3:]))
            group += [later] * (mark == "*")


def _example(language: str, line: str, last: Example | None) -> Example:
    if not (parts := _LINE.fullmatch(line)):
        raise MarkupError("a turn starts with 'U: ', 'A: ', '+U: ' or '+A: '")
    before, marked = last if parts[1] else None, parts[3].replace("\\n", "\n")
    text, spans, done = "", [], 0
    for match in _SPAN.finditer(marked):
        text += marked[done : match.start()]
        start, done = len(text), match.end()
        text += match[4]
        tags = _tags(match[1], by_assistant=parts[2] == "A", answers=before is not None)
        mention = _locate(match[3].strip(), text, start, before) if match[2] else None
        spans.append(Span(start, len(text), tags, match[2] or "", mention))
    text += marked[done:]
    if re.search(rf"\[\[({'|'.join(map(re.escape, _KNOWN))})[ |]", text):
        raise MarkupError("a span is nested or not closed")
    return Example(language, parts[2] == "A", text, tuple(spans), before)


def _tags(written: str, *, by_assistant: bool, answers: bool) -> frozenset[str]:
    tags = frozenset(written.split())
    types = tags.intersection(TYPES)
    if unknown := tags - _KNOWN:
        raise MarkupError(f"unknown tag {min(unknown)!r}")
    if len(types) > 1 or len(tags.intersection(ATTRIBUTES)) > 1:
        raise MarkupError("a span has one type and one attribute at most")
    if not types and not tags <= {"health", "payment", *REQUESTS}:
        raise MarkupError("the span needs a type")
    if types and by_assistant != ("task" in types):
        raise MarkupError("'task' is the assistant's type, and its only one")
    if "?" in tags and not answers:
        raise MarkupError("a bare answer needs the turn before: start the line with '+'")
    return tags


def _locate(mention: str, text: str, start: int, before: Example | None) -> tuple[int, int]:
    """In the span, or else the nearest place before it."""
    pattern = re.compile(re.escape(mention), re.IGNORECASE)
    if inside := pattern.search(text, start):
        return inside.span()
    for source, shift in (text, 0), (before.text if before else "", -len(before.text) - 1 if before else 0):
        if found := list(pattern.finditer(source)):
            return found[-1].start() + shift, found[-1].end() + shift
    raise MarkupError(f"the mention {mention!r} stands neither in the span nor before it")
