"""JSON of any size, a row at a time, with each row's line. A broken row costs that row only."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple, TextIO

from nightfold.producers.importers.items import BadRow, Place

# Comments and the fence of a Markdown code block come along when JSON is copied from a page.
REMARKS = ("//", "#", "```")

_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
_FILLER = re.compile(rf"(?:[\s,\ufeff]+|(?:{'|'.join(REMARKS)})[^\n]*)*")
_CHUNK = 2**18
# A value that ends or fails this close to the buffer's end may only have been cut there.
_MARGIN = 32


class Value(NamedTuple):
    place: Place
    data: Any


class BrokenJsonError(Exception):
    def __init__(self, line: int, reason: str) -> None:
        super().__init__(reason)
        self.line = line


def _reason(error: ValueError | RecursionError) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON: {error.msg.removesuffix(' at').removesuffix(' starting').lower()}"
    return "not valid JSON: nested too deeply, or a number is too long"


def json_lines(text: TextIO) -> Iterator[Value | BadRow]:
    for number, line in enumerate(text, 1):
        row = line.strip().lstrip("\ufeff").removesuffix(",")
        if row and not row.startswith(REMARKS):
            try:
                yield Value(Place(number), _DECODER.decode(row))
            except (ValueError, RecursionError) as error:
                column = f" at column {error.colno}" if isinstance(error, json.JSONDecodeError) else ""
                yield BadRow(Place(number), _reason(error) + column)


class Cursor:
    """Steps through the outer arrays and objects itself, and leaves each value in them to the standard decoder."""

    def __init__(self, text: TextIO) -> None:
        self._text = text
        self._buffer = ""
        self._at = 0
        self._indent: str | None = ""
        self.line = 1
        self.consumed = 0

    def peek(self) -> str:
        """The next character that matters, or "" at the end."""
        while True:
            filler = _FILLER.match(self._buffer, self._at)
            end = filler.end() if filler else self._at
            if end + _MARGIN < len(self._buffer) or not self._read_more():
                break
        if end > self._at:
            _, newline, indent = self._buffer[self._at : end].rpartition("\n")
            self._advance(end)
            self._indent = indent if newline else None
        return self._buffer[end : end + 1]

    def take(self, character: str) -> bool:
        if found := self.peek() == character:
            self._advance(self._at + 1)
        return found

    def value(self) -> Any:
        if not self.peek():
            raise BrokenJsonError(self.line, "the file ends too early: it was cut off")
        while True:
            try:
                data, end = _DECODER.raw_decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                line = self.line + self._buffer.count("\n", self._at, error.pos)
                cut = error.msg.startswith("Unterminated") or error.pos + _MARGIN >= len(self._buffer)
                if not (cut and self._read_more()):
                    raise BrokenJsonError(line, _reason(error)) from None
            except (ValueError, RecursionError) as error:
                raise BrokenJsonError(self.line, _reason(error)) from None
            else:
                if end + _MARGIN < len(self._buffer) or not self._read_more():
                    self._advance(end)
                    return data

    def key(self) -> str:
        key = self.value()
        if not isinstance(key, str) or not self.take(":"):
            raise BrokenJsonError(self.line, "not valid JSON: expecting a name in double quotes and a colon")
        return key

    def elements(self) -> Iterator[Value | BadRow]:
        """Those of the array whose opening bracket was just taken."""
        while not self.take("]"):
            place, indent = Place(self.line), self._indent
            try:
                yield Value(place, self.value())
            except BrokenJsonError as error:
                if indent is None or not self._skip_to(f"\n{indent}{{"):
                    raise
                yield BadRow(Place(error.line), str(error))

    def _skip_to(self, row_start: str) -> bool:
        """Brackets cannot be trusted in a broken row, but the next one begins at the same indentation."""
        while (found := self._buffer.find(row_start, self._at)) < 0:
            self._advance(max(self._at, len(self._buffer) - len(row_start)))
            if not self._read_more():
                return False
        self._advance(found)
        return True

    def _advance(self, end: int) -> None:
        self.line += self._buffer.count("\n", self._at, end)
        self.consumed += end - self._at
        self._at, self._indent = end, None

    def _read_more(self) -> bool:
        """Doubling keeps the repeated attempts at one long value linear in its length."""
        more = self._text.read(max(_CHUNK, len(self._buffer) - self._at))
        if more:
            self._buffer, self._at = self._buffer[self._at :] + more, 0
        return bool(more)
