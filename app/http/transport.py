"""The Python client's connection to a service: requests out, models or Nightfold's own errors back."""

from contextlib import closing
from functools import lru_cache
from typing import Any
from urllib.parse import urlencode
from urllib.request import getproxies, proxy_bypass

import httpx
from pydantic import ValidationError
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from nightfold.engine.own_key import find_key
from nightfold.http.errors import decode_error
from nightfold.http.loopback import is_loopback
from nightfold.schemas.base import ModelT
from nightfold.schemas.errors import InvalidInputError, RateLimitedError, SetupError, UnavailableError

_CONNECT_SECONDS = 5
_NOTICE_SECONDS = 1
# A request that was refused for its rate has done nothing, so it is safe to send again.
_retrying = Retrying(
    retry=retry_if_exception_type(RateLimitedError),
    wait=wait_exponential(0.06),
    stop=stop_after_attempt(7),
    reraise=True,
)


def _base_url(url: str) -> httpx.URL:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host or parsed.query or parsed.fragment or parsed.userinfo:
        raise SetupError("The service's URL must look like http://localhost:8420. A key goes in api_key.")
    return parsed


def _proxy_for(url: httpx.URL) -> str | None:
    """The environment's proxy. It cannot reach this machine's loopback, and must not see the key on the way there."""
    if is_loopback(url.host) or proxy_bypass(url.host):
        return None
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    return proxy if not proxy or "://" in proxy else f"http://{proxy}"


# Parsing a URL is slow, and searches all go to the same one.
_parsed_url = lru_cache(maxsize=256)(httpx.URL)


class Transport:
    def __init__(self, url: str, api_key: str | None, patience: float) -> None:
        """`patience` is the seconds that an answer may take."""
        base = _base_url(url)
        self._url = str(base).rstrip("/").removesuffix("/v1")
        self._headers = {"User-Agent": "nightfold"}
        if api_key := (api_key or "").strip():
            if not (api_key.isascii() and api_key.isprintable()):
                raise SetupError("The API key holds characters that no key has. Copy it again.")
            self._headers["Authorization"] = f"Bearer {api_key}"
        self._seeks_key = not api_key and base.scheme == "http" and is_loopback(base.host)
        self._patience = patience
        self._closed = False
        # httpx's Client adds cookies, redirects and a log line with the URL: a third of the cost, and none is wanted.
        self._pool = httpx.HTTPTransport(
            # Loading the certificates takes longer than a search, and plain HTTP has no use for them.
            verify=base.scheme == "https",
            proxy=_proxy_for(base),
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=64, keepalive_expiry=30),
        )

    def send(
        self, route: str, query: dict[str, Any], body: str | bytes | None = None, *, patient: bool = False
    ) -> bytes:
        """`route` is a method and a path. A body of text is JSON, one of bytes a file. `patient` waits without end."""
        return _retrying(self._exchange, self._request(route, query, body, None if patient else self._patience))

    def notify(self, route: str, query: dict[str, Any], body: str) -> None:
        """One brief attempt, for what is not worth a delay."""
        self._exchange(self._request(route, query, body, _NOTICE_SECONDS))

    def read(
        self,
        model: type[ModelT],
        route: str,
        query: dict[str, Any],
        body: str | bytes | None = None,
        *,
        patient: bool = False,
    ) -> ModelT:
        try:
            return model.model_validate_json(self.send(route, query, body, patient=patient))
        except ValidationError:
            raise SetupError(f"{self._url} did not answer as Nightfold does. Check the URL and any proxy.") from None

    def close(self) -> None:
        self._closed = True
        self._pool.close()

    def _request(
        self, route: str, query: dict[str, Any], body: str | bytes | None, patience: float | None
    ) -> httpx.Request:
        method, path = route.split()
        headers = self._headers
        if body is not None:
            headers = headers | {"Content-Type": f"application/{'json' if isinstance(body, str) else 'octet-stream'}"}
        timeout = {"connect": _CONNECT_SECONDS, "read": patience, "write": patience}
        try:
            given = urlencode({name: value for name, value in query.items() if value is not None}, doseq=True)
            url = _parsed_url(f"{self._url}{path}?{given}".removesuffix("?"))
        except (httpx.InvalidURL, UnicodeEncodeError):
            raise InvalidInputError("An id is far too long, or is not valid Unicode.") from None
        # Sought for each request, since the service may start later than this client, or stop before it.
        if self._seeks_key and (found := find_key(url.host, url.port or 80)):
            address, key = found
            url = url if address == url.host else url.copy_with(host=address)
            headers = headers | {"Authorization": f"Bearer {key}"}
        return httpx.Request(method, url, headers=headers, content=body, extensions={"timeout": timeout})

    def _exchange(self, request: httpx.Request) -> bytes:
        if self._closed:
            raise SetupError("This connection is closed. Call connect() again.")
        try:
            with closing(self._pool.handle_request(request)) as response:
                response.read()
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise UnavailableError(
                f"Cannot reach Nightfold at {self._url} ({error}). Start it with `nightfold serve`, or check the URL."
            ) from None
        except httpx.RequestError as error:
            raise UnavailableError(
                f"Nightfold at {self._url} did not answer ({type(error).__name__}). The call may have taken effect."
            ) from None
        if not response.is_success:
            raise decode_error(response.status_code, response.content, self._url)
        return response.content
