"""The key that a service on loopback makes for the account that runs it, since every account can reach loopback.

The key is kept in the data folder. While the service runs, a note in the account's own state folder tells clients
which address it belongs to. The note counts only while its lock is held, so whoever takes the port later gets nothing.
"""

import hmac
import logging
import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout
from platformdirs import user_state_path

from nightfold.storage.folders import make_file, make_folder, unwritable

logger = logging.getLogger(__name__)
_PREFIX = "nf_own_"
_LOCK_SECONDS = 5


def kept_key(file: Path) -> str:
    """The key in this file. A new one replaces any that others could know, such as one that came with a repository."""
    try:
        make_folder(file.parent)
        if not (key := _private_text(file)).startswith(_PREFIX):
            _write_private(file, key := _PREFIX + secrets.token_hex(24))
    except OSError as error:
        raise unwritable(file.parent, error.strerror) from error
    return key


def is_key(offered: str | None, key: str | None) -> bool:
    return bool(offered and key and hmac.compare_digest(offered.encode(errors="replace"), key.encode()))


@contextmanager
def announced(key: str, address: str, port: int) -> Iterator[None]:
    """Let this account's clients find the key for as long as the caller listens there."""
    note = _note(address, port)
    with ExitStack() as stack:
        try:
            note.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = stack.enter_context(_lock(note, _LOCK_SECONDS))
            stack.callback(_remove, note, Path(lock.lock_file))
            _write_private(note, key)
        except OSError as error:
            logger.warning("Clients will not find the key: give it as NIGHTFOLD_API_KEY", extra={"reason": str(error)})
        yield


def find_key(host: str, port: int) -> tuple[str, str] | None:
    """The address and key of this account's service there. Call that address: `localhost` may lead to another."""
    for address in ("127.0.0.1", "::1") if host == "localhost" else (host,):
        note = _note(address, port)
        with suppress(OSError):
            if note.exists() and _is_live(note) and (key := _private_text(note)):
                return address, key
    return None


def _note(address: str, port: int) -> Path:
    return user_state_path("nightfold", appauthor=False) / "services" / f"{address.replace(':', '_')}-{port}"


def _lock(note: Path, timeout: float) -> BaseFileLock:
    return FileLock(f"{note}.lock", timeout, mode=0o600, thread_local=False)


def _is_live(note: Path) -> bool:
    try:
        with _lock(note, 0):
            _remove(note)  # Its service was killed.
            return False
    except Timeout:
        return True


def _private_text(file: Path) -> str:
    with suppress(FileNotFoundError):
        found = file.lstat()
        if os.name != "posix" or (found.st_uid == os.getuid() and not found.st_mode & 0o077):
            return file.read_text(encoding="ascii", errors="ignore").strip()
    return ""


def _write_private(file: Path, text: str) -> None:
    make_file(draft := file.with_name(f"{file.name}.{secrets.token_hex(8)}"))
    draft.write_text(text + "\n", encoding="ascii")
    draft.replace(file)


def _remove(*files: Path) -> None:
    for file in files:
        with suppress(OSError):
            file.unlink()
