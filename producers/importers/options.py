"""What a person can tell the importer that a file leaves open."""

from typing import Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import field_validator

from nightfold.schemas.base import DEFAULT_TENANT, Id, Input

Format = Literal["jsonl", "json", "csv", "log", "chroma"]
DateOrder = Literal["day-first", "month-first"]


class ImportOptions(Input):
    user_id: Id | None = None
    """The user of rows that name none."""
    tenant: Id = DEFAULT_TENANT
    """The tenant of rows that name none."""
    format: Format | None = None
    """Left out, it is recognised from the content. WhatsApp's is a log; other apps write json or jsonl."""
    timezone: str | None = None
    """The speakers' zone, such as Europe/Berlin, for times without an offset. Left out, this machine's."""
    date_order: DateOrder | None = None
    """How to read 01/02/2026 where no other date in the file settles it."""
    assistants: tuple[str, ...] = ()
    """Speakers who are assistants: what they say makes no facts about the user."""
    me: str | None = None
    """The speaker who is the user, in a conversation between several people."""
    encoding: str | None = None
    """Left out, it is recognised from the content."""

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        if name is not None:
            try:
                ZoneInfo(name)
            except (ZoneInfoNotFoundError, ValueError, OSError):
                raise ValueError(f"{name!r} is not a time zone: use a name such as Europe/Berlin") from None
        return name

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        if name is not None:
            try:
                "a".encode(name)
            except LookupError:
                raise ValueError(f"{name!r} is not a text encoding: use a name such as cp1252 or gb18030") from None
        return name
