"""Commands for the people who run it."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated

import typer

from nightfold.cli import output
from nightfold.cli.groups import OPERATE, app, dead_letters, keys
from nightfold.cli.session import Session, command
from nightfold.schemas.errors import NotFoundError
from nightfold.schemas.keys import Rights
from nightfold.schemas.receipts import OutcomeStatus

if TYPE_CHECKING:
    from nightfold.schemas.reports import DeadLetter

LetterIds = Annotated[list[str] | None, typer.Argument(help="Ids, or their first characters.")]
Everything = Annotated[bool, typer.Option("--all", help="Every one.")]


@command(app, "status", panel=OPERATE, example="status --json")
def status(session: Session) -> None:
    """Show lag and failures. Exits with 1 when the pipeline is stuck."""
    found = (session.client().service if session.settings.url else session.engine()).health.status()
    shown = {name.replace("_", " "): value for name, value in found} | {"problems": "\n".join(found.problems)}
    del shown["incidents"]
    session.show(found, lambda _: output.fields(shown | {"healthy": "yes" if found.healthy else "no"}))
    raise typer.Exit(not found.healthy)


@command(app, "acknowledge", panel=OPERATE, example="acknowledge", without="url tenant")
def acknowledge(session: Session) -> None:
    """Accept that the log and the store disagreed, once that is dealt with, so that `status` passes again."""
    done = session.engine().incidents.acknowledge()
    kinds = ", ".join(sorted({incident.kind for incident in done}))
    session.show(done, lambda _: f"Acknowledged: {kinds}." if done else "Nothing to acknowledge.")


@command(app, "schema", panel=OPERATE, example="schema > event.schema.json", without="data url tenant json")
def schema(session: Session) -> None:
    """Print the JSON Schema of an event."""
    from importlib.resources import files

    typer.echo((files("nightfold.schemas") / "event.schema.json").read_text(encoding="utf-8"), nl=False)


@command(
    keys,
    "create",
    example="keys create --tenant acme --rights write --name support-bot",
    without="url",
    makes_store=True,
)
def create_key(
    session: Session,
    rights: Annotated[str, typer.Option(help="read, write or admin.")] = Rights.WRITE,
    user: Annotated[str | None, typer.Option("--user", "-u", help="Bind it to one user.")] = None,
    project: Annotated[str | None, typer.Option(help="Bind it to one project.")] = None,
    agent: Annotated[str | None, typer.Option(help="Bind it to one agent's memories.")] = None,
    name: Annotated[str | None, typer.Option(help="What it is for.")] = None,
) -> None:
    """Make a key. It is shown once; from then on the service asks for one."""
    # A first key may come before the store, but a service would never see one in a mistyped folder.
    if session.data and not session.data.expanduser().is_dir():
        raise NotFoundError(f"There is no folder {session.data}. Check --data, or make the folder for a new store.")
    key, secret = session.engine().keys.create(
        session.settings.tenant, rights, user, name, project=project, agent_id=agent
    )
    if session.json:
        return output.print_json(key.model_dump() | {"key": secret})
    bounds = {"tenant": key.tenant, "user": key.user_id, "project": key.project, "agent": key.agent_id}
    whose = ", ".join(f"{bound} {value}" for bound, value in bounds.items() if value)
    output.errors.print(output.plain(f"Key {key.id}: {key.rights} on {whose}. It is not shown again."))
    return typer.echo(secret)


@command(keys, "list", example="keys list", without="url tenant")
def list_keys(session: Session) -> None:
    """List the keys of all tenants."""
    found = session.engine().keys.list()
    rows = [
        (k.id, k.tenant, k.user_id, k.project, k.agent_id, k.rights, k.name, k.created_at, k.revoked_at) for k in found
    ]
    headings = ["Id", "Tenant", "User", "Project", "Agent", "Rights", "Name", "Made", "Revoked"]
    session.show(
        found, lambda _: output.table(headings, rows, "No keys: the service takes only its own, and on loopback only.")
    )


@command(keys, "revoke", example="keys revoke ID", without="url tenant")
def revoke_key(
    session: Session, key_id: Annotated[str, typer.Argument(metavar="ID", help="From `keys list`.")]
) -> None:
    """Revoke a key. Running services refuse it within seconds."""
    session.show(session.engine().keys.revoke(key_id), lambda key: f"Key {key.id} is revoked.")


def _sees_all(session: Session) -> bool:
    return not session.settings.url and "tenant" not in session.settings.model_fields_set


@command(dead_letters, "list", example="dead-letters list")
def list_letters(session: Session, limit: Annotated[int, typer.Option("--limit", "-n", help="How many.")] = 50) -> None:
    """List them with their reasons, newest first."""
    letters = session.client().dead_letters(limit, all_tenants=_sees_all(session))
    rows = [(item.id[:8], item.at, item.user_id, item.reason, output.shortened(item.payload)) for item in letters]
    session.show(letters, lambda _: output.table(["Id", "When", "User", "Reason", "Record"], rows, "No dead letters."))


@command(dead_letters, "retry", example="dead-letters retry --all")
def retry_letters(
    session: Session,
    ids: LetterIds = None,
    everything: Everything = False,
) -> None:
    """Publish them again, once the cause is put right."""
    memory, sees_all = session.client(), _sees_all(session)
    chosen = [letter.id for letter in _chosen(session, ids, everything)]
    receipts = [memory.retry(letter_id, all_tenants=sees_all) for letter_id in chosen]
    statuses = [o.status for receipt in receipts for o in memory.wait(receipt, session.settings.command_timeout)]
    counts = Counter(statuses) + Counter(sent_again_with_no_user_to_report_on=len(receipts) - len(statuses))
    session.show(counts, lambda _: f"{output.counted(counts) or 'No dead letters'}.")
    raise typer.Exit(bool(counts[OutcomeStatus.REJECTED]))


@command(dead_letters, "discard", example="dead-letters discard 3f9a1c20")
def discard_letters(session: Session, ids: LetterIds = None, everything: Everything = False) -> None:
    """Delete them for good."""
    chosen = _chosen(session, ids, everything)
    for letter in chosen:
        session.client().discard(letter.id, all_tenants=_sees_all(session))
    session.show({"discarded": len(chosen)}, lambda _: f"{len(chosen):,} discarded.")


def _chosen(session: Session, ids: list[str] | None, everything: bool) -> list["DeadLetter"]:
    if bool(ids) == everything:
        raise typer.BadParameter("give ids, or --all")
    held = session.client().dead_letters(1_000_000, all_tenants=_sees_all(session))[::-1]
    for given in ids or ():
        if not given or sum(letter.id.startswith(given) for letter in held) != 1:
            raise NotFoundError(f"{given!r} names no one dead letter. `nightfold dead-letters list` shows them.")
    return [letter for letter in held if everything or letter.id.startswith(tuple(ids or ()))]
