"""Commands that delete. Unless given one id, they show what would go, and ask."""

from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Annotated

import typer

from nightfold.cli import output
from nightfold.cli.groups import WRITE, app
from nightfold.cli.options import Project, SessionId, time_option
from nightfold.cli.session import Session, User, Yes, command
from nightfold.schemas.errors import NotFoundError
from nightfold.schemas.memories import Kind, Memory, Status

_MOST_HITS = 20
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would go, and change nothing.")]


@command(app, "forget", panel=WRITE, example='forget --about "my phone number" --user emma')
def forget(
    session: Session,
    user: User,
    memory_id: Annotated[str | None, typer.Argument(metavar="[ID]", help="A memory's id, or its start.")] = None,
    about: Annotated[str | None, typer.Option(help="In place of an id: what is to be forgotten.")] = None,
    dry_run: DryRun = False,
    yes: Yes = False,
) -> None:
    """Delete a memory, its copies and its words in the conversation."""
    from nightfold.engine.forget_about import combined

    if (memory_id is None) == (about is None):
        raise typer.BadParameter("give an id, or --about")
    memory = session.client()
    if about is None:
        removal = memory.forget(session.full_id(memory_id or "", user), user_id=user, dry_run=dry_run)
        return session.show(removal, output.removal)
    ids, near = _memories_about(session, about, user)
    if not ids:
        raise NotFoundError("No memory is about that. `nightfold search` shows the nearest, and their ids.")
    preview = combined([memory.forget(one, user_id=user, dry_run=True) for one in ids])
    listed = {row.id for row in (*preview.deleted, *preview.redacted, *preview.mentions)}
    preview.mentions += [row for row in near if row.id not in listed]
    if dry_run:
        return session.show(preview, output.removal)
    if not yes:
        output.errors.print(output.removal(preview), soft_wrap=False)
        typer.confirm("Forget these? This cannot be undone. (--yes skips this.)", abort=True, err=True)
    removals = []
    for one in ids:
        with suppress(NotFoundError):  # It went with an earlier one.
            removals.append(memory.forget(one, user_id=user))
    return session.show(combined(removals), output.removal)


@command(app, "erase", panel=WRITE, example="erase --user emma --project shop --dry-run")
def erase(
    session: Session,
    user: User,
    project: Project = None,
    session_id: SessionId = None,
    before: Annotated[datetime | None, time_option("Only what was said before then.")] = None,
    dry_run: DryRun = False,
    yes: Yes = False,
) -> None:
    """Delete everything about a user, or one project, conversation or time. It asks first, unless given --yes."""
    erasing = partial(session.client().erase, user_id=user, project=project, session_id=session_id, before=before)
    if not (yes or dry_run):
        what = output.counted_kinds(erasing(dry_run=True).counts) or "nothing"
        whole = "everything" if (project, session_id, before) == (None, None, None) else "that part of what is held"
        question = f"Erase {whole} about {user!r} ({what})? This cannot be undone. (--yes skips this.)"
        typer.confirm(question, abort=True, err=True)
    session.show(erasing(dry_run=dry_run), output.removal)


def _memories_about(session: Session, words: str, user: str) -> tuple[list[str], list[Memory]]:
    """The ids to forget, and the near misses.

    Facts if any fit, since they take only their own words, and else turns. Earlier values go too.
    """
    from nightfold.engine.forget_about import good_hits, hits_about, with_earlier_values

    memory = session.client()
    for kind in Kind.FACT, Kind.EPISODE:
        hits = memory.search(words, user_id=user, kinds=[kind], archived=True, track=False, limit=_MOST_HITS)
        if found := good_hits(hits):
            superseded = list(memory.memories(user_id=user, kinds=[Kind.FACT], status=Status.SUPERSEDED))
            ids = with_earlier_values(hits_about(found, words), superseded)
            return ids, [memory.get(hit.id, user_id=user) for hit in found if hit.id not in ids]
    return [], []
