"""The log: an ordered, durable queue of events and commands, partitioned by user."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple, Protocol

from nightfold.schemas.errors import NightfoldError
from nightfold.schemas.receipts import Position


class OwnershipLostError(NightfoldError):
    """Another worker may have taken over the partitions. Drop the batch and poll again."""

    code = "ownership_lost"
    retryable = True


@dataclass(frozen=True, slots=True)
class Outgoing:
    user_id: str
    payload: bytes
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Delivery:
    position: Position
    appended_at: datetime
    """By the log's own clock, never the publisher's."""
    payload: bytes
    headers: Mapping[str, str] = field(default_factory=dict)


class Appended(NamedTuple):
    """Names one record. A position alone does not: a log that has lost its tail gives it out again."""

    position: Position
    at: datetime


@dataclass(frozen=True, slots=True)
class Extent:
    """What one partition holds at present."""

    log: str
    """A name that stays when the log is made anew."""
    generation: str
    partition: int
    start: int
    end: int
    newer: Appended | None
    """Its first record that is later than the time asked about."""


@dataclass(frozen=True, slots=True)
class Backlog:
    pending: int
    oldest_at: datetime | None
    workers: int | None
    """Members of the consumer group. None where there is no group to ask."""


class Subscription(Protocol):
    """One worker's share of the log, used from one thread."""

    def poll(self, limit: int) -> list[Delivery]:
        """The next records, in order within each partition. Returns as soon as there are any, or after about 1 s."""

    def confirm(self) -> None:
        """Raise OwnershipLostError unless the last poll's partitions are still this worker's. Called before writes."""

    def commit(self, deliveries: Sequence[Delivery]) -> None:
        """Mark these as applied. Raises OwnershipLostError if the partitions went elsewhere meanwhile."""

    def rewind(self) -> None:
        """Have all that was polled and not committed delivered again."""

    def places(self) -> dict[int, int]:
        """For each partition that is this worker's and not halted, the first offset that it has not committed."""

    def seek(self, partition: int, offset: int) -> None:
        """Rewind, and read this partition from there on, as far as the log still holds it."""

    def halt(self, partition: int) -> None:
        """Deliver nothing more from this partition to this worker."""

    def close(self) -> None: ...


class Log(Protocol):
    """Safe across threads. Connects on first use. Raises UnavailableError for outages, SetupError for the rest."""

    def describe(self) -> str:
        """Where it is, for people, with no credentials."""

    def append(self, records: Sequence[Outgoing]) -> list[Appended]:
        """Put each record on its user's home partition, in order. All are durable on return."""

    def home(self, user_id: str) -> int:
        """The user's partition. It never changes, even when partitions are added."""

    def subscribe(self) -> Subscription: ...

    def committed(self) -> dict[int, int]:
        """For each partition, the first offset that is not yet applied."""

    def extents(self, since: Mapping[int, datetime | None]) -> dict[int, Extent]:
        """Of every partition. `since` has the times that `Extent.newer` is asked about."""

    def backlog(self) -> Backlog: ...

    def retention(self) -> timedelta | None:
        """How long an applied record stays readable: zero if it is dropped at once, None if for ever."""

    def wake(self) -> None:
        """Have a poll of this process that is waiting return now, where the back end can."""

    def scrub(self) -> None:
        """Where applied records are dropped at once, leave no trace of them in any file."""

    def close(self) -> None: ...
