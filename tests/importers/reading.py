"""Shorthands for tests that read a file."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from nightfold.producers.importers.items import BadRow, ImportedEvent
from nightfold.producers.importers.options import ImportOptions
from nightfold.producers.importers.reader import read_file


def items(content, **options):
    """Content is bytes, text, or a value to be written as indented JSON. The file's name says nothing."""
    if not isinstance(content, str | bytes):
        content = json.dumps(content, indent=2)
    with TemporaryDirectory() as folder:
        path = Path(folder, "file")
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_file(path, ImportOptions(**({"user_id": "emma"} | options))))


def events(content, **options):
    found = items(content, **options)
    assert [str(item) for item in found if isinstance(item, BadRow)] == []
    return [item.event for item in found]


def said(content, **options):
    return [(event.role, event.content) for event in events(content, **options)]


def ids(content, **options):
    return [item.event.event_id for item in items(content, **options) if isinstance(item, ImportedEvent)]


def outline(content, **options):
    """Each good row's text and each bad row's line."""
    return [item.place.line if isinstance(item, BadRow) else item.event.content for item in items(content, **options)]


def jsonl(*rows):
    return "".join((row if isinstance(row, str) else json.dumps(row, ensure_ascii=False)) + "\n" for row in rows)
