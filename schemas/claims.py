"""What a sentence states, as extraction reads it."""

from datetime import date
from typing import Any, Literal, NamedTuple

from pydantic import Field, model_validator

from nightfold.schemas.base import Output

MemoryType = Literal[
    "user_profile", "user_preference", "user_constraint", "user_event", "task_result", "domain_knowledge"
]
Topic = Literal["health", "payment"]
Request = Literal["private", "unsay", "forget", "play", "earnest"]
"""A turn may ask that it, the turn before or some earlier fact be forgotten, or begin or end a role-play."""


class DateRange(NamedTuple):
    """Days that a text refers to, both ends included."""

    first: date
    last: date


class Claim(Output):
    text: str
    """One self-contained statement in the speaker's language."""
    span: tuple[int, int] = (0, 0)
    """Where it stands in the turn, in characters."""
    language: str | None = None
    type: MemoryType = "domain_knowledge"
    subject: str | None = None
    """Whom or what it is about: "user", the speaker's name, or another, such as "sister maren"."""
    attribute: str | None = None
    value: str | None = None
    polarity: bool = True
    confidence: float = 1.0
    dates: list[DateRange] = Field(default_factory=list)
    terms: list[str] = Field(default_factory=list)
    """Its normalised words, by which composites gather a topic."""
    topics: list[Topic] = Field(default_factory=list)
    forgets: bool = False
    """It states nothing, and asks that earlier facts be forgotten."""
    for_today: bool = False
    """It is said to hold for that day only."""
    kept: Literal["one", "many"] | None = None
    """A policy's rule, named in `attribute`, made it. Whether that holds one value at a time."""
    reader: int = 0
    """The version of the reader that made it. 0 is the rules, whose claims format 1 may hold."""

    @model_validator(mode="before")
    @classmethod
    def _own_terms_only(cls, data: Any) -> Any:
        """The rules also listed parts of words, and words from around the claim."""
        if isinstance(data, dict) and "gist" in data:
            around = data["gist"].get("context_words", ())
            return data | {"terms": [t for t in data.get("terms", ()) if t not in around and not t.startswith("~")]}
        return data
