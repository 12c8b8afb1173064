"""Tables show the start of an id, as git does, and commands and tools take that for the whole."""

from nightfold.client import Client
from nightfold.schemas.errors import InvalidInputError

_WHOLE = 32


def full_id(memory: Client, given: str, user_id: str, *, shortest: int) -> str:
    if len(given.strip()) < shortest:
        raise InvalidInputError(f"Give at least {shortest} characters of the id. `nightfold list` shows them.")
    if len(given) >= _WHOLE:
        return given
    matches = [row.id for row in memory.memories(user_id=user_id, status=None) if row.id.startswith(given)]
    if len(matches) > 1:
        raise InvalidInputError(f"{len(matches)} memories have an id that starts with {given!r}. Give more of it.")
    return matches[0] if matches else given
