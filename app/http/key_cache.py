"""Checks API keys against the store, with a brief cache so that most requests cost no look-up."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass

from nightfold.engine.keys import Keys, fingerprint
from nightfold.http.rates import rate_limiter
from nightfold.schemas.errors import RateLimitedError, UnauthorizedError, UnavailableError
from nightfold.schemas.keys import ApiKey

TRUSTED_SECONDS = 2.0
# While the store is down no key can be revoked either, and agents should still be able to publish.
OUTAGE_GRACE_SECONDS = 300.0
_NEW_KEYS_PER_SECOND = 100


@dataclass(slots=True)
class _Entry:
    """What the store last confirmed: a key or, as None, that no API key was ever made."""

    key: ApiKey | None
    confirmed: float
    checked: float


class KeyCache:
    def __init__(self, keys: Keys, *, required: bool, clock: Callable[[], float] = time.monotonic) -> None:
        self._keys, self._required, self._clock = keys, required, clock
        self._entries: dict[str, _Entry] = {}
        self._allows_unknown_key = rate_limiter(_NEW_KEYS_PER_SECOND)

    async def admit(self, secret: str | None, peer: str) -> ApiKey | None:
        """The caller's API key. None stands for the service's own key, which holds until an API key is made."""
        if secret is None and self._required:
            raise _key_needed()
        name = "" if secret is None else fingerprint(secret)
        known, now = self._entries.get(name), self._clock()
        if known and now - known.checked < TRUSTED_SECONDS:
            return known.key
        if not known and secret is not None and not self._allows_unknown_key(peer):
            raise RateLimitedError("Too many unknown API keys came from this address. Try again in a second.")
        try:
            key = await asyncio.to_thread(self._look_up, secret)
        except UnauthorizedError:
            self._entries.pop(name, None)
            raise
        except UnavailableError:
            if not known or now - known.confirmed > OUTAGE_GRACE_SECONDS:
                raise UnavailableError("The store is down, so the caller cannot be checked. Try again.") from None
            known.checked = self._clock()
            return known.key
        self._entries[name] = _Entry(key, now, now)
        return key

    def _look_up(self, secret: str | None) -> ApiKey | None:
        if secret is None:
            self._required = self._required or self._keys.ever_made()
            if self._required:
                raise _key_needed()
            return None
        if (key := self._keys.verify(secret)) is None:
            raise UnauthorizedError("This API key is unknown or revoked. Make one with `nightfold keys create`.")
        self._required = True
        return key


def _key_needed() -> UnauthorizedError:
    return UnauthorizedError(
        "This service needs an API key, sent as 'Authorization: Bearer <key>'. Make one with `nightfold keys create`."
    )
