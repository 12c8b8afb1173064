"""JSON documents and JSON Lines, as rows."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, TextIO

from nightfold.producers.importers.items import BadRow, Place, Row
from nightfold.producers.importers.json_text import BrokenJsonError, Cursor, Value, json_lines
from nightfold.producers.importers.records import Records, is_list_name, wraps_records

# A list's owner may be named after it. This many characters are held back in the hope of reading that far.
_LOOK_AHEAD = 2**22


def read_json_lines(text: TextIO) -> Iterator[Row | BadRow]:
    return _each(json_lines(text), Records())


def read_json(text: TextIO) -> Iterator[Row | BadRow]:
    cursor, records = Cursor(text), Records()
    try:
        while cursor.peek():
            place = Place(cursor.line)
            if cursor.take("["):
                yield from _each(cursor.elements(), records)
            elif cursor.take("{"):
                yield from _outer_object(cursor, place, records)
            else:
                yield from records.rows(place, cursor.value())
    except BrokenJsonError as error:
        yield BadRow(Place(error.line), f"{error}; nothing after this could be read")


def _each(values: Iterable[Value | BadRow], records: Records) -> Iterator[Row | BadRow]:
    for value in values:
        yield from [value] if isinstance(value, BadRow) else records.rows(*value)


def _outer_object(cursor: Cursor, place: Place, records: Records) -> Iterator[Row | BadRow]:
    """One record, or a wrapper such as {"conversations": [...]}, whose list is streamed."""
    header: dict[str, Any] = {}
    held: list[Value | BadRow] = []
    list_name, streamed = None, False
    try:
        while not cursor.take("}"):
            name = cursor.key()
            if not (is_list_name(name) and "content" not in header and cursor.take("[")):
                header[name] = cursor.value()
                continue
            list_name, start, elements = name, cursor.consumed, cursor.elements()
            for element in elements:
                held.append(element)
                if cursor.consumed - start > _LOOK_AHEAD:
                    ahead, held, streamed = held, [], True
                    yield from records.listed(header, chain(ahead, elements))
    except BrokenJsonError:
        yield from records.listed(header, held)
        raise
    values = [value.data for value in held if isinstance(value, Value)]
    if streamed or (list_name and wraps_records(header, values)):
        yield from records.listed(header, held)
    else:
        yield from records.rows(place, header | ({list_name: values} if list_name else {}))
