"""The texts behind a path: a file, the members of a zip archive, or a pipe."""

import io
import re
import shutil
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO, TextIO

from nightfold.producers.importers.decoding import MARK_DAMAGE, detect_encoding
from nightfold.schemas.errors import InvalidInputError

STANDARD_INPUT = Path("-")

# ChatGPT's and Claude's archives also hold account data, feedback and a copy as HTML.
_CONVERSATIONS = re.compile(r"conversations(-\d+)?\.json", re.IGNORECASE)
_TEXT_SUFFIXES = {".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".txt", ".log"}
_ENCRYPTED = 0x1


@dataclass
class Source:
    """A text that can be read more than once: recognising it takes a look ahead."""

    open_bytes: Callable[[], IO[bytes]]
    size: int
    stated_encoding: str | None
    member: str = ""

    @cached_property
    def encoding(self) -> str:
        if self.stated_encoding:
            return self.stated_encoding
        with self.open_bytes() as stream:
            return detect_encoding(stream)

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        """Every kind of line end reads as a newline, and a byte-order mark is dropped."""
        with io.TextIOWrapper(self.open_bytes(), self.encoding, MARK_DAMAGE) as text:
            if text.read(1) != "\ufeff":
                text.seek(0)
            yield text


@contextmanager
def open_sources(path: Path, encoding: str | None) -> Iterator[list[Source]]:
    with ExitStack() as stack:
        if path == STANDARD_INPUT or not path.is_file():
            pipe = sys.stdin.buffer if path == STANDARD_INPUT else stack.enter_context(path.open("rb"))
            path = Path(stack.enter_context(TemporaryDirectory()), "piped")
            with path.open("wb") as copy:
                shutil.copyfileobj(pipe, copy)
        with path.open("rb") as stream:
            is_archive = stream.read(4) in (b"PK\x03\x04", b"PK\x05\x06")
        if is_archive:
            archive = stack.enter_context(zipfile.ZipFile(path))
            yield [Source(partial(archive.open, m), m.file_size, encoding, m.filename) for m in _members(archive)]
        else:
            yield [Source(lambda: path.open("rb"), path.stat().st_size, encoding)]


def _members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    if "[Content_Types].xml" in archive.namelist():
        raise InvalidInputError("The file is an Office document. Save it as CSV or plain text.")
    paths = {member: PurePosixPath(member.filename) for member in archive.infolist()}
    texts = [m for m, path in paths.items() if path.suffix.lower() in _TEXT_SUFFIXES and not path.name.startswith(".")]
    members = [member for member in texts if _CONVERSATIONS.fullmatch(paths[member].name)] or texts
    if not members:
        raise InvalidInputError("The archive holds no JSON, CSV or text file.")
    if any(member.flag_bits & _ENCRYPTED for member in members):
        raise InvalidInputError("The archive is protected by a password. Unpack it first.")
    return sorted(members, key=lambda member: member.filename)
