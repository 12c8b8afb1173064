"""Commands that read memories."""

import sys
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from nightfold.cli import output
from nightfold.cli.groups import READ, app
from nightfold.cli.options import Kinds, Project, SessionId, conditions, last_moment, or_stdin, time_option
from nightfold.cli.session import MemoryId, Session, User, command
from nightfold.schemas.errors import InvalidInputError, NotFoundError
from nightfold.schemas.memories import Status
from nightfold.schemas.receipts import OutcomeStatus

_FOLLOW_SECONDS = 30
Users = Annotated[list[str], typer.Option("--user", "-u", help="Whose memories. Repeatable.", envvar="NIGHTFOLD_USER")]
Where = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=VALUE", help="Match metadata, agent_id or session_id; also !=, <, <=, >, >=. Repeatable."
    ),
]
Types = Annotated[list[str] | None, typer.Option("--type", help="Such as user_preference. Repeatable.")]
Since = Annotated[datetime | None, time_option("Only what was said from then on.")]
Until = Annotated[datetime | None, time_option("Only what was said up to then. A date covers its day.", last_moment)]
Rerank = Annotated[bool, typer.Option("--rerank", help="Have a cross-encoder reread the best hits.")]


@command(app, "search", panel=READ, example='search "Where do I live?" --user emma --explain')
def search(
    session: Session,
    user: Users,
    query: Annotated[str, typer.Argument(help="A question or keywords, or - for standard input.")] = "",
    project: Project = None,
    limit: Annotated[int, typer.Option("--limit", "-n", help="The most hits.")] = 10,
    kind: Kinds = None,
    types: Types = None,
    where: Where = None,
    since: Since = None,
    until: Until = None,
    as_of: Annotated[
        datetime | None, time_option("Answer with what was current then, or as that day ended.", last_moment)
    ] = None,
    now: Annotated[datetime | None, time_option("The time that decay and relative dates count from.")] = None,
    min_score: Annotated[float | None, typer.Option(help="From 0 to 1.")] = None,
    archived: Annotated[bool, typer.Option("--archived", help="Search the archive too.")] = False,
    rerank: Rerank = False,
    track: Annotated[bool, typer.Option(help="Count the hits as recalled.")] = True,
    image: Annotated[Path | None, typer.Option(help="Find pictures like this one.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show what each score is made of.")] = False,
) -> None:
    """Find the best memories for a query."""
    if not (query := or_stdin(query)) and not image:
        raise typer.BadParameter("give a query, or --image")
    hits = session.client().search(
        query,
        user_id=user,
        project=project,
        limit=limit,
        kinds=kind,
        types=types,
        where=conditions(where),
        since=since,
        until=until,
        as_of=as_of,
        now=now,
        min_score=min_score,
        archived=archived,
        rerank=rerank,
        track=track,
        image=image,
    )
    session.show(hits, lambda found: output.hits(found, explain))


@command(app, "context", panel=READ, example='context "Suggest a dinner" --user emma --max-tokens 200')
def context(
    session: Session,
    query: Annotated[str, typer.Argument(help="What the user has just asked, or - for standard input.")],
    user: Users,
    session_id: SessionId = None,
    project: Project = None,
    max_tokens: Annotated[int, typer.Option(help="The size of the block.")] = 800,
    where: Where = None,
    rerank: Rerank = False,
    explain: Annotated[bool, typer.Option("--explain", help="Also list all that was considered, and why.")] = False,
) -> None:
    """Print a block of memories that is ready for a prompt."""
    block = session.client().context(
        or_stdin(query),
        user_id=user,
        session_id=session_id,
        project=project,
        max_tokens=max_tokens,
        where=conditions(where),
        rerank=rerank,
        explain=explain,
    )
    if session.json:
        output.print_json(block)
    else:
        output.console.print(output.plain(block.text), soft_wrap=True)
        if explain:
            output.console.print(output.candidates(block.candidates))


@command(app, "list", panel=READ, example="list --user emma --kind fact --status superseded")
def list_memories(
    session: Session,
    user: User,
    kind: Kinds = None,
    status: Annotated[
        str, typer.Option(help="active, merged, superseded, archived, withdrawn or any.")
    ] = Status.ACTIVE,
    types: Types = None,
    project: Project = None,
    where: Where = None,
    since: Since = None,
    until: Until = None,
) -> None:
    """List a user's memories, oldest first."""
    rows = session.client().memories(
        user_id=user,
        kinds=kind,
        status=status,
        types=types,
        project=project,
        where=conditions(where),
        since=since,
        until=until,
    )
    session.show(list(rows), output.memories)


