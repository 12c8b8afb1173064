"""The command that imports files."""

from pathlib import Path
from typing import Annotated

import typer

from nightfold.cli import output
from nightfold.cli.groups import START, app
from nightfold.cli.session import Session, command

_BAD_ROWS_SHOWN = 100


@command(app, "ingest", panel=START, example="ingest chatgpt-export.zip --user emma", makes_store=True)
def ingest(
    session: Session,
    file: Annotated[Path, typer.Argument(help="A file, a folder, or - for standard input.")],
    user: Annotated[
        str | None,
        typer.Option("--user", "-u", help="Whose they are. A row of another is refused.", envvar="NIGHTFOLD_USER"),
    ] = None,
    layout: Annotated[str | None, typer.Option("--format", help="jsonl, json, csv, log or chroma.")] = None,
    timezone: Annotated[str | None, typer.Option(help="Such as Europe/Berlin, if not this machine's.")] = None,
    date_order: Annotated[str | None, typer.Option(help="day-first or month-first.")] = None,
    assistant: Annotated[list[str] | None, typer.Option(help="A speaker who is an assistant. Repeatable.")] = None,
    me: Annotated[str | None, typer.Option(help="The speaker who is the user.")] = None,
    encoding: Annotated[str | None, typer.Option(help="Such as cp1252.")] = None,
    wait: Annotated[bool, typer.Option(help="Wait until it is all searchable.")] = True,
) -> None:
    """Import conversations: JSONL, JSON, CSV, logs, coding transcripts, and the exports of chat and memory apps."""
    from nightfold.cli.importing import Import, owned_by
    from nightfold.producers.importers.items import BadRow
    from nightfold.producers.importers.options import ImportOptions
    from nightfold.producers.importers.reader import read_file
    from nightfold.schemas.base import DEFAULT_TENANT, parse

    given = {"user_id": user, "format": layout, "timezone": timezone, "date_order": date_order, "encoding": encoding}
    options = parse(ImportOptions, given | {"tenant": session.settings.tenant, "assistants": assistant or (), "me": me})
    tenant = options.tenant if session.tenant or options.tenant != DEFAULT_TENANT else None
    bad_rows: list[dict[str, object]] = []

    def report(row: BadRow) -> None:
        output.errors.print(output.plain(f"{file.name}: {row}"))
        if len(bad_rows) < _BAD_ROWS_SHOWN:
            bad_rows.append({"line": row.place.line, "place": str(row.place), "reason": row.reason})

    work = Import(session.client(), report, wait)
    with output.progress("Importing") as advance:
        work.run(owned_by(read_file(file, options, advance), tenant, user))
    session.show({**work.counts, "bad_rows": bad_rows}, lambda _: f"{output.counted(work.counts)}.")
    if bad_rows:
        raise typer.Exit(1)
