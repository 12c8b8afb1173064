"""What comes out of a file: events, ready-made facts, and rows that could not be read."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from pydantic import Base64Bytes, Field, JsonValue

from nightfold.schemas.base import Output, Scope
from nightfold.schemas.events import Event
from nightfold.schemas.reports import ExportedMemory


class Place(NamedTuple):
    """Where a person finds a row."""

    line: int | None = None
    within: str = ""
    """Narrows the line down, as in "message 3"."""
    member: str = ""
    """The file in an archive."""

    def __str__(self) -> str:
        return ", ".join(filter(None, (self.member, f"line {self.line}" if self.line else "", self.within)))

    def at(self, step: str) -> "Place":
        return self._replace(within=f"{self.within}, {step}" if self.within else step)


@dataclass(frozen=True, slots=True)
class ImportedEvent:
    place: Place
    event: Event
    id_is_given: bool = False
    """The file names the id. Any other is made from the turn, so the same id is the same turn however it is spelled."""
    stored_as: str | None = None
    """Its id as the file spells it, if that is other than what was meant. It may have been imported in that form."""
    exported: ExportedMemory | None = None
    """The turn whole, if Nightfold exported it."""

    @property
    def scope(self) -> Scope:
        return self.event.scope


@dataclass(frozen=True, slots=True)
class ImportedFact:
    """A memory that another system has already extracted."""

    place: Place
    scope: Scope
    id: str
    """The same on every import."""
    text: str
    at: datetime | None
    metadata: dict[str, JsonValue]
    project: str | None = None
    exported: ExportedMemory | None = None
    """The fact whole, if Nightfold exported it."""


class Belongings(Output):
    working: dict[str, dict[str, JsonValue]] = Field(default_factory=dict)
    attachments: dict[str, Base64Bytes] = Field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class ImportedPart:
    """A part of Nightfold's own export that is neither a turn nor a fact to remember."""

    place: Place
    scope: Scope
    exported: ExportedMemory | Belongings


@dataclass(frozen=True, slots=True)
class BadRow:
    place: Place
    reason: str
    """It never quotes the row, which may hold a secret."""

    def __str__(self) -> str:
        return f"{self.place}: {self.reason}"


@dataclass(frozen=True, slots=True)
class Row:
    """A turn or a fact under Nightfold's field names, with its values as the file spells them."""

    place: Place
    fields: dict[str, Any]
    is_fact: bool = False
    meant: dict[str, Any] | None = None
    """The fields without the marks of the app that wrote them. Empty for a notice, which is no one's words.

    The id is made from `fields`, so that it stays the same as more is learnt about an app.
    """
    exported: dict[str, Any] | None = None
    """A memory or the belongings, as Nightfold exported them."""


Imported = ImportedEvent | ImportedFact | ImportedPart | BadRow
