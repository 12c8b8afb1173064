"""Names the project that a coding agent is working in."""

import json
import re
from itertools import count
from pathlib import Path

from filelock import FileLock

from nightfold.schemas.base import digest
from nightfold.schemas.errors import SetupError
from nightfold.storage.folders import make_file, make_folder, unwritable

_ORIGIN = re.compile(r'^\[remote "origin"\][^\[]*?^\s*url\s*=\s*(\S+)', re.MULTILINE)
_LONGEST_NAME = 200


def project_named(name: str, folder: Path, data: Path) -> str:
    """What a `--project` flag means."""
    return project_at(folder, data.expanduser()) if name == "auto" else name


def project_at(folder: Path, data: Path) -> str:
    """The name of the repository around `folder`, or else of the folder itself.

    The first repository of a name keeps it, as imported transcripts do. Another becomes `name-2`, so that they share
    no rules. The data folder notes which is which.
    """
    root, git = _repository(folder.resolve())
    name = root.name.removesuffix(".git").strip().encode(errors="replace").decode()[:_LONGEST_NAME] or "root"
    # A repository that is moved or cloned again is known by its origin, and one that gains an origin by its place.
    marks = {digest(mark) for mark in (root.as_uri(), _origin(git)) if mark}
    file = data / "projects.json"
    try:
        make_folder(data)
        with FileLock(data / "projects.lock", mode=0o600):
            return _claim(file, name, marks)
    except OSError as error:
        raise unwritable(data, error.strerror) from error
    except ValueError as error:
        raise SetupError(f"{file} is damaged. Delete it, and each repository takes its name anew.") from error


def _repository(folder: Path) -> tuple[Path, Path]:
    """Its main folder, and git's own."""
    root = next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), folder)
    git = root / ".git"
    if git.is_file():
        pointer = git.read_text(encoding="utf-8", errors="surrogateescape").removeprefix("gitdir:").strip()
        git = (root / pointer).resolve()
        # A submodule has such a pointer too, and is a repository of its own.
        if git.parent.name == "worktrees":
            git = git.parent.parent
            root = git.parent if git.name.startswith(".") else git
    return root, git


def _origin(git: Path) -> str | None:
    config = git / "config"
    found = _ORIGIN.search(config.read_text(encoding="utf-8", errors="replace")) if config.is_file() else None
    # The same address over SSH and HTTPS.
    return re.sub(r"^\w+://|[^@/]*@|(\.git)?/?$", "", found[1]).replace(":", "/") if found else None


def _claim(file: Path, name: str, marks: set[str]) -> str:
    """The file holds only hashes, so an erased user leaves no names or paths in it."""
    claims: dict[str, list[str]] = json.loads(file.read_bytes()) if file.exists() else {}
    names = (name if number == 1 else f"{name}-{number}" for number in count(1))
    project = next(each for each in names if marks.intersection(claims.get(digest(each), marks)))
    if not marks <= (known := set(claims.get(digest(project), ()))):
        make_file(draft := file.with_suffix(".draft"))
        draft.write_text(json.dumps(claims | {digest(project): sorted(known | marks)}))
        draft.replace(file)
    return project
