"""Times as callers give them."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, time
from functools import cache
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BeforeValidator,
    TypeAdapter,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

LOCAL_TIME = "local time"
"""The validation context of a caller on this machine."""
# Weaviate indexes time as 64-bit nanoseconds.
_YEARS = range(1700, 2200)
_OTHER_NAMES = ("created_at", "time", "ts")
# A smaller number is a duration or a counter, not a Unix time.
_EARLIEST_NUMBER = 10**8


def _storable(moment: datetime) -> datetime:
    if moment.year not in _YEARS:
        raise ValueError(f"the year must be between {_YEARS.start} and {_YEARS.stop - 1}")
    return moment


def _with_zone(given: object, read: ValidatorFunctionWrapHandler, info: ValidationInfo) -> datetime:
    moment = _storable(read(given))
    if moment.tzinfo:
        return moment
    return moment.astimezone() if isinstance(given, date) or info.context == LOCAL_TIME else moment.replace(tzinfo=UTC)


def _end_of_day(given: object) -> object:
    if isinstance(given, date) and not isinstance(given, datetime):
        return datetime.combine(given, time.max)
    return f"{given}T{time.max}" if isinstance(given, str) and len(given) == 10 and given[4] == "-" else given


Moment = Annotated[datetime, WrapValidator(_with_zone)]
"""Keeps its offset, which tells the speaker's own day. Without one it is local in Python, and UTC from elsewhere."""
LastMoment = Annotated[Moment, BeforeValidator(_end_of_day)]
"""The end of a span of time: a date covers its day."""
AwareMoment = Annotated[AwareDatetime, AfterValidator(_storable)]


@cache
def _moments() -> TypeAdapter[datetime]:
    return TypeAdapter(Moment)


def time_among(fields: Mapping[str, Any]) -> object:
    """What other programs call a timestamp, if it is one."""
    for given in filter(None, map(fields.get, _OTHER_NAMES)):
        with suppress(ValueError):
            if _moments().validate_python(given).timestamp() >= _EARLIEST_NUMBER:
                return given
    return None


def check_period(since: datetime | None, until: datetime | None) -> None:
    if since and until and since > until:
        raise ValueError("since is later than until, so nothing can match. Swap them")
