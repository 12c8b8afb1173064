"""Where a model's files come from: a folder, or the hub, which is asked only for what is not on disk."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from nightfold.schemas.errors import SetupError
from nightfold.schemas.settings.media import DEFAULT_AUDIO_MODEL, DEFAULT_IMAGE_MODEL
from nightfold.schemas.settings.models import DEFAULT_EMBEDDING_MODEL, DEFAULT_RERANK_MODEL, MULTILINGUAL_RERANK_MODEL

# A model on the hub can change under its name. The reader and the judge are differences to exactly the first of these.
REVISIONS = {
    DEFAULT_EMBEDDING_MODEL: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    DEFAULT_RERANK_MODEL: "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    MULTILINGUAL_RERANK_MODEL: "1427fd652930e4ba29e8149678df786c240d8825",
    DEFAULT_AUDIO_MODEL: "e37978b90ca9030d5170a5c07aadb050351a65bb",
    DEFAULT_IMAGE_MODEL: "ed25f3a31f01632728cabb09d1542f84ab7b0056",
}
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


def revision_of(model: str) -> str | None:
    """The commit that a name on the hub stands for here: the pinned one, else the one that was downloaded.

    None for a folder, and for another model that is not in the hub's cache. The hub is not asked.
    """
    if local_folder(model):
        return None
    name = model if "/" in model else f"sentence-transformers/{model}"
    if name in REVISIONS:
        return REVISIONS[name]
    with hub_errors(name):
        from huggingface_hub import try_to_load_from_cache

        config = try_to_load_from_cache(name, "config.json")
    return Path(config).parent.name if isinstance(config, str) else None


def model_folder(model: str, files: list[str], needed: str) -> Path:
    """A folder with the small `files` (patterns) that the model has. One on disk will do if it has `needed`."""
    if folder := local_folder(model):
        return folder
    with hub_errors(model):
        from huggingface_hub import snapshot_download

        download = partial(snapshot_download, model, revision=REVISIONS.get(model), allow_patterns=files)
        with suppress(FileNotFoundError):
            folder = Path(download(local_files_only=True))
            if (folder / needed).exists():
                return folder
        return Path(download(tqdm_class=_progress_bar(disable=True)))


def large_file(model: str, folder: Path, name: str) -> Path | None:
    """A file of the same revision as `folder`, downloaded with a progress bar. None if the model has no such file."""
    if (folder / name).exists():
        return folder / name
    if local_folder(model):
        return None
    with hub_errors(model):
        from huggingface_hub import hf_hub_download, try_to_load_from_cache
        from huggingface_hub.errors import RemoteEntryNotFoundError

        # The cache also remembers which files do not exist.
        if try_to_load_from_cache(model, name, revision=folder.name) is None:
            bar = _progress_bar(desc=f"Downloading {model.rpartition('/')[2]} (once)")
            with suppress(RemoteEntryNotFoundError):
                return Path(hf_hub_download(model, name, revision=folder.name, tqdm_class=bar))
    return None


def _progress_bar(**fixed: Any) -> Any:
    from huggingface_hub.utils.tqdm import tqdm

    class Bar(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | fixed)  # type: ignore[no-untyped-call]

    return Bar


@contextmanager
def hub_errors(model: str) -> Iterator[None]:
    disable_telemetry()
    from huggingface_hub import errors

    # The hub's HTTP library differs by release. The root of its errors is the first base of the hub's own.
    transport_error: Any = errors.HfHubHTTPError.__bases__[0]
    try:
        yield
    except (OSError, RuntimeError, ValueError, transport_error) as error:
        if getattr(error, "errno", None) in UNWRITABLE:
            raise SetupError(f"Cannot save the model {model}: {error}. Set HF_HOME to a writable folder.") from error
        reason = str(error).strip().partition("\n")[0].removeprefix("Got: ").removesuffix(": None.").rstrip(".")
        raise SetupError(
            f"Cannot get the model {model}: {reason}. "
            "Check its name and the connection to huggingface.co, or give a folder that holds it."
        ) from error
