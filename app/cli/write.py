"""Commands that change one user's memories."""

import sys
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from nightfold.cli import output
from nightfold.cli.groups import WRITE, app, working
from nightfold.cli.options import Agent, Metadata, Project, SessionId, json_or_text, or_stdin, pairs, time_option
from nightfold.cli.session import MemoryId, Session, User, command
from nightfold.schemas.errors import InvalidInputError, NotFoundError
from nightfold.schemas.events import UNEMBEDDED, UNTRANSCRIBED, Role
from nightfold.schemas.memories import Status
from nightfold.schemas.receipts import Outcome, OutcomeStatus

Attachments = Annotated[
    list[Path] | None, typer.Option("--attach", exists=True, dir_okay=False, help="A picture or recording. Repeatable.")
]
Type = Annotated[str | None, typer.Option("--type", help="Such as user_preference or task_result.")]
Conversation = Annotated[str, typer.Option("--session", "-s", help="The conversation.")]
Name = Annotated[str, typer.Argument(help="The value's name.")]


@command(app, "add", panel=WRITE, example='add "I moved to Lisbon last week." --user emma', makes_store=True)
def add(
    session: Session,
    text: Annotated[str, typer.Argument(help="What was said, or - for standard input.")],
    user: User,
    session_id: SessionId = None,
    project: Project = None,
    agent: Agent = None,
    role: Annotated[str, typer.Option(help="user, assistant, system or tool.")] = Role.USER,
    speaker: Annotated[str | None, typer.Option(help="Who said it, where several people talk.")] = None,
    at: Annotated[datetime | None, time_option("When it was said.")] = None,
    meta: Metadata = None,
    attach: Attachments = None,
    wait: Annotated[bool, typer.Option(help="Wait until it is stored. Otherwise print the receipt.")] = True,
) -> None:
    """Publish one turn, and show the facts that it gave."""
    memory, message = session.client(), {"role": role, "speaker": speaker, "content": or_stdin(text)}
    receipt = memory.add(
        message,
        user_id=user,
        session_id=session_id,
        project=project,
        agent_id=agent,
        timestamp=at,
        metadata=pairs(meta),
        attachments=attach or (),
    )
    if not receipt.tickets:
        raise InvalidInputError("The turn is empty. Give a text, or --attach a file.")
    if not wait:
        return output.print_json(receipt)
    (outcome,) = memory.wait(receipt, session.settings.command_timeout)
    made = [row for row in memory.memories(user_id=user, status=None) if outcome.event_id in row.event_ids]
    shown = [row for row in made if row.status != Status.MERGED]
    session.show({"outcome": outcome, "memories": shown}, lambda _: output.memories(shown))
    return _fail_on([outcome.reason, _doubt(outcome), *(item.error for row in made for item in row.attachments)])


def _doubt(outcome: Outcome) -> str | None:
    if outcome.status in (OutcomeStatus.LOST, OutcomeStatus.UNKNOWN):
        return outcome.reason or f"The outcome of {outcome.event_id!r} is {outcome.status}. Send it again."
    return None


def _fail_on(problems: list[str | None]) -> None:
    if problem := next(filter(None, problems), None):
        output.errors.print(output.plain("error:", "bold red"), output.plain(problem))
        raise typer.Exit(1)


@command(app, "wait", panel=WRITE, example="add Hello --user emma --no-wait | nightfold wait")
def wait(session: Session, timeout: Annotated[float, typer.Option(help="Seconds.")] = 60) -> None:
    """Wait for the events of the receipt on standard input."""
    outcomes = session.client().wait(sys.stdin.read(), timeout)
    session.show(outcomes, lambda found: output.counted(Counter(outcome.status for outcome in found)))
    _fail_on([_doubt(outcome) for outcome in outcomes])


@command(app, "remember", panel=WRITE, example='remember "Prefers window seats." --user emma --pin', makes_store=True)
def remember(
    session: Session,
    text: Annotated[str, typer.Argument(help="The fact, or - for standard input.")],
    user: User,
    memory_type: Type = None,
    key: Annotated[str | None, typer.Option(help="A later fact with this key overwrites it.")] = None,
    pin: Annotated[bool, typer.Option("--pin", help="Never archive it.")] = False,
    project: Project = None,
    agent: Agent = None,
    ttl: Annotated[float | None, typer.Option(help="Seconds until it expires.")] = None,
    meta: Metadata = None,
    attach: Attachments = None,
) -> None:
    """Store a fact as it is given."""
    fact = session.client().remember(
        or_stdin(text),
        user_id=user,
        type=memory_type,
        key=key,
        pinned=pin or None,
        project=project,
        agent_id=agent,
        ttl=ttl,
        metadata=pairs(meta),
        attachments=attach or (),
    )
    session.show(fact, output.memory)
    _fail_on([item.error for item in fact.attachments if item.error not in (UNTRANSCRIBED, UNEMBEDDED)])


@command(app, "update", panel=WRITE, example='update 3f9a1c20 --text "I live in Porto." --user emma')
def update(
    session: Session,
    memory_id: MemoryId,
    user: User,
    text: Annotated[str | None, typer.Option(help="The new wording, or - for standard input.")] = None,
    memory_type: Type = None,
    pin: Annotated[
        bool | None, typer.Option("--pin/--unpin", help="A pinned memory is never archived or replaced.")
    ] = None,
    meta: Metadata = None,
) -> None:
    """Edit or pin a memory."""
    full_id = session.full_id(memory_id, user)
    changed = session.client().update(
        full_id, user_id=user, text=text and or_stdin(text), type=memory_type, pinned=pin, metadata=pairs(meta)
    )
    session.show(changed, output.memory)


@command(app, "reactivate", panel=WRITE, example="reactivate 3f9a1c20 --user emma")
def reactivate(session: Session, memory_id: MemoryId, user: User) -> None:
    """Bring back an archived, merged, superseded or withdrawn memory."""
    session.show(session.client().restore(session.full_id(memory_id, user), user_id=user), output.memory)


@command(
    working, "set", example="working set destination Lisbon --user emma --session trip --ttl 3600", makes_store=True
)
def set_value(
    session: Session,
    name: Name,
    value: Annotated[str, typer.Argument(help="JSON, or plain text.")],
    user: User,
    session_id: Conversation,
    ttl: Annotated[float | None, typer.Option(help="Seconds until it expires.")] = None,
) -> None:
    """Set a value."""
    session.client().working(user_id=user, session_id=session_id).set(name, json_or_text(value), ttl)


@command(working, "get", example="working get destination --user emma --session trip", without="json")
def get_value(session: Session, name: Name, user: User, session_id: Conversation) -> None:
    """Print a value as JSON."""
    if name not in (values := session.client().working(user_id=user, session_id=session_id).items()):
        raise NotFoundError(f"This conversation has no value {name!r}. It may have expired.")
    output.print_json(values[name])


@command(working, "list", example="working list --user emma --session trip")
def list_values(session: Session, user: User, session_id: Conversation) -> None:
    """Show the values that have not expired."""
    values = session.client().working(user_id=user, session_id=session_id).items()
    session.show(values, lambda found: output.table(["Name", "Value"], found.items(), "No values."))


@command(working, "delete", example="working delete destination --user emma --session trip")
def delete_value(session: Session, name: Name, user: User, session_id: Conversation) -> None:
    """Delete a value."""
    session.client().working(user_id=user, session_id=session_id).delete(name)
