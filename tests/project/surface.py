"""What the docs show, a line for each thing that a program may depend on."""

import asyncio
import inspect
import json
import re
import tempfile
from importlib import import_module
from pathlib import Path

from pydantic import BaseModel

import nightfold
from nightfold.client import Working
from nightfold.http.application import create_app
from nightfold.integrations.mcp import create_server
from nightfold.schemas import claims, events, explanations, feed, memories, metrics, profile, receipts, reports, search
from nightfold.schemas.settings.combined import Settings
from tests.project.generated import ROOT, commands, flags

PINS = Path(__file__).with_name("surface.txt")
RETURNED = (
    *(Working, memories.HistoryEntry, memories.Link, memories.Source, receipts.Ticket, search.Candidate),
    *(reports.Change, reports.Removal, reports.Export, reports.ExportedMemory, reports.DeadLetter),
    *(reports.PipelineStatus, reports.Incident),
    *(profile.Profile, feed.ChangePage, feed.ChangeItem, explanations.Explanation, explanations.Clause),
)
VALUES = {
    "kind": memories.Kind,
    "status": memories.Status,
    "link": memories.LinkType,
    "action": memories.Action,
    "type": claims.MemoryType,
    "topic": claims.Topic,
    "role": events.Role,
    "outcome": receipts.OutcomeStatus,
    "incident": reports.IncidentKind,
}
PAGES = "".join(page.read_text(encoding="utf-8") for page in ROOT.glob("docs/*.md"))


def parameters(name, function):
    yield name
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.name != "self":
            position = "" if parameter.kind is parameter.KEYWORD_ONLY else f" at {place}"
            yield f"{name}({parameter.name}{position}){' required' * is_required(parameter)}"


def is_required(parameter):
    return parameter.default is parameter.empty and parameter.kind not in (
        parameter.VAR_KEYWORD,
        parameter.VAR_POSITIONAL,
    )


def members(name, thing):
    """What a class inherits or overrides is its parent's to promise."""
    if inspect.isfunction(thing):
        yield from parameters(name, thing)
        return
    if thing not in RETURNED:
        yield name + (f" code={thing.code}" if issubclass(thing, nightfold.NightfoldError) else "")
    if is_model := issubclass(thing, BaseModel):
        yield from (f"{name}.{field}" for field in thing.model_fields if field not in thing.__base__.model_fields)
    for member, value in vars(thing).items():
        is_own = not member.startswith("_") and not hasattr(thing.__base__, member)
        is_shown = is_own and (not is_model or f".{member}(" in PAGES)
        if inspect.isfunction(value) and (is_shown or (member == "__init__" and "integrations" in name)):
            yield from parameters(f"{name}.{member}", value)


def shown_in_docs():
    """Each name that a page imports from below `nightfold`."""
    for module, name in re.findall(r"^from (nightfold\.[\w.]+) import (\w+)$", PAGES, re.MULTILINE):
        yield f"{module}.{name}", getattr(import_module(module), name)


def python_names():
    # AsyncClient is made from Client's verbs, and a test of its own says that it has them all.
    exported = {name: getattr(nightfold, name) for name in nightfold.__all__ if name != "AsyncClient"}
    yield "AsyncClient"
    for name, thing in (exported | {kind.__name__: kind for kind in RETURNED} | dict(shown_in_docs())).items():
        yield from members(name, thing)


def routes(engine):
    spec, pinned = create_app(engine).openapi(), {*nightfold.__all__, *(kind.__name__ for kind in RETURNED)}

    def fields(message):
        """A model that Python returns too is pinned there, field by field."""
        for name in re.findall(r"#/components/schemas/(\w+)", json.dumps(message)):
            yield from [name] if name in pinned else spec["components"]["schemas"][name].get("properties", ())

    for path, methods in spec["paths"].items():
        for method, operation in methods.items():
            yield (route := f"{method.upper()} {path}")
            for one in operation.get("parameters", []):
                if one["in"] == "query" and one["name"] != "tenant":
                    yield f"{route} ?{one['name']}{' required' * one.get('required', False)}"
            yield from (f"{route} takes {field}" for field in fields(operation.get("requestBody")))
            answers = [answer for status, answer in operation["responses"].items() if status.startswith("2")]
            yield from (f"{route} gives {field}" for field in fields(answers))


def mcp_tools(memory):
    server = create_server(memory, "emma")
    for tool in asyncio.run(server.list_tools()):
        yield tool.name
        for name in tool.input_schema["properties"]:
            yield f"{tool.name}({name}){' required' * (name in tool.input_schema.get('required', ()))}"
    yield from (str(resource.uri) for resource in asyncio.run(server.list_resources()))


def surface():
    with tempfile.TemporaryDirectory() as folder, nightfold.connect(folder) as memory:
        parts = {"http": list(routes(memory.service)), "mcp": list(mcp_tools(memory))}
    parts["python"] = python_names()
    parts["value"] = (f"{name} {value}" for name, values in VALUES.items() for value in values)
    parts["cli"] = (f"{name} {flag}".strip() for name, command in commands() for flag in ("", *flags(command)))
    parts["setting"] = (f"NIGHTFOLD_{name.upper()}" for name in Settings.model_fields)
    parts["metric"] = (family.name for family in metrics.REGISTRY.collect() if family.name.startswith("nightfold"))
    return {f"{part} {line}" for part, lines in parts.items() for line in lines}


def with_additions():
    """The pinned lines, and all that is new."""
    return "".join(f"{line}\n" for line in sorted({*PINS.read_text(encoding="utf-8").splitlines(), *surface()}))


if __name__ == "__main__":
    PINS.write_text(with_additions(), encoding="utf-8")
