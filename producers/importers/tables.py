"""CSV, as databases and spreadsheets save it."""

import csv
from collections.abc import Iterator, Sequence
from itertools import chain, islice, tee
from typing import NamedTuple, TextIO

from nightfold.producers.importers.aliases import exchange_in, field_named, plain
from nightfold.producers.importers.items import BadRow, Place, Row
from nightfold.producers.importers.lines import lines_of
from nightfold.producers.importers.records import flat_rows
from nightfold.producers.importers.text import tidied
from nightfold.schemas.errors import InvalidInputError

_SEPARATORS = ",;\t|"
_TITLE_LINES = 50
_LONGEST_HEADER = 2**14
# Above the limit of an event, so that a long cell is refused by that limit's name.
_LONGEST_CELL = 2**23


class Header(NamedTuple):
    known_columns: int
    line: int
    separator: str
    names: list[str]


def find_header(lines: Sequence[str]) -> Header | None:
    """Titles may stand above it, so it is the line that names the most known columns, the text among them."""
    candidates = []
    for number, line in enumerate(lines[:_TITLE_LINES], 1):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line[:_LONGEST_HEADER]], delimiter=separator, skipinitialspace=True), [])
            names = [tidied(cell) for cell in cells]
            fields = {field_named(name) for name in names} - {None}
            if exchange_in(names) or fields & {"content", "memory"}:
                candidates.append(Header(len(fields) + 2 * bool(exchange_in(names)), number, separator, names))
    return max(candidates, key=lambda header: (header.known_columns, -header.line, len(header.names)), default=None)


def read_table(text: TextIO) -> Iterator[Row | BadRow]:
    lines = lines_of(text)
    head = list(islice(lines, _TITLE_LINES))
    if (header := find_header(head)) is None:
        raise InvalidInputError("The table has no header with a column for the text. Name it content, text or message.")
    named = [plain(name) for name in header.names if field_named(name)]
    if twice := next((name for name in named if named.count(name) > 1), None):
        raise InvalidInputError(f"line {header.line}: two columns are named {twice!r}. Rename one.")
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    for number, cells in _records(chain(head[header.line :], lines), header):
        if cells is None:
            yield BadRow(Place(number), "a quotation mark is not closed, or not doubled inside a quoted cell")
        elif any(cells[len(header.names) :]):
            problem = f"{len(cells)} cells under {len(header.names)} columns"
            yield BadRow(Place(number), f"{problem}: put a text that holds {header.separator!r} in quotes")
        elif not _is_decoration(cells, header):
            padded = chain(cells, [""] * len(header.names))
            record = {name: cell or None for name, cell in zip(header.names, padded, strict=False) if name}
            yield from flat_rows(Place(number), record)


def _is_decoration(cells: list[str], header: Header) -> bool:
    remark = len(cells) == 1 < len(header.names) and cells[0].startswith("#")
    return remark or cells == header.names or cells == ["```"] or not any(cell.strip("-") for cell in cells)


def _records(lines: Iterator[str], header: Header) -> Iterator[tuple[int, list[str] | None]]:
    """Each record's first line and cells. The lines that a stray quotation mark swallowed are read again."""
    lines, number = (line.rstrip(" \n") + "\n" for line in lines), header.line + 1
    while True:
        lines, again = tee(lines)
        reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=True)
        try:
            yield number, [tidied(cell) for cell in next(reader)]
            number += reader.line_num
        except StopIteration:
            return
        except csv.Error:
            yield number, _unquoted(next(again), header)
            lines, number = again, number + 1


def _unquoted(line: str, header: Header) -> list[str] | None:
    """Some programs quote nothing, so a text may begin with a quotation of its own."""
    cells = [tidied(cell) for cell in line.split(header.separator)]
    if len(cells) != len(header.names) or any(cell.count('"') % 2 for cell in cells):
        return None
    return [tidied(cell[1:-1]) if cell.startswith('"') and cell.endswith('"') else cell for cell in cells]
