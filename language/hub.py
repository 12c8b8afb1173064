"""Where a model's files come from: a folder, or the hub, which is asked only for what is not on disk."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from nightfold.schemas.errors import SetupError

UNWRITABLE = {errno.EACCES, errno.EROFS, errno.ENOSPC, errno.ENOTDIR, errno.EEXIST, errno.EDQUOT}


def disable_telemetry() -> None:
    """Call before importing ONNX Runtime or a hub client: they read these once, on import."""
    for variable in ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY"):
        os.environ.setdefault(variable, "1")


def local_folder(model: str) -> Path | None:
    """The folder that `model` names, or None if it is a name on the hub."""
    path = Path(model).expanduser()
    if path.is_dir():
        return path
    if path.is_absolute() or model.startswith("."):
        raise SetupError(f"The model folder {model} does not exist. Give a folder, or a name on huggingface.co.")
    return None


def model_folder(model: str, files: list[str], needed: str) -> Path:
    """A folder with those of `files` (patterns) that the model has. A copy on disk will do if it holds `needed`."""
    if folder := local_folder(model):
        return folder

    disable_telemetry()
    from huggingface_hub import snapshot_download

    with hub_errors(model):
        with suppress(FileNotFoundError):
            folder = Path(snapshot_download(model, allow_patterns=files, local_files_only=True))
            if (folder / needed).exists():
                return folder
        return Path(snapshot_download(model, allow_patterns=files))


@contextmanager
def hub_errors(model: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        if getattr(error, "errno", None) in UNWRITABLE:
            raise SetupError(f"Cannot save the model {model}: {error}. Set HF_HOME to a writable folder.") from error
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise SetupError(
            f"Cannot get the model {model}: {reason}. "
            "Check its name and the connection to huggingface.co, or give a folder that holds it."
        ) from error
