"""The entry point. Commands import what they need when they run, so that `--help` is quick."""

import sys
from importlib import import_module
from typing import Annotated

import typer

import nightfold
from nightfold.cli.groups import app
from nightfold.schemas.errors import NightfoldError

# In the order of the help page.
for _module in "demo", "write", "delete", "ingest", "read", "consolidate", "daemons", "hook", "admin", "maintenance":
    import_module(f"nightfold.cli.{_module}")


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"nightfold {nightfold.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def run() -> None:
    try:
        app(prog_name="nightfold")
    except NightfoldError as error:
        from nightfold.cli import output

        if "--json" in sys.argv:
            output.print_json({"error": {"code": error.code, "message": str(error), "retryable": error.retryable}})
        output.errors.print(output.plain("error:", "bold red"), output.plain(error))
        sys.exit(1)
