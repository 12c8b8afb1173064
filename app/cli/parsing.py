"""Reads the values of flags."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any

import typer


def moment(text: str) -> datetime:
    """A time without an offset is this machine's local time."""
    try:
        parsed = datetime.fromisoformat(text)
        return parsed if parsed.tzinfo else parsed.astimezone()
    except (ValueError, OverflowError):
        raise typer.BadParameter(f"{text!r} is not a time such as 2026-03-02 or 2026-03-02T10:00+01:00") from None


def time_option(description: str) -> Any:
    return typer.Option(parser=moment, metavar="TIME", help=description)


def json_or_text(text: str) -> Any:
    try:
        return json.loads(text, parse_constant=str)
    except ValueError:
        return text


def pairs(given: Sequence[str] | None) -> dict[str, Any] | None:
    if bad := [item for item in given or () if "=" not in item]:
        raise typer.BadParameter(f"{bad[0]!r} is not NAME=VALUE")
    return {name: json_or_text(value) for name, _, value in (item.partition("=") for item in given)} if given else None


Metadata = Annotated[list[str] | None, typer.Option("--meta", metavar="NAME=VALUE", help="Metadata. Repeatable.")]
SessionId = Annotated[str | None, typer.Option("--session", "-s", help="The conversation.")]
Kinds = Annotated[list[str] | None, typer.Option("--kind", help="episode, fact, composite or pattern. Repeatable.")]
