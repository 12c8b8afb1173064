"""The bytes of attachments, by their SHA-256, in a folder or at any fsspec URL.

Each scope has its own copies, so erasing one user takes nothing from another, and a digest opens no one else's file.
"""

import hashlib
import os
import re
import sys
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from nightfold.schemas.base import Scope
from nightfold.schemas.errors import NightfoldError, NotFoundError, SetupError, UnavailableError
from nightfold.storage.folders import make_file, make_folder

DIGEST = re.compile("[0-9a-f]{64}")


class Blobs:
    """Touches nothing until it is first used."""

    def __init__(self, url_or_folder: str | Path) -> None:
        self._url = str(url_or_folder)
        self._in_data_folder = isinstance(url_or_folder, Path) and url_or_folder.name == "blobs"

    def put(self, scope: Scope, data: bytes) -> str:
        """Durable on return. Known bytes are written again, so that they count as new for `erase`."""
        digest = hashlib.sha256(data).hexdigest()
        with self._errors():
            if "file" in self._files.protocol:
                self._make_folders(scope)
                _write_atomically(Path(self._path(scope, digest)), data)
            else:
                self._files.makedirs(self._folder(scope), exist_ok=True)
                self._files.pipe_file(self._path(scope, digest), data)
        return digest

    def get(self, scope: Scope, digest: str) -> bytes:
        if DIGEST.fullmatch(digest):
            with self._errors(), suppress(FileNotFoundError):
                return bytes(self._files.cat_file(self._path(scope, digest)))
        raise NotFoundError("This user has no such attachment. Upload it first, and cite the digest that comes back.")

    def delete(self, scope: Scope, digests: Iterable[str]) -> int:
        """Returns how many of them existed."""
        with self._errors():
            return sum(self._remove(self._path(scope, digest)) for digest in set(digests) if DIGEST.fullmatch(digest))

    def digests(self, scope: Scope) -> list[str]:
        with self._errors():
            return [name for name in self._names(scope) if DIGEST.fullmatch(name)]

    def erase(self, scope: Scope, before: datetime | None = None) -> int:
        """Deletes all that was put up to `before`, half-written files too. Returns how many attachments went."""
        with self._errors():
            removed = [name for name in self._names(scope) if self._remove(self._path(scope, name), before)]
        return sum(1 for name in removed if DIGEST.fullmatch(name))

    def _make_folders(self, scope: Scope) -> None:
        root, own = Path(self._location[1]), Path(self._folder(scope))
        if self._in_data_folder:
            make_folder(root.parent)
        for folder in root, own.parent, own:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def _names(self, scope: Scope) -> list[str]:
        self._files.invalidate_cache()  # Other processes write here too.
        try:
            return sorted(path.rpartition("/")[2] for path in self._files.ls(self._folder(scope), detail=False))
        except FileNotFoundError:
            return []

    def _remove(self, path: str, before: datetime | None = None) -> bool:
        with suppress(FileNotFoundError):
            # Object stores delete what is not there without complaint.
            if self._files.exists(path) and (before is None or self._written_at(path) <= before):
                self._files.rm_file(path)
                return True
        return False

    def _written_at(self, path: str) -> datetime:
        try:
            written: datetime = self._files.modified(path)
        except NotImplementedError:
            return datetime.min.replace(tzinfo=UTC)  # Where no time is kept, erasing too much is the lesser harm.
        return written if written.tzinfo else written.replace(tzinfo=UTC)

    def _folder(self, scope: Scope) -> str:
        return f"{self._location[1].rstrip('/')}/{scope.key[:2]}/{scope.key}"

    def _path(self, scope: Scope, name: str) -> str:
        return f"{self._folder(scope)}/{name}"

    @property
    def _files(self) -> Any:
        return self._location[0]

    @cached_property
    def _location(self) -> tuple[Any, str]:
        from fsspec.core import url_to_fs

        try:
            files, root = url_to_fs(self._url)
        except (ImportError, ValueError) as error:
            raise SetupError(f"Cannot open the blob store: {error}. Check NIGHTFOLD_BLOB_URL.") from error
        return files, root

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except NightfoldError:
            raise
        except (PermissionError, NotADirectoryError, FileExistsError) as error:
            raise SetupError(f"Cannot use the blob store: {error}. Check NIGHTFOLD_BLOB_URL and its rights.") from error
        except Exception as error:  # Each of fsspec's drivers lets its own SDK's errors through.
            raise UnavailableError(f"The blob store failed: {error}. Check it, and try again.") from error


def _write_atomically(path: Path, data: bytes) -> None:
    draft = path.with_name(f"{path.name}.{uuid.uuid4().hex}.draft")
    try:
        make_file(draft)
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            _sync(file.fileno())
        # The file system's own stamp lags by milliseconds, which could put an upload before the erasure it follows.
        os.utime(draft, ns=(time.time_ns(),) * 2)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            _sync(folder)
        finally:
            os.close(folder)


def _sync(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":
        import fcntl

        # There fsync leaves the data in the drive's cache. Network file systems refuse this further step.
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
