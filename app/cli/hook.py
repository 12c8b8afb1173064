"""Hooks for coding agents. A host runs them around each turn, and must go on whatever becomes of them."""

import os
import sys
import threading
from typing import TYPE_CHECKING, Annotated

import typer

from nightfold.cli.groups import hooks
from nightfold.cli.session import Session, command

if TYPE_CHECKING:
    from nightfold.cli.hook_memory import HookMemory

User = Annotated[str, typer.Option("--user", "-u", help="Whose memories.", envvar="NIGHTFOLD_USER")]
Project = Annotated[str, typer.Option("--project", "-p", help="A name, or auto for the host's repository.")]
# Below every host's own time-out.
_DEADLINE_SECONDS = 20


@command(hooks, "prompt", example="hook prompt --user emma", without="json", makes_store=True)
def prompt(session: Session, user: User = "default", project: Project = "auto") -> None:
    """Store the user's prompt, and print what is remembered for this repository."""
    if answer := _open(session, user, project).prompt():
        sys.stdout.buffer.write(f"{answer}\n".encode())
        sys.stdout.flush()


@command(hooks, "stop", example="hook stop --user emma", without="json", makes_store=True)
def stop(session: Session, user: User = "default", project: Project = "auto") -> None:
    """Store what the agent reports at the end of its turn."""
    _open(session, user, project).stop()


@command(hooks, "apply", example="hook apply", without="url tenant json")
def apply(session: Session) -> None:
    """Make memories of what the hooks left in a folder's log. They start this themselves, out of sight."""
    from nightfold.cli.hook_memory import apply_log, is_on_folder

    session.hosted = True
    if not is_on_folder(session.settings):
        raise typer.BadParameter("on servers, `nightfold worker` applies the log")
    apply_log(session.engine())


def _open(session: Session, user: str, project: str) -> "HookMemory":
    from nightfold.cli.hook_formats import HookCall
    from nightfold.cli.hook_memory import open_memory

    session.hosted = True
    # A host is waiting, and the agent has this session's last turns anyway.
    session.override(context_wait=0)
    watchdog = threading.Timer(_DEADLINE_SECONDS, _give_up, [session])
    watchdog.daemon = True
    watchdog.start()
    session.closing.callback(watchdog.cancel)
    return open_memory(session, user, project, HookCall.read(sys.stdin.buffer.read()))


def _give_up(session: Session) -> None:
    from nightfold.cli.hook_memory import is_on_folder, start_worker

    try:
        print(
            f"nightfold: No answer in {_DEADLINE_SECONDS} s. `nightfold doctor` looks for the cause.", file=sys.stderr
        )
        if is_on_folder(session.settings):
            start_worker(session)
    finally:
        os._exit(0)
