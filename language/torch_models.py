"""Loads the torch-based libraries of the extras, and their models."""

import importlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nightfold.language.hub import REVISIONS, disable_telemetry, hub_errors, local_folder, model_folder
from nightfold.schemas.errors import SetupError, missing_extra


def import_extra(module: str, feature: str, extra: str) -> Any:
    disable_telemetry()
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise missing_extra(feature, extra) from error


def processor_folder(model: str) -> Path:
    """All but the weights of an audio or image model, fetched together: a tokenizer without its files loads empty."""
    return model_folder(model, ["*.json", "*.txt", "*.model"], "preprocessor_config.json")


def load_pretrained(load: Callable[..., Any], model: str, **options: Any) -> Any:
    """From disk if the model is there, since these libraries otherwise ask the hub on every start."""
    source = str(local_folder(model) or model)
    options["revision"] = REVISIONS.get(source)
    with hub_errors(model):
        try:
            with _no_progress_bars():
                return load(source, local_files_only=True, **options)
        except (OSError, ValueError):
            return load(source, **options)


@contextmanager
def _no_progress_bars() -> Iterator[None]:
    """A download shows its progress. Reading from disk would put a bar into every command's output."""
    switch = importlib.import_module("transformers.utils.logging")
    shown = switch.is_progress_bar_enabled()
    if shown:
        switch.disable_progress_bar()
    try:
        yield
    finally:
        if shown:
            switch.enable_progress_bar()


def on_device(model: Any, device: str | None) -> Any:
    """Unless told otherwise, a CUDA GPU is used if there is one."""
    torch = importlib.import_module("torch")
    device = device or ("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return model.to(device)
    except (AssertionError, RuntimeError) as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise SetupError(f"Cannot use the device {device!r}: {reason}. Change NIGHTFOLD_MODEL_DEVICE.") from error
