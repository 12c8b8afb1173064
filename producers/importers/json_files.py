"""JSON documents and JSON Lines, as rows."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain
from typing import Any, TextIO

from nightfold.producers.importers.items import BadRow, Place, Row
from nightfold.producers.importers.json_stream import BrokenJsonError, Cursor, Value, json_lines
from nightfold.producers.importers.lines import lines_of
from nightfold.producers.importers.own_export import own_belongings
from nightfold.producers.importers.records import Records, is_list_name, wraps_records

# A list's owner may be named after it. This many characters are held back in the hope of reading that far.
_LOOK_AHEAD = 2**22


def read_json_lines(text: TextIO, records: Records) -> Iterator[Row | BadRow]:
    return _each(json_lines(lines_of(text)), records)


def read_json(text: TextIO, records: Records) -> Iterator[Row | BadRow]:
    with closing(Cursor(text)) as cursor:
        try:
            while event := cursor.peek():
                if event == "start_array":
                    yield from _each(cursor.elements(), records)
                else:
                    yield from _outer_value(cursor, records)
        except BrokenJsonError as error:
            yield BadRow(Place(error.line), f"{error}; nothing after this could be read")


def _each(values: Iterable[Value | BadRow], records: Records) -> Iterator[Row | BadRow]:
    for value in values:
        yield from [value] if isinstance(value, BadRow) else records.rows(*value)


def _outer_value(cursor: Cursor, records: Records) -> Iterator[Row | BadRow]:
    """One record, or a wrapper such as {"conversations": [...]}, whose list is streamed."""
    place = Place(cursor.line)
    if cursor.peek() != "start_map":
        yield from records.rows(place, cursor.value())
        return
    header: dict[str, Any] = {}
    held: list[Value | BadRow] = []
    list_name, streamed = None, False
    try:
        for name in cursor.names():
            if name in ("chats", "left_chats") and "about" in header and cursor.peek() == "start_map":
                streamed = True
                yield from _telegram_chats(cursor, records)
            elif is_list_name(name) and "content" not in header and cursor.peek() == "start_array":
                list_name, start, elements = name, cursor.consumed, cursor.elements()
                for element in elements:
                    held.append(element)
                    if cursor.consumed - start > _LOOK_AHEAD:
                        ahead, held, streamed = held, [], True
                        yield from records.listed(header, chain(ahead, elements))
            elif name == "attachments" and "exported_at" in header and cursor.peek() == "start_map":
                header[name] = {digest: cursor.value() for digest in cursor.names()}  # Each is a row of its own.
            else:
                header[name] = cursor.value()
    except BrokenJsonError:
        yield from records.listed(header, held)
        raise
    values = [value.data for value in held if isinstance(value, Value)]
    if streamed or (list_name and wraps_records(header, values)):
        yield from records.listed(header, held)
        if list_name == "memories" and "exported_at" in header:
            yield from own_belongings(place, header)
    else:
        yield from records.rows(place, header | ({list_name: values} if list_name else {}))


def _telegram_chats(cursor: Cursor, records: Records) -> Iterator[Row | BadRow]:
    """The export of a whole account has them two levels down."""
    for name in cursor.names():
        if name == "list" and cursor.peek() == "start_array":
            for _ in cursor.items():
                yield from _outer_value(cursor, records)
        else:
            cursor.value()
