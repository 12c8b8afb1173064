"""Authenticates and rate-limits each request, before its body is read."""

import re
import time
from typing import cast

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nightfold.engine.keys import Keys
from nightfold.engine.own_key import is_key
from nightfold.http.key_cache import KeyCache
from nightfold.http.loopback import is_loopback
from nightfold.http.rates import rate_limiter
from nightfold.http.responses import error_response
from nightfold.schemas.errors import ForbiddenError, NightfoldError, RateLimitedError, UnauthorizedError
from nightfold.schemas.keys import ApiKey
from nightfold.schemas.metrics import REQUEST_SECONDS
from nightfold.schemas.settings.combined import Settings

_KEY = "nightfold.key"
_DEFAULT_KEY_RATE = 500
_HOST = re.compile(r"(?:\[([0-9a-fA-F:.]+)\]|([^:]+))(?::\d+)?")
_ALWAYS = [(b"x-content-type-options", b"nosniff"), (b"cross-origin-resource-policy", b"same-origin")]
_API_HEADERS = [*_ALWAYS, (b"cache-control", b"no-store")]
_PROXY_HEADERS = (b"forwarded", b"x-forwarded-for")


def admitted_key(scope: Scope) -> ApiKey | None:
    """The caller's API key, or None for the service's own. Raises for a request that was not authenticated."""
    return cast(ApiKey | None, scope[_KEY])


def _bearer(headers: dict[bytes, bytes]) -> str:
    if (header := headers.get(b"authorization")) is None:
        raise UnauthorizedError(
            "This service needs a key, sent as 'Authorization: Bearer <key>'. Make one with `nightfold keys create`. "
            "Until one is made, the service's own is in `serve.key` in its data folder."
        )
    scheme, _, secret = header.decode("latin-1").partition(" ")
    if scheme.lower() != "bearer":
        raise UnauthorizedError("Send the API key as 'Authorization: Bearer <key>'.")
    return secret.strip()


def _check_local(headers: dict[bytes, bytes], peer: str) -> None:
    """The service's own key works on this machine only: not through a proxy, nor from another site's page."""
    host = headers.get(b"host", b"").decode("latin-1")
    parts = _HOST.fullmatch(host)
    if not parts or not is_loopback(parts[1] or parts[2]):
        raise ForbiddenError("Without API keys the Host must be localhost. Make a key with `nightfold keys create`.")
    if not is_loopback(peer) or any(name in headers for name in _PROXY_HEADERS):
        raise ForbiddenError("Without API keys only this machine may call. Make a key with `nightfold keys create`.")
    origin = headers.get(b"origin")
    foreign = origin is not None and origin.decode("latin-1").partition("://")[2] != host
    if foreign or headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site"):
        raise ForbiddenError("Without API keys, calls from another web origin are refused.")


def _route_label(scope: Scope) -> str:
    route = scope.get("route")
    method = scope["method"]
    return f"{method} {route.path}" if route is not None and method in route.methods else "other"


class AuthMiddleware:
    """Pure ASGI middleware. Outside /v1 nothing of any user's is served, so probes and the console need no key."""

    def __init__(self, app: ASGIApp, keys: Keys, settings: Settings, own_key: str | None) -> None:
        self._app, self._own_key = app, own_key
        self._keys = KeyCache(keys, required=settings.require_keys or not is_loopback(settings.host))
        self._rate = _DEFAULT_KEY_RATE if settings.rate_limit is None else settings.rate_limit
        self._allows, self._limits_own_key = rate_limiter(self._rate), settings.rate_limit is not None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = time.perf_counter(), 500
        is_api = scope["path"].removeprefix(scope.get("root_path", "")).startswith("/v1/")

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), *(_API_HEADERS if is_api else _ALWAYS)]
            await send(message)

        try:
            answer = await self._admit(scope) if is_api else self._app
            await answer(scope, receive, send_marked)
        finally:
            REQUEST_SECONDS.labels(_route_label(scope), status).observe(time.perf_counter() - started)

    async def _admit(self, scope: Scope) -> ASGIApp:
        """The application if the caller is admitted, or else an error response."""
        headers = dict(scope["headers"])
        # A Unix socket has no peer address.
        peer = scope["client"][0] if scope.get("client") else "localhost"
        try:
            secret = _bearer(headers)
            key = await self._keys.admit(None if is_key(secret, self._own_key) else secret, peer)
            if key is None:
                _check_local(headers, peer)
            if (key or self._limits_own_key) and not self._allows(key.id if key else "own"):
                raise RateLimitedError(
                    f"Over the limit rate_limit ({self._rate:g} requests a second). "
                    "Slow down, or raise NIGHTFOLD_RATE_LIMIT."
                )
        except NightfoldError as error:
            return error_response(error)
        scope[_KEY] = key
        return self._app
