"""Reading a request's body, and giving up as soon as it is too large, too deep or too slow."""

import asyncio
import json
from itertools import accumulate
from typing import Any, NoReturn

from starlette.requests import ClientDisconnect, Request

from nightfold.http.errors import MalformedError, StalledError
from nightfold.schemas.errors import RateLimitedError
from nightfold.schemas.settings.combined import Settings

_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_STEP = {ord("["): 1, ord("{"): 1, ord("]"): -1, ord("}"): -1}
_SLOWEST_BYTES_PER_SECOND = 1024
_ALL_BODIES_BYTES = 128 * 2**20
_SMALL_BODY_BYTES = 64 * 2**10


class BodyBudget:
    """The bytes that all requests under way hold between them. Used on the event loop only."""

    def __init__(self, settings: Settings) -> None:
        self._room = max(_ALL_BODIES_BYTES, 2 * settings.max_request_bytes, 2 * settings.max_attachment_bytes)

    def take(self, more: int, held: int) -> None:
        """A small body always fits, so that large ones cannot shut out searches and single events."""
        if more > self._room and held + more > _SMALL_BODY_BYTES:
            raise RateLimitedError("The service holds too many large requests at once. Send this one again shortly.")
        self._room -= more

    def give_back(self, held: int) -> None:
        self._room += held


class DepthGauge:
    """Follows the nesting of JSON that arrives in pieces, without a Python loop over its bytes."""

    def __init__(self) -> None:
        self._depth = 0
        self._in_string = False
        self._half_escape = b""

    def deepest(self, piece: bytes) -> int:
        """The deepest level that this piece reaches."""
        piece = (self._half_escape + piece).replace(b"\\\\", b"").replace(b'\\"', b"")
        self._half_escape = b"\\" if piece.endswith(b"\\") else b""
        stretches = piece.split(b'"')
        brackets = b"".join(stretches[self._in_string :: 2]).translate(None, _NOT_BRACKETS)
        self._in_string ^= len(stretches) % 2 == 0
        levels = list(accumulate(map(_STEP.__getitem__, brackets), initial=self._depth))
        self._depth = levels[-1]
        return max(levels)


def _refuse_constant(_name: str) -> NoReturn:
    raise MalformedError("The body is not JSON: NaN and Infinity are not allowed.")


def _decode(body: bytes) -> Any:
    try:
        return json.loads(body.decode("utf-8-sig"), parse_constant=_refuse_constant)
    except json.JSONDecodeError as error:
        raise MalformedError(f"The body is not JSON: {error}.") from None
    except MalformedError:
        raise
    except ValueError:
        raise MalformedError("The body is not JSON in UTF-8, or holds a number of thousands of digits.") from None


class BoundedRequest(Request):
    """Hands the framework a body that was read within the limits."""

    _content = b""
    _document: Any = None
    _held = 0

    async def read(self, settings: Settings, limit: str, *, as_json: bool, in_base64: bool = False) -> None:
        """`limit` names the setting that bounds the size. With `in_base64` it bounds what the body decodes to."""

        def check_size(size: int) -> None:
            carried = size * 3 // 4 - settings.max_query_bytes if in_base64 else size
            settings.check(limit, carried, "The request")

        declared = self.headers.get("content-length", "")
        check_size(int(declared) if declared.isdecimal() else 0)
        pieces, gauge, loop = list[bytes](), DepthGauge(), asyncio.get_running_loop()
        deadline = loop.time() + settings.request_timeout
        try:
            async with asyncio.timeout_at(deadline) as patience:
                async for piece in self.stream():
                    check_size(self._held + len(piece))
                    self.app.state.bodies.take(len(piece), self._held)
                    self._held += len(piece)
                    if as_json and piece:
                        settings.check("max_request_depth", gauge.deepest(piece), "The body's nesting")
                    pieces.append(piece)
                    # Bytes earn time, so that a trickle runs out of it as silence does.
                    earned = len(piece) / _SLOWEST_BYTES_PER_SECOND
                    patience.reschedule(deadline := min(deadline + earned, loop.time() + settings.request_timeout))
            self._content = b"".join(pieces)
        except ClientDisconnect:
            raise MalformedError("The connection was closed before the body was complete.") from None
        except TimeoutError:
            raise StalledError(
                f"The body stalled for longer than request_timeout ({settings.request_timeout:g} s). Send it again."
            ) from None
        finally:
            # An error's traceback would keep them until the next collection.
            pieces.clear()
        if as_json and self._content:
            if "json" not in self.headers.get("content-type", "").lower():
                raise MalformedError("The body must be JSON. Send the header Content-Type: application/json.")
            self._document = _decode(self._content)

    def release(self) -> None:
        self.app.state.bodies.give_back(self._held)
        self._content, self._document, self._held = b"", None, 0

    async def body(self) -> bytes:
        return self._content

    async def json(self) -> Any:
        return self._document
