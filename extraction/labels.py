"""What the reader's scores mean: a column for each label."""

from collections.abc import Iterator
from enum import IntEnum
from itertools import accumulate, pairwise

from nightfold.schemas.claims import Attribute, MemoryType, Request, Topic

TYPES: tuple[MemoryType, ...] = (
    MemoryType.USER_PROFILE,
    MemoryType.USER_PREFERENCE,
    MemoryType.USER_CONSTRAINT,
    MemoryType.USER_EVENT,
    MemoryType.DOMAIN_KNOWLEDGE,
    MemoryType.TASK_RESULT,
)
ATTRIBUTES = (None, *Attribute)
TOPICS: tuple[Topic, ...] = (Topic.HEALTH, Topic.PAYMENT)
REQUESTS: tuple[Request, ...] = (Request.PRIVATE, Request.UNSAY, Request.FORGET, Request.PLAY, Request.EARNEST)
POINTER_WIDTH = 48


class About(IntEnum):
    SPEAKER = 0
    PERSON = 1
    THING = 2
    SPEAKER_REFERRING = 3
    """About the speaker, with an "it" for something that is named outside the span."""


class Segment(IntEnum):
    USER = 0
    ASSISTANT = 1
    NOTHING = 2
    TURN_BEFORE = 3
    OPENING = 4
    WINDOW_BEFORE = 5


def _columns(*widths: int) -> Iterator[slice]:
    return (slice(start, end) for start, end in pairwise(accumulate(widths, initial=0)))


INSIDE, FIRST, LAST, TODAY, BARE = range(5)
_, TOPIC, REQUEST, TYPE, ATTRIBUTE, ABOUT, QUERY, KEY = _columns(
    BARE + 1, len(TOPICS), len(REQUESTS), len(TYPES), len(ATTRIBUTES), len(About), POINTER_WIDTH, POINTER_WIDTH
)
"""A span's mean QUERY times a token's KEY tells whether that token names what the span is about."""
WIDTH = KEY.stop
