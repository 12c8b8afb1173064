"""Reads the values of flags."""

import json
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, datetime, time
from pathlib import Path
from typing import Annotated, Any

import typer

_OPERATORS = {"!=": "$ne", ">=": "$gte", "<=": "$lte", ">": "$gt", "<": "$lt"}
_CONDITION = re.compile(r"(.+?)(!=|>=|<=|>|<|=)(.*)", re.DOTALL)


def moment(text: str) -> datetime:
    """A time without an offset is this machine's local time."""
    try:
        parsed = datetime.fromisoformat(text)
        return parsed if parsed.tzinfo else parsed.astimezone()
    except (ValueError, OverflowError):
        raise typer.BadParameter(f"{text!r} is not a time such as 2026-03-02 or 2026-03-02T10:00+01:00") from None


def last_moment(text: str) -> datetime:
    """The end of a span of time: a date covers its day."""
    with suppress(ValueError):
        text = datetime.combine(date.fromisoformat(text), time.max).isoformat()
    return moment(text)


def time_option(description: str, parser: Callable[[str], datetime] = moment) -> Any:
    return typer.Option(parser=parser, metavar="TIME", help=description)


def folder(text: str) -> Path:
    """Refuses an empty name, as from an unset shell variable, which would mean the current folder."""
    if not text.strip():
        raise typer.BadParameter("the folder's name is empty")
    return Path(text)


def or_stdin(text: str) -> str:
    """`-` stands for standard input."""
    if text != "-":
        return text
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError:
        raise typer.BadParameter("standard input is not UTF-8 text") from None


def json_or_text(text: str) -> Any:
    try:
        return json.loads(text, parse_constant=str)
    except ValueError:
        return text


def pairs(given: Sequence[str] | None) -> dict[str, Any] | None:
    if bad := [item for item in given or () if "=" not in item]:
        raise typer.BadParameter(f"{bad[0]!r} is not NAME=VALUE")
    return {name: json_or_text(value) for name, _, value in (item.partition("=") for item in given)} if given else None


def conditions(given: Sequence[str] | None) -> dict[str, Any] | None:
    """`stars>=3` is `{"stars": {"$gte": 3}}`. Several on one name must all hold."""
    found: dict[str, Any] = {}
    for item in given or ():
        if not (parts := _CONDITION.fullmatch(item)):
            raise typer.BadParameter(f"{item!r} is not NAME=VALUE, nor a comparison such as 'stars>=3'")
        name, sign, value = parts[1], parts[2], json_or_text(parts[3])
        if name in found and (sign == "=" or not isinstance(found[name], dict)):
            raise typer.BadParameter(f"""{name} is given twice. For any of several values, write '{name}=["a","b"]'""")
        found[name] = value if sign == "=" else found.get(name, {}) | {_OPERATORS[sign]: value}
    return found or None


Project = Annotated[str | None, typer.Option("--project", "-p", help="The project.")]
Agent = Annotated[str | None, typer.Option("--agent", help="The agent.")]
Metadata = Annotated[list[str] | None, typer.Option("--meta", metavar="NAME=VALUE", help="Metadata. Repeatable.")]
SessionId = Annotated[str | None, typer.Option("--session", "-s", help="The conversation.")]
Kinds = Annotated[list[str] | None, typer.Option("--kind", help="episode, fact, composite or pattern. Repeatable.")]
