"""The public surface, a line for each thing that a program may depend on."""

import inspect
import tempfile
from importlib import import_module

from pydantic import BaseModel

import nightfold
from nightfold.engine.local import Engine
from nightfold.http.application import create_app
from nightfold.schemas import metrics, reports
from nightfold.schemas.memories import HistoryEntry
from nightfold.schemas.settings.combined import Settings, load_settings
from nightfold.working import Working
from tests.project.generated import commands, flags

INTEGRATIONS = "langchain", "langgraph", "openai_agents", "pydantic_ai"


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
    if inspect.isfunction(thing):
        yield from parameters(name, thing)
        return
    yield name + (f" code={thing.code}" if issubclass(thing, nightfold.NightfoldError) else "")
    if issubclass(thing, BaseModel):
        yield from (f"{name}.{field}" for field in thing.model_fields)
    for member, value in vars(thing).items():
        if inspect.isfunction(value) and (
            not member.startswith("_") or (member == "__init__" and "integrations" in name)
        ):
            yield from parameters(f"{name}.{member}", value)


def python_names():
    for name in nightfold.__all__:
        yield from members(name, getattr(nightfold, name))
    for returned in (
        Working,
        HistoryEntry,
        reports.Change,
        reports.Removal,
        reports.Export,
        reports.DeadLetter,
        reports.PipelineStatus,
    ):
        yield from members(returned.__name__, returned)
    for module in (import_module(f"nightfold.integrations.{name}") for name in INTEGRATIONS):
        for name, thing in vars(module).items():
            if not name.startswith("_") and getattr(thing, "__module__", None) == module.__name__:
                yield from members(f"{module.__name__}.{name}", thing)


def routes():
    with tempfile.TemporaryDirectory() as folder:
        engine = Engine(load_settings(data=folder))
        spec = create_app(engine).openapi()
        engine.close()
    for path, methods in spec["paths"].items():
        for method, operation in methods.items():
            yield (route := f"{method.upper()} {path}")
            yield from (
                f"{route} ?{p['name']}{' required' * p.get('required', False)}" for p in operation.get("parameters", [])
            )
    for name, schema in spec["components"]["schemas"].items():
        yield from (f"{name}.{field}" for field in schema.get("properties", {}))


def surface():
    lines = {f"python {line}" for line in python_names()} | {f"http {line}" for line in routes()}
    lines |= {f"cli {name} {flag}".strip() for name, command in commands() for flag in ("", *flags(command))}
    lines |= {f"setting NIGHTFOLD_{name.upper()}" for name in Settings.model_fields}
    return lines | {
        f"metric {family.name}" for family in metrics.REGISTRY.collect() if family.name.startswith("nightfold")
    }
