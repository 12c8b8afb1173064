"""Commands that check, copy or remake a whole store."""

from pathlib import Path
from typing import Annotated

import typer

from nightfold.cli import output
from nightfold.cli.groups import OPERATE, app
from nightfold.cli.session import Session, Yes, command

_STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red", "note": "dim"}


@command(app, "doctor", panel=OPERATE, example="doctor", without="url tenant")
def doctor(session: Session) -> None:
    """Check the set-up, and print the topics and rights that it needs."""
    from nightfold.engine.doctor import examine, examine_service

    findings = examine_service(lambda: session.client().status()) if session.settings.url else examine(session.settings)
    if session.json:
        output.print_json(findings)
    for finding in () if session.json else findings:
        mark = output.plain(f"{finding.status:<8}", _STYLES[finding.status])
        output.console.print(mark, output.plain(f"{finding.subject}: {finding.message}"), soft_wrap=True)
        for line in finding.commands:
            output.console.print(output.plain(f"{'':<9}{line}"), soft_wrap=True)
    raise typer.Exit(any(finding.status == "failed" for finding in findings))


@command(app, "backup", panel=OPERATE, example="backup memory.backup", without="url tenant")
def backup(
    session: Session,
    file: Annotated[Path, typer.Argument(help="The file to write.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")] = False,
) -> None:
    """Write the whole store to one file."""
    from nightfold.engine.maintenance.backup import backup

    with output.progress("Backing up") as advance:
        summary = backup(session.engine(), file, overwrite=overwrite, progress=advance)
    session.show(summary, lambda _: output.fields(dict(summary)))
    if summary.pending:
        output.errors.print(f"{summary.pending:,} records are still in the log, and so not in the backup.")


@command(app, "restore", panel=OPERATE, example="restore memory.backup", without="url tenant", makes_store=True)
def restore(session: Session, file: Annotated[Path, typer.Argument(help="From `nightfold backup`.")]) -> None:
    """Read a backup into this store. Users whom it has erased stay erased."""
    from nightfold.engine.maintenance.restore import restore

    with output.progress("Restoring") as advance:
        summary = restore(session.engine(), file, progress=advance)
    session.show(summary, lambda _: output.fields(dict(summary)))
    output.errors.print(
        "Only erasures known to this store or the backup were applied. Repeat any made elsewhere since."
    )


@command(app, "reindex", panel=OPERATE, example="reindex --model intfloat/e5-small-v2", without="url tenant")
def reindex(
    session: Session,
    model: Annotated[str | None, typer.Option(help="Left out, NIGHTFOLD_EMBEDDING_MODEL.")] = None,
) -> None:
    """Move the store to another model or analyzer. It can be resumed, and searches go on meanwhile."""
    from nightfold.engine.maintenance.reindex import reindex

    session.override(embedding_model=model)
    with output.progress("Reindexing") as advance:
        summary = reindex(session.engine(), progress=advance)
    session.show(summary, lambda _: output.fields(dict(summary)))
    if model and summary.changed:
        output.errors.print(
            output.plain(f"Now set NIGHTFOLD_EMBEDDING_MODEL={model} for every process, and restart them.")
        )


@command(app, "rebuild", panel=OPERATE, example="rebuild --user emma --dry-run", without="url")
def rebuild(
    session: Session,
    user: Annotated[str | None, typer.Option("--user", "-u", help="Left out, everyone.")] = None,
    failed: Annotated[bool, typer.Option("--failed", help="Only the turns that the LLM failed on.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would change, and change nothing.")] = False,
    yes: Yes = False,
) -> None:
    """Read the stored turns again. It keeps pins, edits and allergies and can be undone, but for what a policy cuts."""
    from nightfold.engine.rebuild import rebuild

    tenant = session.settings.tenant if user or "tenant" in session.settings.model_fields_set else None
    policies = session.settings.policies
    rules = [policies.of(tenant)] if tenant else [policies, *policies.tenants.values()]
    if not (dry_run or yes) and any(rule.never.topics or rule.never.patterns for rule in rules):
        question = "Delete for good what the policy never keeps? --dry-run shows it first. (--yes skips this.)"
        typer.confirm(question, abort=True, err=True)
    with output.progress("Rebuilding") as advance:
        report = rebuild(session.engine(), tenant, user, failed_only=failed, dry_run=dry_run, progress=advance)
    session.show(report, output.report)
