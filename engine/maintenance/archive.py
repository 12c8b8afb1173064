"""The backup file: gzipped JSON Lines. A head, the users' sections, the ledger, and the SHA-256 of all before it."""

import base64
import gzip
import hashlib
import json
import os
import tempfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO

from nightfold.schemas.base import Output, parse
from nightfold.schemas.errors import IncompatibleError, InvalidInputError, SetupError, UnavailableError
from nightfold.schemas.stored import StoredMemory
from nightfold.storage.features import Features
from nightfold.storage.ledger_tables import Header, ScopeState
from nightfold.storage.store import Document, Record

# Raise it when a line changes its meaning, and keep reading every earlier number.
FORMAT = 1
_HEAD, _END = "nightfold_backup", "sha256"
# Far above any line that a backup holds. It bounds what a file that is no backup can take of the memory.
_LONGEST_LINE = 2**30


class Head(Output):
    format: int = FORMAT
    created_at: datetime
    header: Header | None = None


class Section(Output):
    """Opens one user's memories and blobs."""

    state: ScopeState
    erased_by: list[str]
    """The erasures that had taken effect when the rows were read."""


class LedgerEntry(Output):
    shelf: str
    """Its table, by the name that backups hold."""
    document: Document


class _Row(Output):
    memory: StoredMemory
    features: str


class Blob(Output):
    digest: str
    base64: str

    @property
    def data(self) -> bytes:
        return base64.b64decode(self.base64)


Entry = Section | Record | Blob | LedgerEntry
_MODELS: dict[str, type[Section | _Row | Blob | LedgerEntry]] = {
    "user": Section,
    "row": _Row,
    "blob": Blob,
    "ledger": LedgerEntry,
}
USERS, LEDGER = ("user", "row", "blob"), ("ledger",)


class Writer:
    def __init__(self, stream: gzip.GzipFile) -> None:
        self._stream, self._hash = stream, hashlib.sha256()

    def section(self, section: Section) -> None:
        self.line("user", section.model_dump_json())

    def record(self, record: Record) -> None:
        features = _text(Features(record.terms, record.vectors or {}).dump())
        self.line("row", f'{{"memory":{record.memory.dump()},"features":"{features}"}}')

    def blob(self, digest: str, data: bytes) -> None:
        self.line("blob", Blob(digest=digest, base64=_text(data)).model_dump_json())

    def document(self, table: str, document: Document) -> None:
        self.line("ledger", LedgerEntry(shelf=table, document=document).model_dump_json())

    def line(self, kind: str, content: str) -> None:
        line = f'{{"{kind}":{content}}}\n'.encode()
        self._hash.update(line)
        self._stream.write(line)

    def end(self) -> None:
        self.line(_END, f'"{self._hash.hexdigest()}"')


@contextmanager
def writing(path: Path, head: Head) -> Iterator[Writer]:
    """The file appears whole or not at all, and only its owner may read it."""
    try:
        descriptor, draft = tempfile.mkstemp(".partial", f"{path.name}.", path.parent)
    except OSError as error:
        raise SetupError(f"Cannot write to {path.parent}: {error.strerror}. Name a file in another folder.") from None
    try:
        with os.fdopen(descriptor, "wb") as file:
            # Vectors hardly compress, so a higher level would only cost time.
            with gzip.GzipFile("", "wb", 1, file) as stream:
                writer = Writer(stream)
                writer.line(_HEAD, head.model_dump_json())
                yield writer
                writer.end()
            file.flush()
            os.fsync(file.fileno())
        Path(draft).replace(path)
    except OSError as error:
        raise UnavailableError(f"Cannot write {path}: {error.strerror}. Check the disk's free space.") from None
    finally:
        Path(draft).unlink(missing_ok=True)


class Reader:
    """Reads the file as often as asked, through one handle, so that what was verified is what is restored."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self._path, self._file = path, file
        self.size = os.fstat(file.fileno()).st_size
        self.head = self._head()

    def entries(self, kinds: Collection[str], progress: Callable[[int], None]) -> Iterator[Entry]:
        """Raises if the file is not whole, at its end at the latest. `progress` gets the bytes read."""
        checksum, ended, told = hashlib.sha256(), False, 0
        for line in self._lines():
            kind = line[:40].partition(b'":')[0][2:].decode(errors="replace")
            if ended or kind not in (_HEAD, _END, *_MODELS):
                raise self._damaged("it holds an unknown line")
            if ended := kind == _END:
                if self._content(line, kind) != checksum.hexdigest():
                    raise self._damaged("its checksum does not match")
            elif kind in kinds:
                yield self._entry(line, kind)
            checksum.update(line)
            if (read := self._file.tell()) > told:
                progress(told := read)
        if not ended:
            raise self._damaged("its end is missing")

    def _head(self) -> Head:
        try:
            content = self._content(next(self._lines(2**16), b""), _HEAD)
            number = int(content["format"])
        except (ValueError, TypeError, KeyError):
            raise InvalidInputError(
                f"{self._path} is no Nightfold backup, or is cut short. Name a file that `nightfold backup` wrote."
            ) from None
        if number > FORMAT:
            raise IncompatibleError(
                f"{self._path} has format {number}, and this release reads up to {FORMAT}. Upgrade Nightfold."
            )
        return parse(Head, content, str(self._path))

    def _entry(self, line: bytes, kind: str) -> Entry:
        content = self._content(line, kind)
        try:
            entry = _MODELS[kind].model_validate(content)
            return (
                Record(entry.memory, *Features.load(base64.b64decode(entry.features)))
                if isinstance(entry, _Row)
                else entry
            )
        except (ValueError, TypeError):
            raise self._damaged(f"a {kind} line is not valid") from None

    def _content(self, line: bytes, kind: str) -> Any:
        try:
            return json.loads(line)[kind]
        except (ValueError, KeyError):
            raise self._damaged("a line is not valid JSON") from None

    def _lines(self, longest: int = _LONGEST_LINE) -> Iterator[bytes]:
        try:
            self._file.seek(0)
            with gzip.GzipFile("", "rb", fileobj=self._file) as stream:
                yield from iter(lambda: stream.readline(longest), b"")
        except (EOFError, zlib.error, OSError) as error:
            raise self._damaged(str(error)) from None

    def _damaged(self, sign: str) -> InvalidInputError:
        return InvalidInputError(f"{self._path} is cut short or damaged: {sign}. Copy it again, or use another backup.")


@contextmanager
def reading(path: Path) -> Iterator[Reader]:
    try:
        file = path.open("rb")
    except OSError as error:
        raise InvalidInputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    with file:
        yield Reader(path, file)


def _text(data: bytes) -> str:
    return base64.b64encode(data).decode()
