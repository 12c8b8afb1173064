"""Calls an OpenAI-compatible server, repeating what may succeed later and wording what will not."""

import logging
import re
import time
from collections.abc import Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import httpx
from pydantic import SecretStr
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt, wait_exponential, wait_random

from nightfold.schemas.errors import InvalidInputError, SetupError, UnavailableError

logger = logging.getLogger(__name__)

BACKOFF = wait_exponential(0.4, max=8) + wait_random(0, 0.2)
LONGEST_RETRY_AFTER = 60.0
CONNECT_TIMEOUT = 5.0
PASSING = {408, 409, 429}
# A server may give these for one text and not for the next: Ollama answers 500 whenever its model yields NaN.
TEXT_MAY_CAUSE = {400, 422, 500}
# How many probes go before each further try. The number varies, so that one bad replica in a rotation meets a probe.
PROBES = (1, 2, 3)
# Servers agree on neither status nor code for this: OpenAI and vLLM answer 400, llama.cpp 400 or 500, others 413.
TOO_LARGE = re.compile(
    r"too (large|long|many (tokens|inputs))|context[ _](length|size|window)|max(imum)?\b.{0,40}(tokens|length|batch)"
    r"|batch size|less than \d+ tokens",
    re.IGNORECASE,
)
ECHOED_INPUT = re.compile(r"""["']input["']\s*:.*""", re.DOTALL)


class RefusedError(SetupError):
    """The server will not take this request as it is, though it may take another."""


class TooLargeError(RefusedError):
    """The request holds more texts or tokens than the server takes."""


class FailingTextError(InvalidInputError):
    """The server fails on this request's text every time, while it answers others."""


class _OutageError(UnavailableError):
    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Endpoint:
    """Safe to share between threads. Messages name the settings `<prefix>_url`, `_model` and `_api_key`."""

    def __init__(
        self,
        url: str,
        api_key: SecretStr | None,
        *,
        prefix: str,
        timeout: float = 60,
        retries: int = 3,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self._variable = f"NIGHTFOLD_{prefix.upper()}"
        self._key = api_key.get_secret_value().strip() if api_key else ""
        if not (self._key.isascii() and self._key.isprintable()):
            raise SetupError(f"{self._variable}_API_KEY has characters that no key has. Copy it again.")
        try:
            self._url = httpx.URL(url)
        except httpx.InvalidURL:
            self._url = httpx.URL()
        if self._url.scheme not in ("http", "https") or not self._url.host:
            raise SetupError(f"{self._variable}_URL is not an http(s) URL. Give one such as http://localhost:11434/v1.")
        self.name = f"The endpoint at {self._url.netloc.decode()}"  # A URL's user and query may hold secrets.
        self._retrying = Retrying(
            sleep,
            stop_after_attempt(retries + 1),
            _pause,
            retry_if_exception(_is_worth_waiting_for),
            before_sleep=self._log_retry,
            reraise=True,
        )
        self._client = httpx.Client(
            headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
            timeout=httpx.Timeout(timeout, connect=min(timeout, CONNECT_TIMEOUT)),
        )

    def post(self, path: str, body: dict[str, Any], probe: dict[str, Any] | None = None) -> Any:
        """The answer's JSON. Raises UnavailableError for an outage, else RefusedError or another SetupError.

        `probe` is the same request with a harmless text. If only that gets through, it raises FailingTextError.
        """
        url = self._url.copy_with(path=f"{self._url.path.rstrip('/').removesuffix(f'/{path}')}/{path}")
        return self._retrying(self._attempt, url, body, probe)

    def close(self) -> None:
        self._client.close()

    def _attempt(self, url: httpx.URL, body: dict[str, Any], probe: dict[str, Any] | None) -> Any:
        remedy = f"Check it and {self._variable}_URL, or try later."
        try:
            response = self._send(url, body, probe)
        except httpx.RequestError as error:
            raise _OutageError(f"{self.name} cannot be reached ({type(error).__name__}: {error}). {remedy}") from None
        if response.is_success:
            return self._json(response)
        self._raise_if_lasting(response)
        raise _OutageError(f"{self.name} {self._answer(response)}. {remedy}", _retry_after(response.headers))

    def _log_retry(self, state: RetryCallState) -> None:
        pause = round(state.upcoming_sleep, 2)
        logger.warning("Repeating a request to a model", extra={"host": self._url.host, "pause": pause})

    def _send(self, url: httpx.URL, body: dict[str, Any], probe: dict[str, Any] | None) -> httpx.Response:
        response = self._client.post(url, json=body)
        if probe is None:
            return response
        for count in PROBES:
            is_suspect = response.status_code in TEXT_MAY_CAUSE and not TOO_LARGE.search(self._answer(response))
            if not (is_suspect and all(self._client.post(url, json=probe).is_success for _ in range(count))):
                return response
            response = self._client.post(url, json=body)
        if response.status_code not in TEXT_MAY_CAUSE:
            return response
        raise FailingTextError(
            f"{self.name} keeps failing on this text, though it takes others. It {self._answer(response)}. "
            f"Reword the text, or update that server or change {self._variable}_MODEL."
        )

    def _json(self, response: httpx.Response) -> Any:
        try:
            return response.json()
        except ValueError:
            raise SetupError(f"{self.name} does not answer in JSON. Check {self._variable}_URL.") from None

    def _raise_if_lasting(self, response: httpx.Response) -> None:
        status, variable = response.status_code, self._variable
        if status in (401, 403):
            raise SetupError(f"{self.name} refused the API key ({status}). Check {variable}_API_KEY.")
        answer = f"{self.name} {self._answer(response)}."
        if status == 402 or (status == 429 and "insufficient_quota" in response.text):
            raise SetupError(f"{answer} Check the account's plan and billing.")
        if status == 413 or (status in (400, 422, 500) and TOO_LARGE.search(answer)):
            raise TooLargeError(f"{answer} Send it less at once.")
        if status in (400, 422):
            raise RefusedError(f"{answer} Check the {variable}_ settings.")
        if status == 501 or (status < 500 and status not in PASSING):
            raise SetupError(f"{answer} Check {variable}_MODEL, and {variable}_URL, which usually ends in /v1.")

    def _answer(self, response: httpx.Response) -> str:
        message = " ".join(ECHOED_INPUT.sub("", _error_message(response)).split())
        if self._key:
            message = message.replace(self._key, "***")
        return f"answered {response.status_code}: {message[:300].rstrip('.') or response.reason_phrase}"


def _is_worth_waiting_for(error: BaseException) -> bool:
    return isinstance(error, _OutageError) and (error.retry_after or 0) <= LONGEST_RETRY_AFTER


def _pause(state: RetryCallState) -> float:
    asked = getattr(state.outcome and state.outcome.exception(), "retry_after", None)
    return BACKOFF(state) if asked is None else float(asked)


def _error_message(response: httpx.Response) -> str:
    with suppress(ValueError):
        match response.json():
            case (
                {"error": {"message": str(text)}}
                | {"error": str(text)}
                | {"message": str(text)}
                | {"detail": str(text)}
            ):
                return text
    return ""


def _retry_after(headers: httpx.Headers) -> float | None:
    """The seconds that the server asks for, in any of the three ways to say it."""
    readings: list[Callable[[], float]] = [
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(),
    ]
    for reading in readings:
        with suppress(KeyError, ValueError):
            return max(0.0, reading())
    return None
