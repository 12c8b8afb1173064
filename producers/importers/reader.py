"""The way in: any supported file as a stream of events, facts and bad rows."""

import zlib
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TextIO
from zipfile import BadZipFile

from nightfold.producers.importers.builder import NO_USER, Builder, Occurrences, written_time
from nightfold.producers.importers.chroma import DATABASE, read_chroma
from nightfold.producers.importers.formats import format_of
from nightfold.producers.importers.items import BadRow, Imported, Place, Row
from nightfold.producers.importers.json_files import read_json, read_json_lines
from nightfold.producers.importers.logs import read_log
from nightfold.producers.importers.options import Format, ImportOptions
from nightfold.producers.importers.records import Records
from nightfold.producers.importers.sources import Source, open_sources
from nightfold.producers.importers.speakers import require_speaker
from nightfold.producers.importers.tables import read_table
from nightfold.producers.importers.times import AmbiguousDateError, TimeReader
from nightfold.schemas.errors import InvalidInputError

Progress = Callable[[int, int], None]
Rows = Iterator[Row | BadRow]
Items = Generator[Imported, None, None]

_ROWS_PER_REPORT = 64
_ROWS_TO_FIND_A_USER = 100
_NO_MESSAGES = "The file holds no one's words: it has no rows, or only notices, attachments and bookkeeping."


def read_file(path: Path, options: ImportOptions, progress: Progress | None = None) -> Iterator[Imported]:
    """Stream a file, a zip archive, a folder, or standard input for "-".

    A fault in one row is a BadRow. A fault of the whole file raises InvalidInputError.
    `progress` is given the bytes done and in all; for Chroma, documents.
    """
    try:
        with closing(_items(path, options, progress)) as items:
            first = list(islice(items, _ROWS_TO_FIND_A_USER))
            if not first:
                raise InvalidInputError(_NO_MESSAGES)
            if all(isinstance(item, BadRow) and item.reason == NO_USER for item in first):
                raise InvalidInputError("The file does not say whose conversations these are. Pass --user.")
            yield from first
            yield from items
    except OSError as error:
        raise InvalidInputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except (BadZipFile, zlib.error, EOFError, NotImplementedError):
        raise InvalidInputError(f"Cannot unpack {path}. Download it again, or unpack it yourself.") from None
    except UnicodeError:
        raise InvalidInputError(f"{path} is not in the encoding that --encoding names.") from None


def _items(path: Path, options: ImportOptions, progress: Progress | None) -> Items:
    if options.format == "chroma" or (path / DATABASE).is_file():
        yield from _with_me_checked(partial(_of_chroma, path), options, progress)
        return
    with open_sources(path, options.encoding) as sources:
        yield from _with_me_checked(partial(_of_sources, sources), options, progress)


def _with_me_checked(
    read: Callable[[ImportOptions, Progress | None], Items], options: ImportOptions, progress: Progress | None
) -> Items:
    """Looks ahead for the user's first turn, since importing again would not mend whose the turns are."""
    if options.me:
        with closing(read(options.model_copy(update={"me": None}), None)) as items:
            require_speaker(options.me, items)
    return read(options, progress)


def _of_chroma(path: Path, options: ImportOptions, progress: Progress | None) -> Items:
    yield from _built(read_chroma(path, progress), partial(read_chroma, path), options)


def _of_sources(sources: list[Source], options: ImportOptions, progress: Progress | None) -> Items:
    done, total = 0, sum(source.size for source in sources)

    def report(position: int) -> None:
        if progress:
            progress(done + position, total)

    for source in sources:
        try:
            yield from _built(_rows(source, options, report), partial(_rows, source, options), options)
        except InvalidInputError as error:
            if len(sources) == 1:
                raise
            yield BadRow(Place(member=source.member), str(error))
        report(source.size)
        done += source.size


def _rows(source: Source, options: ImportOptions, report: Callable[[int], None] | None = None) -> Rows:
    with source.open() as text:
        layout = options.format or format_of(text)
    with source.open() as text:
        for count, row in enumerate(_read(text, layout, source)):
            if report and count % _ROWS_PER_REPORT == 0:
                report(text.buffer.tell())
            yield replace(row, place=row.place._replace(member=source.member)) if source.member else row


def _read(text: TextIO, layout: Format, source: Source) -> Rows:
    if layout in ("json", "jsonl"):
        return (read_json if layout == "json" else read_json_lines)(text, Records(source.channel))
    return read_table(text) if layout == "csv" else read_log(text)


def _built(rows: Iterable[Row | BadRow], again: Callable[[], Rows], options: ImportOptions) -> Iterator[Imported]:
    times = TimeReader(
        options, lambda: (written_time(row.meant or row.fields) for row in again() if isinstance(row, Row))
    )
    with closing(Occurrences()) as occurrences:
        builder = Builder(options, times, occurrences)
        for row in rows:
            try:
                if item := row if isinstance(row, BadRow) else builder.build(row):
                    yield item
            except AmbiguousDateError as error:
                raise InvalidInputError(f"{row.place}: {error}") from None
            except InvalidInputError as error:
                yield BadRow(row.place, str(error))
