"""Loads the torch-based libraries of the extras, and their models."""

import importlib
from collections.abc import Callable
from typing import Any

from nightfold.language.hub import disable_telemetry, hub_errors, local_folder
from nightfold.schemas.errors import missing_extra


def import_extra(module: str, feature: str, extra: str) -> Any:
    disable_telemetry()
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise missing_extra(feature, extra) from error


def load_pretrained(load: Callable[..., Any], model: str, **options: Any) -> Any:
    """From disk if the model is there, since these libraries otherwise ask the hub on every start."""
    source = str(local_folder(model) or model)
    with hub_errors(model):
        try:
            return load(source, local_files_only=True, **options)
        except (OSError, ValueError):
            return load(source, **options)
