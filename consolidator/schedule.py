"""Runs consolidation on a crontab schedule."""

import re
import threading
from collections.abc import Callable
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger
from apscheduler.triggers.combining import OrTrigger
from apscheduler.triggers.cron import CronTrigger

from nightfold.schemas.base import utc_now
from nightfold.schemas.errors import SetupError

_WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_WEEKDAY_RANGE = re.compile(r"(?:\*|(\d)(?:-(\d))?)(?:/([1-9]))?")
_LOOK_BACK = (timedelta(hours=1), timedelta(days=2), timedelta(days=400))


def cron_trigger(expression: str, timezone: str) -> BaseTrigger:
    """Read it as cron does. APScheduler alone counts weekdays from Monday, and wants both day fields to match."""
    try:
        zone = ZoneInfo(timezone)
    except (ZoneInfoNotFoundError, ValueError):
        raise SetupError(f"NIGHTFOLD_CONSOLIDATE_TIMEZONE is {timezone!r}. Use a name such as Europe/Berlin.") from None
    try:
        minute, hour, day, month, weekday = expression.lower().split()
        named = ",".join(map(_weekday_names, weekday.split(",")))
        either = not day.startswith("*") and not weekday.startswith("*")
        days = [(day, "*"), ("*", named)] if either else [(day, named)]
        return OrTrigger(
            [CronTrigger(minute=minute, hour=hour, day=d, month=month, day_of_week=w, timezone=zone) for d, w in days]
        )
    except ValueError as error:
        raise SetupError(
            f"NIGHTFOLD_CONSOLIDATE_CRON is {expression!r}: {error}. Give five crontab fields, such as '0 3 * * *'."
        ) from None


def _weekday_names(field: str) -> str:
    for number, name in enumerate(_WEEKDAYS):
        field = field.replace(f"-{name}", f"-{number or 7}").replace(name, str(number))
    if not (match := _WEEKDAY_RANGE.fullmatch(field)):
        raise ValueError(f"{field!r} is no weekday")
    first, step = int(match[1] or 0), int(match[3] or 1)
    last = int(match[2] or (match[1] if match[1] and not match[3] else 6))
    if not first <= last <= 7:
        raise ValueError("weekdays run from 0 (Sunday) to 7")
    return ",".join(_WEEKDAYS[number % 7] for number in range(first, last + 1, step))


def last_slot(trigger: BaseTrigger, now: datetime) -> datetime | None:
    """The latest scheduled time that is not after `now`."""
    for span in _LOOK_BACK:
        latest, slot = None, trigger.get_next_fire_time(None, now - span)
        while slot and slot <= now:
            latest, slot = slot, trigger.get_next_fire_time(None, slot + timedelta(seconds=1))
        if latest:
            return latest  # type: ignore[no-any-return]
    return None


def run_on_schedule(trigger: BaseTrigger, consolidate: Callable[[str], None], stop: threading.Event) -> None:
    """Call `consolidate` with a run id for each slot, until `stop`.

    The id comes from the slot, so two schedulers make one run. The latest slot is also run at the start: it may have
    been missed while no scheduler was up, and if it was not, its id is already known to the workers.
    """

    def run_slot() -> None:
        if slot := last_slot(trigger, utc_now()):
            consolidate(f"scheduled-{slot.astimezone(ZoneInfo('UTC')):%Y%m%dT%H%MZ}")

    scheduler = BackgroundScheduler(timezone="UTC")
    scheduler.add_job(run_slot, trigger, next_run_time=utc_now(), misfire_grace_time=None, coalesce=True)
    scheduler.start()
    stop.wait()
    scheduler.shutdown()
