"""What the reader's scores mean: a column for each label."""

from collections.abc import Iterator
from enum import IntEnum
from itertools import accumulate, pairwise

from nightfold.schemas.claims import MemoryType, Request, Topic

TYPES: tuple[MemoryType, ...] = (
    "user_profile",
    "user_preference",
    "user_constraint",
    "user_event",
    "domain_knowledge",
    "task_result",
)
_ATTRIBUTES = """name age birthday origin residence address contact employer occupation education skill language partner
    family friend pet vehicle device possession allergy diet condition medication like dislike hobby routine goal belief
    trip appointment purchase money subscription identifier project stack instruction"""
ATTRIBUTES = (None, *_ATTRIBUTES.split())
TOPICS: tuple[Topic, ...] = ("health", "payment")
REQUESTS: tuple[Request, ...] = ("private", "unsay", "forget", "play", "earnest")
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
