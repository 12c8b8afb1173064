"""Checks that the speaker who is said to be the user speaks in the file."""

from collections import Counter
from collections.abc import Iterable

from nightfold.producers.importers.aliases import plain, role_named
from nightfold.producers.importers.items import BadRow, Imported, ImportedEvent
from nightfold.schemas.errors import InvalidInputError

_MOST_LISTED = 20


def require_speaker(me: str, items: Iterable[Imported]) -> None:
    """The items are read without `me`, so that each turn has its speaker's name, or the role that the name means."""
    speakers, is_readable = Counter[str](), False
    for item in items:
        is_readable |= not isinstance(item, BadRow)
        if isinstance(item, ImportedEvent):
            name = item.event.speaker
            if plain(name) == plain(me) if name else role_named(me) == item.event.role:
                return
            speakers.update([name] if name else [])
    if speakers:
        listed = ", ".join(repr(name) for name, _ in speakers.most_common(_MOST_LISTED))
        more = f", and {len(speakers) - _MOST_LISTED:,} more" * (len(speakers) > _MOST_LISTED)
        raise InvalidInputError(f"--me {me!r} is none of the speakers. Give one of them in full: {listed}{more}.")
    if is_readable:
        raise InvalidInputError(f"--me {me!r} matches nobody, since the file names no speakers. Leave it out.")
