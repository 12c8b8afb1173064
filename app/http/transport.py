"""The Python client's connection to a service: requests out, models or Nightfold's own errors back."""

import time
from typing import Any

import httpx
from pydantic import ValidationError

from nightfold.http.errors import decode_error
from nightfold.http.loopback import is_loopback
from nightfold.schemas.base import ModelT
from nightfold.schemas.errors import InvalidInputError, RateLimitedError, SetupError, UnavailableError

_CONNECT_SECONDS = 5
_NOTICE_SECONDS = 1
# A request that was refused for its rate has done nothing, so it is safe to send again.
_PAUSES = (0.05, 0.2, 0.5, 1.0, 2.0)


def _base_url(url: str) -> httpx.URL:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host or parsed.query or parsed.userinfo:
        raise SetupError("The service's URL must look like http://localhost:8420. A key goes in api_key.")
    return parsed


class Transport:
    def __init__(self, url: str, api_key: str | None, patience: float) -> None:
        """`patience` is the seconds that an answer may take."""
        base = _base_url(url)
        self._url = str(base).rstrip("/").removesuffix("/v1")
        self._headers = {"Host": base.netloc.decode()}
        if api_key := (api_key or "").strip():
            if not (api_key.isascii() and api_key.isprintable()):
                raise SetupError("The API key holds characters that no key has. Copy it again.")
            self._headers["Authorization"] = f"Bearer {api_key}"
        self._patience = patience
        self._client = httpx.Client(
            # Loading the certificates takes longer than a search, and plain HTTP has no use for them.
            verify=base.scheme == "https",
            # A proxy from the environment cannot reach this machine's loopback, and must not see the key.
            trust_env=not is_loopback(base.host),
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=64, keepalive_expiry=30),
        )

    def send(
        self, route: str, query: dict[str, Any], body: str | bytes | None = None, *, patient: bool = False
    ) -> bytes:
        """`route` is a method and a path. A body of text is JSON, one of bytes a file. `patient` waits without end."""
        request = self._request(route, query, body, None if patient else self._patience)
        for pause in _PAUSES:
            try:
                return self._exchange(request)
            except RateLimitedError:
                time.sleep(pause)
        return self._exchange(request)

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
        self._client.close()

    def _request(
        self, route: str, query: dict[str, Any], body: str | bytes | None, patience: float | None
    ) -> httpx.Request:
        method, path = route.split()
        headers = self._headers
        if body is not None:
            headers = headers | {"Content-Type": f"application/{'json' if isinstance(body, str) else 'octet-stream'}"}
        given = {name: value for name, value in query.items() if value is not None}
        timeout = httpx.Timeout(patience, connect=_CONNECT_SECONDS).as_dict()
        try:
            return httpx.Request(
                method,
                self._url + path,
                params=given or None,
                headers=headers,
                content=body,
                extensions={"timeout": timeout},
            )
        except (httpx.InvalidURL, UnicodeEncodeError):
            raise InvalidInputError("An id is far too long, or is not valid Unicode.") from None

    def _exchange(self, request: httpx.Request) -> bytes:
        if self._client.is_closed:
            raise SetupError("This connection is closed. Call connect() again.")
        try:
            response = self._client.send(request)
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
