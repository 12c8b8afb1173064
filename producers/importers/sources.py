"""The texts behind a path: a file, the files of a folder or a zip archive, or a pipe."""

import io
import os
import re
import shutil
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path, PurePath, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO, TextIO

from nightfold.producers.importers.decoding import MARK_DAMAGE, detect_encoding
from nightfold.producers.importers.json_stream import BrokenJsonError, Cursor, Value
from nightfold.producers.importers.slack import Channel, people_in
from nightfold.schemas.errors import InvalidInputError

STANDARD_INPUT = Path("-")

# An app's archive also holds account data, lists of members, and the files that people sent.
_CONVERSATIONS = re.compile(r"(.*/)?(conversations(-\d+)?|messages/.+/message_\d+)\.json", re.IGNORECASE)
_WHATSAPP_ATTACHMENT = re.compile(r"(.*WhatsApp[^/]*/)?(\d{8}-[^/]+|DOC-\d{8}-WA\d+.*)")
_TELEGRAM_ATTACHMENT = re.compile(r"(.*/)?(ChatExport[^/]*|chat_\d+)/files/.+")
_BESIDE_TRANSCRIPTS = re.compile(r"(.*/)?([0-9a-f-]{36}/(tool-results|subagents)/.+|sessions-index\.json)")
_SLACK_DAY = re.compile(r".+/\d{4}-\d\d-\d\d\.json")
_SLACK_PEOPLE = ("users.json", "org_users.json")
_TEXT_SUFFIXES = {".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".txt", ".log"}
_ENCRYPTED = 0x1


@dataclass
class Source:
    """A text that can be read more than once: recognising it takes a look ahead."""

    open_bytes: Callable[[], IO[bytes]]
    size: int
    stated_encoding: str | None
    member: str = ""
    channel: Channel = field(default_factory=Channel)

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
    if path != STANDARD_INPUT and path.is_dir():
        yield _conversations(_files(path, encoding))
        return
    with ExitStack() as stack:
        if path == STANDARD_INPUT or not path.is_file():
            pipe = sys.stdin.buffer if path == STANDARD_INPUT else stack.enter_context(path.open("rb"))
            path = Path(stack.enter_context(TemporaryDirectory()), "piped")
            with path.open("wb") as copy:
                shutil.copyfileobj(pipe, copy)
        with path.open("rb") as stream:
            is_archive = stream.read(4) in (b"PK\x03\x04", b"PK\x05\x06")
        if is_archive:
            yield _conversations(_members(stack.enter_context(zipfile.ZipFile(path)), encoding))
        else:
            yield [Source(partial(_open_bytes, path), path.stat().st_size, encoding)]


def _files(folder: Path, encoding: str | None) -> list[Source]:
    """Named as in an archive of the folder. Hidden folders and links are passed over."""
    sources, top = [], folder.resolve()
    for parent, folders, names in os.walk(top, onerror=_raise):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in (Path(parent, name) for name in sorted(names)):
            if _is_text(path) and path.is_file() and not path.is_symlink():
                member = path.relative_to(top.parent).as_posix()
                sources.append(Source(partial(_open_bytes, path), path.stat().st_size, encoding, member))
    if not sources:
        raise InvalidInputError("The folder holds no JSON, CSV or text file, and no chroma.sqlite3.")
    return sources


def _raise(error: OSError) -> None:
    raise error


def _open_bytes(path: Path) -> IO[bytes]:
    return path.open("rb")


def _is_text(path: PurePath) -> bool:
    return path.suffix.lower() in _TEXT_SUFFIXES and not path.name.startswith(".")


def _members(archive: zipfile.ZipFile, encoding: str | None) -> list[Source]:
    if "[Content_Types].xml" in archive.namelist():
        raise InvalidInputError("The file is an Office document. Save it as CSV or plain text.")
    paths = {member: PurePosixPath(member.filename) for member in sorted(archive.infolist(), key=lambda m: m.filename)}
    texts = [m for m, path in paths.items() if _is_text(path)]
    if not texts:
        raise InvalidInputError("The archive holds no JSON, CSV or text file. Export it as JSON, not as HTML.")
    if any(member.flag_bits & _ENCRYPTED for member in texts):
        raise InvalidInputError("The archive is protected by a password. Unpack it first.")
    return [Source(partial(archive.open, m), m.file_size, encoding, m.filename) for m in texts]


def _conversations(members: list[Source]) -> list[Source]:
    names = {PurePosixPath(source.member).name for source in members}
    if any(name == "_chat.txt" or "WhatsApp" in name for name in names):
        members = _without(_WHATSAPP_ATTACHMENT, members)
    members = _without(_TELEGRAM_ATTACHMENT, _without(_BESIDE_TRANSCRIPTS, members))
    days = [source for source in members if _SLACK_DAY.fullmatch(source.member)]
    lists = [source for source in members if PurePosixPath(source.member).name in _SLACK_PEOPLE]
    people = people_in(user for source in lists for user in _listed(source)) if days else {}
    for source in days:
        source.channel = Channel(PurePosixPath(source.member).parent.name, people)
    if days and names & {"channels.json", "dms.json"}:
        return days
    return [source for source in members if _CONVERSATIONS.fullmatch(source.member)] or members


def _without(name: re.Pattern[str], members: list[Source]) -> list[Source]:
    return [source for source in members if not name.fullmatch(source.member)] or members


def _listed(source: Source) -> Iterator[object]:
    with source.open() as text, closing(Cursor(text)) as cursor:
        try:
            if cursor.peek() == "start_array":
                yield from (element.data for element in cursor.elements() if isinstance(element, Value))
        except BrokenJsonError as error:
            raise InvalidInputError(f"{source.member}, line {error.line}: {error}. Download it again.") from None
