"""How far the store has followed each partition of the log, and whether the log still tells the same past."""

from datetime import datetime
from typing import Self

from nightfold.schemas.base import Output, digest
from nightfold.schemas.receipts import Position
from nightfold.schemas.reports import Incident, IncidentKind
from nightfold.storage.log import Extent


class Checkpoint(Output):
    """Kept in the store, so that it goes back with the store's rows. The log's own commits do not."""

    log: str
    generation: str
    partition: int
    offset: int = 0
    """Every record before this one is applied."""
    after_last: int = 0
    """One past the last of them. It is below `offset` where only the markers of transactions follow."""
    latest: datetime | None = None
    """When the log received the latest of them."""
    void_before: datetime | None = None
    """No record from before this time will be delivered any more."""

    @classmethod
    def beginning(cls, extent: Extent) -> Self:
        return cls(log=extent.log, generation=extent.generation, partition=extent.partition)

    def has_passed(self, position: Position, at: datetime | None) -> bool:
        """Whether this record of the partition is either applied or lost."""
        if at and self.void_before and at < self.void_before:
            return True
        behind = position.generation == self.generation and position.offset < self.offset
        return behind and (at is None or (self.latest is not None and at <= self.latest))

    def against(self, extent: Extent, now: datetime) -> tuple["Checkpoint", Incident | None]:
        """Where to go on in the log as it now is, and what was lost if that is not here."""
        first_new, void_before = (extent.newer.position.offset, extent.newer.at) if extent.newer else (extent.end, now)

        def moved_to(offset: int) -> Checkpoint:
            place = {"log": extent.log, "generation": extent.generation, "offset": offset, "after_last": offset}
            return self.model_copy(update=place | {"void_before": void_before})

        if extent.generation != self.generation:
            # Moving to a topic of another name is the operator's choice.
            replaced = self.incident(IncidentKind.LOG_REPLACED, now) if extent.log == self.log else None
            return moved_to(extent.start).model_copy(update={"latest": None}), replaced
        if extent.start > self.offset:
            return moved_to(extent.start), self.incident(IncidentKind.RECORDS_LOST, now, extent.start - self.offset)
        if extent.end < self.offset or (self.latest and first_new < self.after_last):
            resume = min(first_new, extent.end) if self.latest else extent.end
            return moved_to(resume), self.incident(IncidentKind.LOG_WENT_BACK, now)
        return self, None

    def incident(self, kind: IncidentKind, now: datetime, records: int | None = None) -> Incident:
        """Whoever finds it from this checkpoint gives it the same id."""
        name = digest(kind, self.generation, self.partition, self.offset, self.latest, self.void_before, records)
        return Incident(id=name, kind=kind, partition=self.partition, at=now, since=self.latest, records=records)
