"""Files and folders that only their owner reads, and that git leaves alone."""

import os
import re
import threading
from contextlib import suppress
from pathlib import Path

from nightfold.schemas.errors import SetupError

_OURS = re.compile(r"(store|log)\.db.*|(serve|mcp)\.key.*|(worker|maintenance)\.lock|blobs|\.gitignore|\.DS_Store")
_NAMED = ["/store.db*", "/log.db*", "/serve.key", "/mcp.key", "/worker.lock", "/maintenance.lock", "/blobs/"]
_making = threading.Lock()


def holds_store(folder: Path) -> bool:
    try:
        return any((folder / name).exists() for name in ("store.db", "log.db"))
    except OSError as error:
        raise unwritable(folder, error.strerror) from error


def check_writable(folder: Path) -> None:
    """Refuse a folder that could not be made or written to, without making it."""
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not nearest.is_dir():
        raise unwritable(folder, f"{nearest} is not a folder")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise unwritable(folder, "Permission denied")


def unwritable(folder: Path, reason: str | None) -> SetupError:
    return SetupError(
        f"Cannot write to the data folder {folder}: {reason}. "
        "Check its permissions, or choose another with --data or NIGHTFOLD_DATA."
    )


def make_folder(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # A folder that may only be read is still of use.
    with _making, suppress(OSError):
        _hide_from_git(folder)


def make_file(path: Path) -> None:
    """An empty file, unless it is there."""
    # Closing a file drops this process's locks on it, so no thread may open this one before it is closed.
    with _making, suppress(FileExistsError):
        path.touch(mode=0o600, exist_ok=False)


def keep_private(*paths: Path) -> None:
    """Take away other accounts' rights, where the path exists and is this account's to change."""
    for path in paths:
        with suppress(OSError):
            if (mode := path.stat().st_mode) & 0o077:
                path.chmod(mode & 0o700)


def _hide_from_git(folder: Path) -> None:
    """A folder that holds other things too, such as a repository's root, ignores only Nightfold's files."""
    file = folder / ".gitignore"
    if file.is_symlink():
        return
    held = file.read_text(encoding="utf-8", errors="replace") if file.exists() else ""
    if "*" in (lines := held.splitlines()):
        return
    alone = not held and all(_OURS.fullmatch(entry.name) for entry in folder.iterdir())
    if missing := ["*"] if alone else [line for line in _NAMED if line not in lines]:
        file.touch(mode=0o600 if alone else 0o644)
        with file.open("a", encoding="utf-8") as rules:
            rules.write("\n" * bool(held) + "\n".join(["# Nightfold's memories", *missing, ""]))
