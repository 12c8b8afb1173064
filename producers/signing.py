"""The keys that commands on Kafka are signed with, so that a right to publish is no right to erase."""

import hmac
import logging
import os
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pydantic import SecretStr

from nightfold.producers.wire import signature
from nightfold.schemas.base import digest
from nightfold.schemas.errors import UnavailableError
from nightfold.schemas.settings.combined import Settings
from nightfold.storage.ledger_tables import CommandKey, LedgerTables

logger = logging.getLogger(__name__)

_TRUSTED_SECONDS = 5.0


class CommandKeys:
    """The key of the settings, or else those in the store: processes that start together may each make one.

    A process puts back those that it knows, so that a store which was wiped still takes the commands in the log.
    A folder's log needs no key, since whoever can write to it can write to the store beside it.
    """

    def __init__(self, settings: Settings, tables: Callable[[], LedgerTables]) -> None:
        self._settings, self._tables = settings, tables
        self._known: set[str] = set()
        self._copy: Path | None = None
        self._copied: set[str] = set()
        self._read_at = float("-inf")
        self._lock = threading.Lock()

    def for_signing(self) -> SecretStr | None:
        if self._settings.command_key or not self._settings.kafka_servers:
            return self._settings.command_key
        if not self._known:
            self._refresh()
        elif time.monotonic() - self._read_at > _TRUSTED_SECONDS:
            with suppress(UnavailableError):  # The command waits in the log until the store is back.
                self._refresh()
        return SecretStr(min(self._known))

    def accept(self, version: str, payload: bytes, claimed: str) -> bool:
        def is_by(key: SecretStr) -> bool:
            return hmac.compare_digest(signature(key, version, payload).encode(), claimed.encode())

        if key := self._settings.command_key:
            return is_by(key)
        if not self._settings.kafka_servers or any(map(is_by, map(SecretStr, self._known))):
            return True
        self._refresh()
        return any(map(is_by, map(SecretStr, self._known)))

    def keep_a_copy_in(self, folder: Path) -> None:
        """For workers, whose keys must outlast both the store and themselves."""
        if self._settings.kafka_servers and not self._settings.command_key:
            self._copy = folder / f"command-keys-{digest(self._settings.kafka_topic)[:8]}"
            with suppress(FileNotFoundError):
                self._copied = set(self._copy.read_text(encoding="ascii").split())
            self._known = self._known | self._copied
            self._write_copy()

    def _refresh(self) -> None:
        with self._lock:
            self._read_at = time.monotonic()
            table = self._tables().command_keys
            stored = {key.secret for key in table.find()}
            known = stored | self._known or {secrets.token_hex(32)}
            table.put(*(CommandKey(secret=secret) for secret in known - stored))
            self._known = known
            self._write_copy()

    def _write_copy(self) -> None:
        if not (path := self._copy) or not (new := self._known - self._copied):
            return
        self._copied |= new
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with open(path, "a", encoding="ascii", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.writelines(f"{secret}\n" for secret in new)
        except OSError as error:
            logger.warning("The command key has no copy here: set NIGHTFOLD_COMMAND_KEY", extra={"why": error.strerror})
