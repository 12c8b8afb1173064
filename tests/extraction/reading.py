"""Runs the reader with its shipped weights."""

from datetime import UTC, datetime
from functools import cache

from nightfold.extraction.reader import Reader
from nightfold.extraction.turn import Turn
from nightfold.language.encoders.load import load_trunk
from nightfold.schemas.settings.models import ModelSettings

AT = datetime(2026, 3, 2, 10, tzinfo=UTC)


@cache
def reader():
    return Reader(load_trunk(ModelSettings()))


def turn(text, *, asked=None, speaker=None, by_assistant=False):
    return Turn(text, by_assistant, speaker, AT, asked and Turn(asked, not by_assistant, None, AT))


def claims(text, **context):
    return reader().read([turn(text, **context)])[0].claims


def texts(text, **context):
    return [claim.text for claim in claims(text, **context)]
