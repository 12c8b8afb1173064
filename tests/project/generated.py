"""The files that are written from the code. `make generate` writes them; a test fails when they are stale."""

import json
from pathlib import Path

import typer
from pydantic import BaseModel

from nightfold.cli.main import app
from nightfold.schemas.events import Event
from nightfold.schemas.settings.combined import Settings
from nightfold.schemas.settings.group import Group

ROOT = Path(__file__).parents[2]
NOTICE = "<!-- Written by `make generate`. -->"
SHARED_FLAGS = {"--data", "--url", "--tenant", "--json"}


def event_schema():
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"} | Event.model_json_schema()
    return json.dumps(schema, indent=2, ensure_ascii=False) + "\n"


def cell(text):
    return " ".join(str(text or "").split()).replace("|", "\\|")


def shown(default):
    if isinstance(default, dict) and any(isinstance(value, BaseModel) for value in default.values()):
        return "[per type](concepts.md#decay-and-pruning)"
    if default in (None, [], (), {}):
        return ""
    return f"`{default}`" if isinstance(default, str | Path) else f"`{json.dumps(default, default=sorted)}`"


def settings_page():
    lines = [
        f"{NOTICE}\n# Settings\n",
        "A setting comes from a flag or a keyword of `connect()`, else from its `NIGHTFOLD_*` variable, else from",
        "`.env` in the working directory. Lists and tables are JSON. A folder or URL that is named outright, as in",
        '`connect("./memory")` or `--data`, wins over servers that the environment names.',
        "",
        "A `.env` may come with a cloned repository. So `mcp`, `hook` and any command given `--data` take no address",
        "from it, and a key from the environment is never sent to an address from the file.",
    ]
    for group in Settings.__mro__:
        if Group in group.__bases__:
            title = __import__(group.__module__, fromlist=["_"]).__doc__.splitlines()[0].rstrip(".")
            lines += [f"\n## {title}\n", "| Variable | Default | Meaning |", "| --- | --- | --- |"]
            for name, field in group.model_fields.items():
                default = shown(field.get_default(call_default_factory=True))
                lines.append(f"| `NIGHTFOLD_{name.upper()}` | {default} | {cell(field.description)} |")
    return "\n".join(lines) + "\n"


def commands(group=None, path=()):
    for name, command in (group or typer.main.get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*path, name))
        else:
            yield " ".join((*path, name)), command


def flags(command):
    return [flag for param in command.params for flag in (*param.opts, *param.secondary_opts) if flag.startswith("-")]


def cli_page():
    lines = [
        f"{NOTICE}\n# Command line\n",
        "Commands work on the folder `.nightfold`, or on the servers that the [settings](settings.md) name. Where",
        "they apply, `--data FOLDER` or `--url URL` chooses another place, `--tenant` the tenant, and `--json` prints",
        "JSON in place of tables. `NIGHTFOLD_USER` stands in for `--user`. Exit codes: 0 done, 1 failed or partly",
        "rejected, 2 wrong usage. `nightfold --install-completion` sets up the shell.",
    ]
    for name, command in commands():
        lines += [f"\n## {name}\n", command.help, f"\n```console\n$ {command.epilog.removeprefix('Example: ')}\n```"]
        if params := [param for param in command.params if not SHARED_FLAGS & set(param.opts)]:
            lines += ["\n| | |", "| --- | --- |"]
        for param in params:
            names = [*param.opts, *param.secondary_opts]
            label = ", ".join(f"`{name if name.startswith('-') else name.upper()}`" for name in names)
            default = (
                "" if param.default in (None, "") or isinstance(param.default, bool) else f" Default: {param.default}."
            )
            lines.append(f"| {label} | {cell(param.help)}{' Required.' if param.required else default} |")
    return "\n".join(lines) + "\n"


GENERATED = {"schemas/event.schema.json": event_schema, "docs/settings.md": settings_page, "docs/cli.md": cli_page}

if __name__ == "__main__":
    for path, write in GENERATED.items():
        (ROOT / path).write_text(write(), encoding="utf-8")