@command(app, "profile", panel=READ, example="profile --user emma")
def profile(
    session: Session,
    user: User,
    project: Project = None,
    where: Where = None,
    limit: Annotated[int, typer.Option("--limit", "-n", help="The most facts, beside the constraints.")] = 40,
) -> None:
    """Print who a user is now, each line with its date and source."""
    found = session.client().profile(user_id=user, project=project, where=conditions(where), limit=limit)
    session.show(found, lambda _: output.plain(found.text or "Nothing lasting is known about this user."))


@command(app, "explain", panel=READ, example="explain e1 --user emma")
def explain(
    session: Session,
    name: Annotated[str, typer.Argument(metavar="ID", help="An event's id, or that of a turn or fact.")],
    user: User,
) -> None:
    """Say what was made of each clause of a turn, and why."""
    found = session.client().explain(name, user_id=user)
    if found.status in (OutcomeStatus.PENDING, OutcomeStatus.UNKNOWN):
        with suppress(NotFoundError, InvalidInputError):
            for event_id in session.client().get(session.full_id(name, user), user_id=user).event_ids[:1]:
                found = session.client().explain(event_id, user_id=user)
    session.show(found, output.explanation)


@command(app, "changes", panel=READ, example="changes --follow --json")
def changes(
    session: Session,
    cursor: Annotated[str | None, typer.Option(help="From the call before, or now. Left out, the oldest.")] = None,
    user: Annotated[str | None, typer.Option("--user", "-u", help="Left out, every user.")] = None,
    wait: Annotated[float, typer.Option(help="Seconds to wait while there is none.")] = 0,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until interrupted.")] = False,
) -> None:
    """List what happened to which memory, oldest first."""
    while True:
        page = session.client().changes(cursor, user, _FOLLOW_SECONDS if follow else wait)
        if page.items or not follow:
            session.show(page, output.changes)
        if not follow:
            return
        cursor = page.cursor


@command(app, "get", panel=READ, example="get 3f9a1c20 --user emma")
def get(session: Session, memory_id: MemoryId, user: User) -> None:
    """Show one memory."""
    session.show(session.client().get(session.full_id(memory_id, user), user_id=user), output.memory)


@command(app, "history", panel=READ, example="history 3f9a1c20 --user emma")
def history(session: Session, memory_id: MemoryId, user: User) -> None:
    """Show what happened to a memory, and why."""
    session.show(session.client().history(session.full_id(memory_id, user), user_id=user), output.history)


@command(app, "turns", panel=READ, example="turns --user emma --session trip")
def turns(
    session: Session,
    user: User,
    session_id: SessionId = None,
    last: Annotated[int, typer.Option(help="How many.")] = 10,
) -> None:
    """Show a conversation's last turns."""
    session.show(session.client().turns(user_id=user, session_id=session_id, last=last), output.memories)


@command(app, "outcome", panel=READ, example="outcome e1 --user emma")
def outcome(session: Session, event_id: Annotated[str, typer.Argument(help="The event's id.")], user: User) -> None:
    """Say what became of an event."""
    found = session.client().outcome(event_id, user_id=user)
    session.show(found, lambda _: output.plain(f"{found.status}: {found.reason}" if found.reason else found.status))


@command(app, "users", panel=READ, example="users")
def users(session: Session) -> None:
    """List the users who have memories."""
    session.show(list(session.client().users()), lambda names: output.plain("\n".join(names) or "No users."))


@command(app, "export", panel=READ, example="export --user emma > emma.json")
def export(session: Session, user: User) -> None:
    """Print everything that is held about a user, as JSON."""
    output.print_json(session.client().export(user_id=user))


@command(app, "download", panel=READ, example="download DIGEST --user emma > picture.png", without="json")
def download(
    session: Session, digest: Annotated[str, typer.Argument(help="From `nightfold get`.")], user: User
) -> None:
    """Write an attachment's bytes to standard output."""
    if sys.stdout.isatty():
        raise typer.BadParameter("the bytes would garble this terminal; redirect them to a file")
    sys.stdout.buffer.write(session.client().download(digest, user_id=user))
