"""JSON of any size, a row at a time, with each row's line. A broken row costs that row only."""

import json
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple, TextIO

import ijson

from nightfold.producers.importers.items import BadRow, Place
from nightfold.producers.importers.lines import CTRL_Z, check_length

# Comments and the fence of a Markdown code block come along when JSON is copied from a page.
REMARKS = ("//", "#", "```")

_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
# The C backend refuses half an emoji and any number beyond 64 bits, and real exports have both.
_IJSON = ijson.get_backend("python")
_PIECE = 2**18
_SLIPS = r"(?P<constant>NaN|-?Infinity)|(?P<comma>,(?=\s*[\]}]))"
_SLIP, _SLIP_OR_STRING = re.compile(_SLIPS), re.compile(rf'"(?:[^"\\]|\\.)*+"?|{_SLIPS}')
_DEPTHS = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}


class Value(NamedTuple):
    place: Place
    data: Any


class BrokenJsonError(Exception):
    def __init__(self, line: int, reason: str) -> None:
        super().__init__(reason)
        self.line = line


def json_lines(lines: Iterable[str]) -> Iterator[Value | BadRow]:
    for number, line in enumerate(lines, 1):
        row = line.strip().lstrip("\ufeff").removesuffix(",")
        if row and not row.startswith(REMARKS):
            try:
                yield Value(Place(number), _DECODER.decode(row))
            except json.JSONDecodeError as error:
                cause = error.msg.removesuffix(" at").removesuffix(" starting").lower()
                yield BadRow(Place(number), f"not valid JSON: {cause} at column {error.colno}")
            except (ValueError, RecursionError):
                yield BadRow(Place(number), "not valid JSON: nested too deeply, or a number is too long")


class Cursor:
    """Steps through ijson's events. It feeds them a line at a time, since ijson tells no line numbers."""

    def __init__(self, text: TextIO) -> None:
        self._text = text
        self._piece, self._comma = "\n", ""
        self._begins_line = True
        self._row_start = 0
        self._opened: list[str] = []
        self.line = 0
        self.consumed = 0
        self._restart()

    def peek(self) -> str:
        """The next event's name, or "" at the end."""
        while not self._events and not self._ended:
            self._read()
            self._feed()
        if not self._events and self._failure:
            raise BrokenJsonError(self.line, self._failure)
        return self._events[0][0] if self._events else ""

    def value(self) -> Any:
        builder, depth = ijson.ObjectBuilder(), 0
        self._row_start = self.consumed
        while True:
            depth += _DEPTHS.get(self.peek(), 0)
            builder.event(*self._events.popleft())
            if depth == 0:
                return builder.value

    def names(self) -> Iterator[str]:
        """Those of the object that comes next. The caller reads each one's value."""
        self._enter('{"":')
        while self.peek() != "end_map":
            yield self._events.popleft()[1]
        self._leave()

    def items(self) -> Iterator[Place]:
        """The places in the array that comes next. The caller reads the value at each."""
        self._enter("[")
        while self.peek() != "end_array":
            yield Place(self.line)
        self._leave()

    def elements(self) -> Iterator[Value | BadRow]:
        """The values of the array that comes next."""
        self._enter("[")
        line, opening = 0, ""
        while True:
            try:
                if self.peek() == "end_array":
                    return self._leave()
                line, opening = self.line, self._piece[: self._piece.find("{") + 1] if self._begins_line else ""
                yield Value(Place(line), self.value())
            except BrokenJsonError as error:
                if opening.strip() != "{" or not self._resume_at(opening, after=line):
                    raise
                line = self.line
                yield BadRow(Place(error.line), str(error))

    def _enter(self, opening: str) -> None:
        self._events.popleft()
        self._opened.append(opening)

    def _leave(self) -> None:
        self._events.popleft()
        self._opened.pop()

    def _restart(self) -> None:
        self._events: deque[tuple[str, Any]] = deque()
        self._parsed = ijson.sendable_list()
        self._parser = _IJSON.basic_parse_coro(self._parsed, multiple_values=True, use_float=True)
        self._ended, self._failure, self._comma = False, "", ""
        if self._opened:
            self._parser.send("".join(self._opened).encode())
            self._parsed.clear()

    def _resume_at(self, opening: str, after: int) -> bool:
        """Brackets cannot be trusted in a broken row, but the next one begins at the same indentation."""
        while self._piece and not (self.line > after and self._begins_line and self._piece.startswith(opening)):
            self._row_start = self.consumed
            self._read()
        if self._piece:
            self._restart()
            self._feed()
        return bool(self._piece)

    def _read(self) -> None:
        """Doubling keeps the parser's repeated looks at one long value linear in its length."""
        check_length(so_far := self.consumed - self._row_start, self.line)
        self._begins_line = self._piece.endswith("\n")
        self._piece = self._text.readline(max(_PIECE, so_far // 2)).removesuffix(CTRL_Z)
        self.line += self._begins_line and bool(self._piece)
        self.consumed += len(self._piece)

    def _feed(self) -> None:
        try:
            if not self._piece:
                self._ended = True
                self._parser.close()
            elif mended := self._mended():
                # ijson lets go of what it has read only where a piece ends outside a string.
                end = mended.rfind("}") + 1
                for part in filter(None, (mended[:end], mended[end:])):
                    self._parser.send(part.encode(errors="replace"))
        except (ijson.JSONError, ValueError):
            # Its message would quote the text.
            self._ended, self._failure = True, "not valid JSON" if self._piece else "the file was cut off"
        self._events.extend(self._parsed)
        self._parsed.clear()

    def _mended(self) -> str:
        """A line without what Python, JavaScript and editors allow in JSON: remarks, NaN and a last comma."""
        if not self._begins_line or len(self._piece) >= _PIECE:
            piece, self._comma = self._comma + self._piece, ""
            return piece
        if not (line := self._piece.strip("\ufeff \t\n")) or line.startswith(REMARKS):
            return ""
        line, self._comma = self._comma + line.removesuffix(","), "," * line.endswith(",")
        return (_SLIP_OR_STRING.sub(_mend, line) if _SLIP.search(line) else line) + "\n"

    def close(self) -> None:
        """A parser that is given up in the middle of a value complains of it."""
        with suppress(ijson.JSONError, ValueError):
            self._parser.close()


def _mend(found: re.Match[str]) -> str:
    return "null" if found["constant"] else "" if found["comma"] else found[0]
