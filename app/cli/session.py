"""What every command shares: where to connect, as whom, and how to print."""

import inspect
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from nightfold.cli.options import folder

if TYPE_CHECKING:
    from nightfold.client import Client
    from nightfold.engine.local import Engine
    from nightfold.schemas.settings.combined import Settings

User = Annotated[str, typer.Option("--user", "-u", help="Whose memories.", envvar="NIGHTFOLD_USER", show_default=False)]
MemoryId = Annotated[str, typer.Argument(metavar="ID", help="A memory's id, or the first characters of it.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]

_NAME_ONE = {"--user", "--tenant", "--session", "--project", "--data", "--url"}
_SHORTEST_ID = 4
_WHERE = "Connection"
_SHARED = {
    "data": (
        Annotated[
            Path | None,
            typer.Option(parser=folder, metavar="PATH", help="Use this folder, and no server.", rich_help_panel=_WHERE),
        ],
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
    makes_store: bool = True
    hosted: bool = False
    """An agent's host starts this command, in whatever folder it is working on."""
    overrides: dict[str, Any] = field(default_factory=dict)
    closing: ExitStack = field(default_factory=ExitStack)
    _client: "Client | None" = None
    _engine: "Engine | None" = None

    def override(self, **flags: Any) -> None:
        self.overrides |= {name: value for name, value in flags.items() if value is not None}

    @cached_property
    def settings(self) -> "Settings":
        from nightfold.connection import overrides_for
        from nightfold.schemas.settings.combined import read_settings

        if self.url and self.data:
            raise typer.BadParameter("give --data or --url, not both")
        if self.url is not None and not self.url.lower().startswith(("http://", "https://")):
            raise typer.BadParameter("--url must start with http:// or https://")
        overrides = overrides_for(self.url or self.data, tenant=self.tenant, **self.overrides)
        return read_settings(overrides, wary=self.data is not None, hosted=self.hosted)

    def client(self) -> "Client":
        """Connects when it is first called, and is closed when the command ends."""
        from nightfold.client import Client
        from nightfold.connection import open_service

        if self._client is None:
            self._require_store()
            self._client = self.closing.enter_context(Client(open_service(self.settings), self.settings))
        return self._client

    def engine(self) -> "Engine":
        """For the commands that work on the back ends themselves, not through a service."""
        from nightfold.engine.local import Engine

        if self._engine is None:
            self._require_store()
            self._engine = Engine(self.settings)
            self.closing.callback(self._engine.close, drain=False)
        return self._engine

    def _require_store(self) -> None:
        if not self.makes_store and not self.settings.url:
            from nightfold.engine.local import require_store

            require_store(self.settings)

    def full_id(self, given: str, user: str) -> str:
        from nightfold.integrations.short_ids import full_id

        return full_id(self.client(), given, user, shortest=_SHORTEST_ID)

    def show(self, result: Any, for_people: Callable[[Any], object]) -> None:
        from nightfold.cli import output

        if self.json:
            output.print_json(result)
        else:
            output.console.print(for_people(result))


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuses a repeated --user or --data, of which the parser would silently take the last."""
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option in given:
            if not option.multiple and _NAME_ONE.intersection(option.opts) and given.count(option) > 1:
                raise typer.BadParameter(f"this command takes one {option.opts[0]}", ctx)
        return super().parse_args(ctx, args)


def command(
    group: typer.Typer,
    name: str,
    *,
    example: str,
    panel: str | None = None,
    without: str = "",
    makes_store: bool = False,
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Register a function of a Session as a command, with the shared flags but those named in `without`.

    Unless it `makes_store`, it refuses a folder that holds none.
    """
    shared = {flag: spec for flag, spec in _SHARED.items() if flag not in without.split()}

    def register(function: Callable[..., None]) -> Callable[..., None]:
        @wraps(function)
        def run(**arguments: Any) -> None:
            from nightfold.cli.logs import configure_logging

            configure_logging("warning", "text")
            session = Session(**{flag: arguments.pop(flag) for flag in shared}, makes_store=makes_store)
            with session.closing:
                function(session, **arguments)

        own = list(inspect.signature(function).parameters.values())[1:]
        extra = [
            inspect.Parameter(flag, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=default)
            for flag, (annotation, default) in shared.items()
        ]
        run.__signature__ = inspect.Signature([*own, *extra])  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *extra)}
        group.command(name, cls=_Command, epilog=f"Example: nightfold {example}", rich_help_panel=panel)(run)
        return function

    return register
