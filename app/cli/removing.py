"""Commands that delete. Those that choose for themselves what goes show it, and ask."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from nightfold.cli import output
from nightfold.cli.parsing import Project, SessionId, time_option
from nightfold.cli.session import Session, User, Yes, command
from nightfold.cli.tree import WRITE, app
from nightfold.schemas.claims import THE_USER
from nightfold.schemas.errors import NotFoundError
from nightfold.schemas.memories import Kind, LinkType, Status

if TYPE_CHECKING:
    from nightfold.schemas.memories import Memory
    from nightfold.schemas.reports import Removal
    from nightfold.schemas.search import Hit

_MOST, _LEAST_SCORE, _OF_THE_BEST = 20, 0.3, 0.7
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
    if (memory_id is None) == (about is None):
        raise typer.BadParameter("give an id, or --about")
    memory = session.memory
    if about is None:
        removal = memory.forget(session.full_id(memory_id or "", user), user_id=user, dry_run=dry_run)
        return session.show(removal, output.removal)
    ids, near = _memories_about(session, about, user)
    if not ids:
        raise NotFoundError("No memory is about that. `nightfold search` shows the nearest, and their ids.")
    preview = _together([memory.forget(one, user_id=user, dry_run=True) for one in ids])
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
    return session.show(_together(removals), output.removal)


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
    erasing = partial(session.memory.erase, user_id=user, project=project, session_id=session_id, before=before)
    if not (yes or dry_run):
        what = output.counted_kinds(erasing(dry_run=True).counts) or "nothing"
        whole = "everything" if (project, session_id, before) == (None, None, None) else "that part of what is held"
        question = f"Erase {whole} about {user!r} ({what})? This cannot be undone. (--yes skips this.)"
        typer.confirm(question, abort=True, err=True)
    session.show(erasing(dry_run=dry_run), output.removal)


def _memories_about(session: Session, words: str, user: str) -> tuple[list[str], list["Memory"]]:
    """The ids to forget, and the near misses.

    Facts if any fit, since they take only their own words, and else turns. Earlier values go too.
    """
    memory = session.memory
    for kind in Kind.FACT, Kind.EPISODE:
        hits = memory.search(words, user_id=user, kinds=[kind], archived=True, track=False, limit=_MOST)
        if found := [hit for hit in hits if hit.score >= max(_LEAST_SCORE, _OF_THE_BEST * hits[0].score)]:
            ids = [hit.id for hit in _on_one_thing(found, words)]
            replaced = list(memory.memories(user_id=user, kinds=[Kind.FACT], status=Status.SUPERSEDED))
            for heir in ids:
                ids += [
                    fact.id for fact in replaced if heir in fact.linked(LinkType.SUPERSEDED_BY) and fact.id not in ids
                ]
            return ids, [memory.get(hit.id, user_id=user) for hit in found if hit.id not in ids]
    return [], []


def _on_one_thing(hits: Sequence["Hit"], words: str) -> list["Hit"]:
    """An order number and a sister's phone score nearly as well for "my phone number", and must stay."""
    from nightfold.language.analyzer import analyze
    from nightfold.language.mentions import Subject

    asked = set(analyze(words))

    def shared(text: str | None) -> set[str]:
        return asked.intersection(analyze(text or ""))

    own = [hit for hit in hits if hit.subject in (None, THE_USER, hit.speaker)]
    meant = [hit for hit in hits if hit not in own and shared(hit.subject)] or own or hits
    best = next((hit for hit in meant if asked and shared(hit.attribute) == asked), meant[0])

    def is_alike(hit: "Hit") -> bool:
        """An attribute may be wide: an email address is a contact too."""
        return hit.attribute == best.attribute and bool(shared(hit.text) or (best.attribute and not shared(best.text)))

    same = [hit for hit in meant if hit is best or (asked and shared(hit.text) == asked) or is_alike(hit)]
    names = {name for hit in same for name in Subject(hit.text).names}
    return [hit for hit in hits if hit in same or not names.isdisjoint(analyze(hit.text))]


def _together(removals: Sequence["Removal"]) -> "Removal":
    """What is left is what the last one left."""
    total = removals[-1].model_copy()
    total.counts = sum((Counter(removal.counts) for removal in removals), Counter())
    if total.dry_run:
        deleted = {row.id: row for removal in removals for row in removal.deleted}
        total.deleted = list(deleted.values())
        for name in "redacted", "restored", "mentions":
            rows = {row.id: row for removal in removals for row in getattr(removal, name)}
            going = deleted.keys() | {row.id for row in total.redacted if name == "mentions"}
            setattr(total, name, [row for row in rows.values() if row.id not in going])
        total.counts = Counter(row.kind for row in total.deleted) + Counter(redacted_episode=len(total.redacted))
    return total
