"""Which format a text is in, judged by its beginning and never by its name."""

import re
from typing import TextIO

from nightfold.producers.importers.json_stream import REMARKS
from nightfold.producers.importers.logs import is_stamped, speakers_without_times
from nightfold.producers.importers.options import Format
from nightfold.producers.importers.tables import find_header
from nightfold.schemas.errors import InvalidInputError

_HEAD = 2**18
_ARRAY = re.compile(r'\[\s*(?:[\[\]{"]|$)')


def format_of(text: TextIO) -> Format:
    head = text.read(_HEAD).split("\n")
    lines = [line.rstrip() for line in head if line.strip() and not line.lstrip().startswith(REMARKS)]
    if not lines:
        raise InvalidInputError("The file is empty.")
    first = lines[0].lstrip()
    if _ARRAY.match(first):
        return "json"
    if first.startswith("{"):
        spans_lines = first.endswith(("{", "[")) or not any(line.startswith("{") for line in lines[1:])
        return "json" if spans_lines else "jsonl"
    header, speakers = find_header(head), speakers_without_times(head)
    # One known word alone on a line may be a title, or a line of a long message.
    for line in head[: header.line] if header and header.known_columns > 1 else head:
        if is_stamped(line):
            return "log"
        if line.startswith('{"') and not speakers:
            return "jsonl"
    if header and (header.known_columns > 1 or not speakers):
        return "csv"
    if speakers:
        return "log"
    raise InvalidInputError(
        "The format is not recognised. Nightfold reads JSON, JSON Lines, CSV with a header that names a content, "
        "text or message column, and logs of '[time] Speaker: text' lines."
    )
