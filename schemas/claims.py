"""What a sentence states, as extraction reads it."""

from datetime import date
from typing import Literal, NamedTuple

from pydantic import Field

from nightfold.schemas.base import Output

MemoryType = Literal[
    "user_profile", "user_preference", "user_constraint", "user_event", "task_result", "domain_knowledge"
]


class DateRange(NamedTuple):
    """Days that a text refers to, both ends included."""

    first: date
    last: date


class Leaning(NamedTuple):
    """By its wording alone, the log-odds that a statement updates or repeats an earlier one, against neither."""

    update: float
    repeat: float


class Claim(Output):
    text: str
    """One self-contained statement in the speaker's language."""
    span: tuple[int, int] = (0, 0)
    """Where it stands in the turn, in characters."""
    language: str | None = None
    type: MemoryType = "domain_knowledge"
    subject: str | None = None
    """Whom it is about: "user", the speaker's name, or someone else, such as "sister maren"."""
    attribute: str | None = None
    value: str | None = None
    polarity: bool = True
    tense: Literal["past", "present", "future"] = "present"
    cue: Literal["change", "correction", "addition"] | None = None
    exclusive: bool = False
    """The attribute holds one value at a time."""
    confidence: float = 1.0
    dates: list[DateRange] = Field(default_factory=list)
    slot: str | None = None
    """Claims are compared at write time only if they share this."""
    terms: list[str] = Field(default_factory=list)
    """Normalised words. Two claims are compared only if they share one."""
    gist: dict[str, list[str]] = Field(default_factory=dict)
    """The normalised words by their part (topic, verb, value, replaced value), which is what is compared."""
    leaning: Leaning | None = None
    """None where only rules may decide how it bears on earlier claims."""
