"""Runs the extractor with the real default model."""

from datetime import UTC, datetime
from functools import cache

from nightfold.language.encoders.load import load_encoder
from nightfold.language.extraction.extractor import Extractor
from nightfold.language.extraction.turn import Turn
from nightfold.schemas.settings.combined import load_settings

AT = datetime(2026, 3, 2, 10, tzinfo=UTC)


@cache
def extractor():
    return Extractor(load_encoder(load_settings()))


def turn(text, *, asked=None, said=None, speaker=None):
    before = [Turn(words, role, None, AT) for words, role in ((said, "user"), (asked, "assistant")) if words]
    return Turn(text, "user", speaker, AT, before)


def claims(text, **context):
    return extractor().extract([turn(text, **context)])[0]


def texts(text, **context):
    return [claim.text for claim in claims(text, **context)]
