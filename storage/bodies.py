"""A memory as stored JSON, whose first line holds what a search derives from it: its traits.

A process's first search of a user reads that line alone. It is one more key of the same object, so a reader that does
not know it ignores it, a writer that does not know it drops it, and it is erased along with the text that it came from.
"""

from collections.abc import Callable, Iterable
from typing import Any

from pydantic_core import from_json, to_json

from nightfold.schemas.stored import StoredMemory

_OPENING = b'{"traits":'
_END = b",\n"


class BodyFormat:
    def __init__(self, version: str = "", traits_of: Callable[[StoredMemory], tuple[Any, ...]] = lambda _: ()) -> None:
        """Traits that were stored with another `version` are derived again."""
        self._version, self._traits_of = version, traits_of
        self._opening = _OPENING + b"[" + to_json(version) + b","

    def dump(self, memory: StoredMemory) -> bytes:
        # Validation fills in the fields that others imply, as it does when the body is read.
        memory = StoredMemory.model_validate(memory)
        return _OPENING + to_json([self._version, self._traits_of(memory)]) + _END + memory.dump().encode()[1:]

    def current(self, body: bytes) -> bytes:
        """The body itself, unless its traits are missing or of another version."""
        return body if body.startswith(self._opening) else self.dump(StoredMemory.model_validate_json(body))

    def traits(self, bodies: Iterable[bytes]) -> list[list[Any]]:
        """Of current bodies."""
        start = len(self._opening)
        lines = [body[start : body.index(b"\n") - len(b"],")] for body in bodies]
        found: list[list[Any]] = from_json(b"[" + b",".join(lines) + b"]")
        return found
