"""API keys. The ledger holds only their hashes, and keeps revoked ones, so that a service never falls open."""

import hashlib
import hmac
import re
import secrets

from pydantic import Field

from nightfold.engine.backends import Backends
from nightfold.producers.publisher import ACTOR
from nightfold.schemas.base import Output, parse, utc_now
from nightfold.schemas.errors import NotFoundError
from nightfold.schemas.keys import ApiKey
from nightfold.storage.ledger_tables import LedgerTable, seconds, tenant_key

TABLE = "api_key"
_SECRET = re.compile("nf_([0-9a-f]{12})_[0-9a-f]{48}")


class _StoredKey(Output):
    key: ApiKey
    sha256: str = Field(repr=False)


def act_as(key: ApiKey | None) -> None:
    """Have this thread's changes name the key in their history."""
    ACTOR.set(f"key {key.id}" + (f" ({key.name})" if key.name else "") if key else None)


def fingerprint(secret: str) -> str:
    # 192 random bits cannot be guessed, so a slow password hash would only cost every request.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _place(stored: _StoredKey) -> tuple[str, str, int]:
    return stored.key.id, tenant_key(stored.key.tenant), seconds(stored.key.created_at)


class Keys:
    def __init__(self, backends: Backends) -> None:
        self._backends = backends

    @property
    def _table(self) -> LedgerTable[_StoredKey]:
        return LedgerTable(self._backends.base_store.ledger, TABLE, _StoredKey, _place)

    def create(
        self,
        tenant: str,
        rights: str,
        user_id: str | None = None,
        name: str | None = None,
        *,
        project: str | None = None,
        agent_id: str | None = None,
    ) -> tuple[ApiKey, str]:
        """The key and its secret, which cannot be read again."""
        fields = {"tenant": tenant, "rights": rights, "name": name}
        bounds = {"user_id": user_id, "project": project, "agent_id": agent_id}
        key = parse(ApiKey, fields | bounds | {"id": secrets.token_hex(6), "created_at": utc_now()}, "Bad API key")
        secret = f"nf_{key.id}_{secrets.token_hex(24)}"
        self._table.put(_StoredKey(key=key, sha256=fingerprint(secret)))
        return key, secret

    def list(self) -> list[ApiKey]:
        """Oldest first, revoked ones included."""
        return [stored.key for stored in self._table.find()]

    def revoke(self, key_id: str) -> ApiKey:
        """Takes the id, or the whole secret, which is what one has in hand after a leak."""
        whole = _SECRET.fullmatch(key_id)
        stored = self._table.get(whole[1] if whole else key_id)
        if stored is None:
            raise NotFoundError("There is no API key with this id. `nightfold keys list` shows them.")
        stored.key.revoked_at = stored.key.revoked_at or utc_now()
        self._table.put(stored)
        return stored.key

    def verify(self, secret: str) -> ApiKey | None:
        """The key with this secret, unless it is revoked."""
        shape = _SECRET.fullmatch(secret)
        stored = self._table.get(shape[1]) if shape else None
        if stored is None or not hmac.compare_digest(stored.sha256, fingerprint(secret)):
            return None
        return None if stored.key.revoked_at else stored.key

    def ever_made(self) -> bool:
        return self._table.count() > 0
