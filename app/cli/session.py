"""What every command shares: where to connect, as whom, and how to print."""

import inspect
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nightfold.cli.tree import READ
from nightfold.schemas.errors import NotFoundError

if TYPE_CHECKING:
    from nightfold.client import Client
    from nightfold.engine.local import Engine
    from nightfold.schemas.settings.combined import Settings

User = Annotated[str, typer.Option("--user", "-u", help="Whose memories.", envvar="NIGHTFOLD_USER", show_default=False)]
MemoryId = Annotated[str, typer.Argument(metavar="ID", help="A memory's id, or the first characters of it.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]

_WHERE = "Connection"
_SHARED = {
    "data": (
        Annotated[Path | None, typer.Option(help="Use this folder, and no server.", rich_help_panel=_WHERE)],
        None,
    ),
    "url": (Annotated[str | None, typer.Option(help="Use this Nightfold service.", rich_help_panel=_WHERE)], None),
    "tenant": (Annotated[str | None, typer.Option(help="The tenant.", rich_help_panel=_WHERE)], None),
    "json": (Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")], False),
}


@dataclass
class Session:
    data: Path | None = None
    url: str | None = None
    tenant: str | None = None
    json: bool = False
    overrides: dict[str, Any] = field(default_factory=dict)
    closing: ExitStack = field(default_factory=ExitStack)

    def override(self, **flags: Any) -> None:
        self.overrides |= {name: value for name, value in flags.items() if value is not None}

    @cached_property
    def settings(self) -> "Settings":
        from nightfold.connection import settings_for

        if self.url and self.data:
            raise typer.BadParameter("give --data or --url, not both")
        if self.url and not self.url.lower().startswith(("http://", "https://")):
            raise typer.BadParameter("--url must start with http:// or https://")
        return settings_for(self.url or self.data, tenant=self.tenant, **self.overrides)

    @cached_property
    def memory(self) -> "Client":
        from nightfold.client import Client
        from nightfold.connection import open_service

        return self.closing.enter_context(Client(open_service(self.settings), self.settings))

    @cached_property
    def engine(self) -> "Engine":
        """For the commands that work on the back ends themselves, not through a service."""
        from nightfold.engine.local import Engine

        engine = Engine(self.settings)
        self.closing.callback(engine.close, drain=False)
        return engine

    def require_folder(self) -> None:
        """A command that only reads would make a mistyped folder, and find it empty and well."""
        if self.data and not self.data.expanduser().exists():
            raise NotFoundError(f"There is no folder {self.data}. Check --data; `add` and `ingest` make one.")

    def full_id(self, given: str, user: str) -> str:
        """Tables show short ids, as git does."""
        if len(given) >= 32:
            return given
        matches = [row.id for row in self.memory.memories(user_id=user, status=None) if row.id.startswith(given)]
        if len(matches) > 1:
            raise typer.BadParameter(f"{len(matches)} memories have an id that starts with {given!r}; give more of it")
        return matches[0] if matches else given

    def show(self, result: Any, for_people: Callable[[Any], object]) -> None:
        from nightfold.cli import output

        if self.json:
            output.print_json(result)
        else:
            output.console.print(for_people(result))


def command(
    group: typer.Typer, name: str, *, example: str, panel: str | None = None, without: str = ""
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Register a function of a Session as a command, with the shared flags but those named in `without`."""
    shared = {flag: spec for flag, spec in _SHARED.items() if flag not in without.split()}

    def register(function: Callable[..., None]) -> Callable[..., None]:
        @wraps(function)
        def run(**arguments: Any) -> None:
            from nightfold.logs import configure_logging

            configure_logging("warning", "text")
            session = Session(**{flag: arguments.pop(flag) for flag in shared})
            if panel == READ:
                session.require_folder()
            with session.closing:
                function(session, **arguments)

        own = list(inspect.signature(function).parameters.values())[1:]
        extra = [
            inspect.Parameter(flag, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=default)
            for flag, (annotation, default) in shared.items()
        ]
        run.__signature__ = inspect.Signature([*own, *extra])  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *extra)}
        group.command(name, epilog=f"Example: nightfold {example}", rich_help_panel=panel)(run)
        return function

    return register
