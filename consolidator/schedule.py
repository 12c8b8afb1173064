"""Runs consolidation on a crontab schedule."""

import re
import threading
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger
from cronsim import CronSim, CronSimError

from nightfold.schemas.base import utc_now
from nightfold.schemas.errors import SetupError

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
# Sunday is day 0, and day 7 where it ends a range that another day begins.
_UNTIL_SUNDAY = re.compile(r"(?<!sun)(?<!0)-sun")
_LOOK_BACK = (timedelta(hours=1), timedelta(days=2), timedelta(days=400))


class Crontab(BaseTrigger):  # type: ignore[misc]
    """As in Debian's cron, a time of day that the clocks repeat is one slot, and one that they skip follows the gap."""

    def __init__(self, expression: str, zone: ZoneInfo) -> None:
        self._expression, self._zone = expression, zone

    def slots_after(self, moment: datetime) -> Iterator[datetime]:
        """In UTC, since two times of one zone compare by the wall clock, which runs through an autumn hour twice."""
        slots = (slot.astimezone(UTC) for slot in CronSim(self._expression, moment.astimezone(self._zone)))
        return (slot for slot in slots if slot > moment.astimezone(UTC))

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime | None:
        return next(self.slots_after(previous_fire_time or now.astimezone(UTC) - timedelta.resolution), None)


def cron_trigger(expression: str, timezone: str) -> Crontab:
    try:
        zone = ZoneInfo(timezone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise SetupError(f"NIGHTFOLD_CONSOLIDATE_TIMEZONE is {timezone!r}. Use a name such as Europe/Berlin.") from None
    written = expression.strip().lower()
    fields = _NICKNAMES.get(written) or _UNTIL_SUNDAY.sub("-7", written)
    try:
        if len(fields.split()) != 5:
            raise CronSimError("Wrong number of fields")
        CronSim(fields, utc_now())
    except CronSimError as error:
        raise SetupError(
            f"NIGHTFOLD_CONSOLIDATE_CRON is {expression!r}: {str(error).lower()}. "
            "Give five crontab fields, such as '0 3 * * *', or a name such as '@daily'."
        ) from None
    return Crontab(fields, zone)


def last_slot(trigger: Crontab, now: datetime) -> datetime | None:
    """The latest scheduled time that is not after `now`."""
    now = now.astimezone(UTC)
    for span in _LOOK_BACK:
        if latest := max(takewhile(lambda slot: slot <= now, trigger.slots_after(now - span)), default=None):
            return latest
    return None


def run_on_schedule(trigger: Crontab, consolidate: Callable[[str], None], stop: threading.Event) -> None:
    """Call `consolidate` with a run id for each slot, until `stop`.

    The id comes from the slot, so two schedulers make one run. The latest slot is also run at the start: it may have
    been missed while no scheduler was up, and if it was not, its id is already known to the workers.
    """

    def run_slot() -> None:
        if slot := last_slot(trigger, utc_now()):
            consolidate(f"scheduled-{slot:%Y%m%dT%H%MZ}")

    scheduler = BackgroundScheduler(timezone="UTC")
    scheduler.add_job(run_slot, trigger, next_run_time=utc_now(), misfire_grace_time=None, coalesce=True)
    scheduler.start()
    stop.wait()
    scheduler.shutdown()
