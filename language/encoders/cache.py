"""What is computed once for a model and kept for every later process."""

import hashlib
import os
import re
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from nightfold.schemas.errors import SetupError

SAMPLES, SAMPLE_BYTES = 64, 4096
MODEL_FILES = {".json", ".safetensors", ".bin", ".txt", ".model"}


def cached_folder(cache: Path, name: str, variant: str, build: Callable[[Path], None]) -> Path:
    """A folder that `build` has filled. It appears whole or not at all, and of several processes only one builds."""
    label = re.sub(r"[^\w.-]+", "--", name)[-80:]
    folder = cache / f"{label}-{hashlib.sha256(f'{name} {variant}'.encode()).hexdigest()[:12]}"
    try:
        if not folder.is_dir():
            _build_once(folder, build)
    except OSError as error:
        raise SetupError(
            f"Cannot write to the model cache {cache}: {error.strerror}. Set NIGHTFOLD_MODEL_CACHE to another folder."
        ) from error
    return folder


def _build_once(folder: Path, build: Callable[[Path], None]) -> None:
    from filelock import FileLock

    folder.parent.mkdir(parents=True, exist_ok=True)
    draft = folder.with_name(f"{folder.name}.draft")
    with FileLock(f"{folder}.lock"):
        if folder.is_dir():
            return
        shutil.rmtree(draft, ignore_errors=True)  # Left by a process that was killed.
        draft.mkdir()
        try:
            build(draft)
            _flush(draft)
            draft.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _flush(folder: Path) -> None:
    """Otherwise a power cut could leave the finished name on files of zeros."""
    for path in folder.iterdir():
        with path.open("rb+") as file:
            os.fsync(file.fileno())


def fingerprint(model: Path) -> str:
    """Tells a model's folder from a retrained one, wherever it is moved, without reading all its weights."""
    files = sorted([*model.glob("*"), *model.glob("[0-9]_*/*")])
    return sampled_digest(path for path in files if path.suffix in MODEL_FILES)


def sampled_digest(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in files:
        try:
            if path.is_file():
                size = path.stat().st_size
                with path.open("rb") as file:
                    for offset in range(0, size, max(size // SAMPLES, SAMPLE_BYTES)):
                        file.seek(offset)
                        digest.update(file.read(SAMPLE_BYTES))
        except OSError as error:
            raise SetupError(
                f"Cannot read the model folder {path.parent}: {error.strerror}. Check its permissions."
            ) from error
    return digest.hexdigest()[:12]
