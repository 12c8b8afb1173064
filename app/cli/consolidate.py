"""Commands that run, list and undo consolidations."""

from datetime import datetime
from typing import Annotated

import typer

from nightfold.cli import output
from nightfold.cli.groups import TIDY, app
from nightfold.cli.options import time_option
from nightfold.cli.session import Session, command

RunId = Annotated[str, typer.Argument(help="From `nightfold runs`.")]


@command(app, "consolidate", panel=TIDY, example="consolidate --user emma --dry-run")
def consolidate(
    session: Session,
    user: Annotated[str | None, typer.Option("--user", "-u", help="Left out, all who changed or are due.")] = None,
    now: Annotated[datetime | None, time_option("Decay and prune as at this time.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would change, and change nothing.")] = False,
    all_tenants: Annotated[bool, typer.Option("--all-tenants", help="Every tenant, as the scheduler does.")] = False,
) -> None:
    """Merge duplicates, decay and prune, once."""
    if all_tenants and (user or now or dry_run or session.settings.url):
        raise typer.BadParameter("--all-tenants goes with none of --user, --now, --dry-run and --url")
    with output.progress("Consolidating") as advance:
        if all_tenants:
            reports = session.engine().runs.consolidate_all(progress=advance)
        else:
            reports = [session.client().consolidate(user, now, dry_run)]
    if session.json:
        return output.print_json(reports if all_tenants else reports[0])
    for report in reports:
        # A scheduled job's output ends up in a log, which is no place for users' words.
        output.console.print(output.report(report.model_copy(update={"changes": []}) if all_tenants else report))
    return None


@command(app, "runs", panel=TIDY, example="runs")
def runs(
    session: Session,
    run_id: Annotated[str | None, typer.Argument(help="Show this run's changes and their reasons.")] = None,
    limit: Annotated[int, typer.Option("--limit", "-n", help="How many runs.")] = 20,
) -> None:
    """List the latest runs, or show one."""
    if run_id:
        return session.show(session.client().run(run_id), output.report)
    latest = session.client().runs(limit)
    rows = [(r.run_id, r.at, r.scopes, output.run_counts(r) + " (undone)" * r.undone) for r in latest]
    return session.show(latest, lambda _: output.table(["Run", "When", "Users", "Changes"], rows, "No runs yet."))


@command(app, "undo", panel=TIDY, example="undo 5b1e0c7a9d3f4e21")
def undo(session: Session, run_id: RunId) -> None:
    """Take back a run's merges and prunes, until there is new evidence, or all that a rebuild did."""
    session.show(session.client().undo(run_id), output.report)
