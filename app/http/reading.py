"""Reading a request's body, and giving up as soon as it is too large or too deep."""

import json
from itertools import accumulate
from typing import Any, NoReturn

from starlette.requests import ClientDisconnect, Request

from nightfold.http.errors import MalformedError
from nightfold.schemas.settings.combined import Settings

_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_STEP = {ord("["): 1, ord("{"): 1, ord("]"): -1, ord("}"): -1}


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

    async def read(self, settings: Settings, limit: str, *, as_json: bool, in_base64: bool = False) -> None:
        """`limit` names the setting that bounds the size. With `in_base64` it bounds what the body decodes to."""

        def check_size(size: int) -> None:
            carried = size * 3 // 4 - settings.max_query_bytes if in_base64 else size
            settings.check(limit, carried, "The request")

        declared = self.headers.get("content-length", "")
        check_size(int(declared) if declared.isdecimal() else 0)
        pieces, size, gauge = [], 0, DepthGauge()
        try:
            async for piece in self.stream():
                check_size(size := size + len(piece))
                if as_json and piece:
                    settings.check("max_request_depth", gauge.deepest(piece), "The body's nesting")
                pieces.append(piece)
        except ClientDisconnect:
            raise MalformedError("The connection was closed before the body was complete.") from None
        self._content = b"".join(pieces)
        if as_json and self._content:
            if "json" not in self.headers.get("content-type", "").lower():
                raise MalformedError("The body must be JSON. Send the header Content-Type: application/json.")
            self._document = _decode(self._content)

    async def body(self) -> bytes:
        return self._content

    async def json(self) -> Any:
        return self._document
