"""What a sentence states, as extraction reads it."""

from datetime import date
from typing import Any, NamedTuple

from pydantic import Field, model_validator

from nightfold.schemas.base import Choice, Output

THE_USER = "user"
"""The subject of a fact about the user, where no speaker is named."""


class MemoryType(Choice):
    USER_PROFILE = "user_profile"
    USER_PREFERENCE = "user_preference"
    USER_CONSTRAINT = "user_constraint"
    USER_EVENT = "user_event"
    TASK_RESULT = "task_result"
    DOMAIN_KNOWLEDGE = "domain_knowledge"


class Topic(Choice):
    """What a policy can keep out of memory."""

    HEALTH = "health"
    PAYMENT = "payment"


class Request(Choice):
    """A turn may ask that it, the turn before or some earlier fact be forgotten, or begin or end a role-play."""

    PRIVATE = "private"
    UNSAY = "unsay"
    FORGET = "forget"
    PLAY = "play"
    EARNEST = "earnest"


class Kept(Choice):
    """How many values a policy's `keep` rule holds at a time."""

    ONE = "one"
    MANY = "many"


class Attribute(Choice):
    """What the reader can tell a fact to be about, in the order of its model's columns."""

    NAME = "name"
    AGE = "age"
    BIRTHDAY = "birthday"
    ORIGIN = "origin"
    RESIDENCE = "residence"
    ADDRESS = "address"
    CONTACT = "contact"
    EMPLOYER = "employer"
    OCCUPATION = "occupation"
    EDUCATION = "education"
    SKILL = "skill"
    LANGUAGE = "language"
    PARTNER = "partner"
    FAMILY = "family"
    FRIEND = "friend"
    PET = "pet"
    VEHICLE = "vehicle"
    DEVICE = "device"
    POSSESSION = "possession"
    ALLERGY = "allergy"
    DIET = "diet"
    CONDITION = "condition"
    MEDICATION = "medication"
    LIKE = "like"
    DISLIKE = "dislike"
    HOBBY = "hobby"
    ROUTINE = "routine"
    GOAL = "goal"
    BELIEF = "belief"
    TRIP = "trip"
    APPOINTMENT = "appointment"
    PURCHASE = "purchase"
    MONEY = "money"
    SUBSCRIPTION = "subscription"
    IDENTIFIER = "identifier"
    PROJECT = "project"
    STACK = "stack"
    INSTRUCTION = "instruction"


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
    type: MemoryType = MemoryType.DOMAIN_KNOWLEDGE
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
    kept: Kept | None = None
    """A policy's rule, named in `attribute`, made it."""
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
