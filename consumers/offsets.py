"""Keeps the worker reading from where the store left off, and records it when the log cannot go on from there."""

import logging
import time
from collections.abc import Mapping, Sequence

from nightfold.schemas.base import utc_now
from nightfold.schemas.reports import Incident, IncidentKind
from nightfold.storage.checkpoints import Checkpoint
from nightfold.storage.ledger_tables import LedgerTables
from nightfold.storage.log import Delivery, Extent, Log, OwnershipLostError, Subscription

logger = logging.getLogger(__name__)

# No broker loses records and takes new ones within this time, so a batch that follows on needs no new look at it.
_TRUSTED_SECONDS = 1.0
_IDLE_SECONDS = 3.0


class OffsetTracker:
    def __init__(self, log: Log, tables: LedgerTables, batch_size: int) -> None:
        self._log, self._tables = log, tables
        self._batch_span = 2 * batch_size  # A transaction's marker may follow each record.
        self._begun: dict[int, int] = {}
        """By partition, how far a batch may have reached that was cut off before this worker took it up."""
        self._followed: dict[int, Checkpoint] = {}
        """By partition, the checkpoint from which this worker has been reading without a gap."""
        self._committed: dict[int, int] = {}
        """Where the log had a partition before the store sent the worker back."""
        self._looked_at = float("-inf")

    def holds(self, subscription: Subscription, deliveries: Sequence[Delivery]) -> bool:
        """Whether these are the records to apply next. If not, the subscription has been moved: poll again."""
        since_look = time.monotonic() - self._looked_at
        if not deliveries and since_look < _IDLE_SECONDS:
            return True
        if not (places := subscription.places()):
            return True
        stored = {int(key): found for key, found in self._tables.checkpoints.get_many(list(map(str, places))).items()}
        self._followed = {p: found for p, found in self._followed.items() if found == stored.get(p)}
        follows_on = all(p in self._followed and self._followed[p].offset == place for p, place in places.items())
        if since_look < _TRUSTED_SECONDS and follows_on and all(map(self._is_of_the_same_log, deliveries)):
            self._note_rereading(deliveries)
            return True
        if self._move_into_line(subscription, places, stored, bool(deliveries)):
            return False
        self._note_rereading(deliveries)
        return True

    def advance(self, deliveries: Sequence[Delivery]) -> None:
        """Once they are applied, and before they are committed."""
        moved: dict[int, Checkpoint] = {}
        for delivery in filter(self._is_of_the_same_log, deliveries):
            _, partition, offset = delivery.position
            old = moved.get(partition) or self._followed[partition]
            if offset >= old.offset:
                latest = max(delivery.appended_at, old.latest or delivery.appended_at)
                update = {"offset": offset + 1, "after_last": offset + 1, "latest": latest}
                moved[partition] = old.model_copy(update=update)
        self._tables.checkpoints.put(*moved.values())
        self._followed |= moved

    def confirm(self) -> None:
        """In a batch. Writing on to a store that was put back meanwhile would hide its gap."""
        stored = self._tables.checkpoints.get_many(list(map(str, self._followed)))
        if any(stored.get(str(partition)) != followed for partition, followed in self._followed.items()):
            raise OwnershipLostError("The store's checkpoints have changed during a batch.")

    def may_be_begun(self, delivery: Delivery) -> bool:
        return delivery.position.offset < self._begun.get(delivery.position.partition, 0)

    def distrust(self) -> None:
        """After an outage, or when partitions have moved."""
        self._followed, self._looked_at = {}, float("-inf")

    def _move_into_line(
        self, subscription: Subscription, places: Mapping[int, int], stored: dict[int, Checkpoint], in_batch: bool
    ) -> bool:
        """Return whether any partition had to be moved."""
        extents = self._log.extents({partition: found.latest for partition, found in stored.items()})
        self._looked_at = time.monotonic()
        places = {partition: place for partition, place in places.items() if partition in extents}
        first = self._first_checkpoints({p: place for p, place in places.items() if p not in stored}, extents)
        moves, changed = {}, []
        for partition, place in places.items():
            old = (stored | first)[partition]
            new, incident = old.against(extents[partition], utc_now())
            if incident:
                self._record(incident)
            if partition not in self._followed:
                self._begun[partition] = min(new.offset + self._batch_span, extents[partition].end)
            if new != old:
                moves[partition] = new.offset
            elif place > old.offset and partition not in self._followed:
                moves[partition], self._committed[partition] = old.offset, place
            elif place > old.offset:
                new = old.model_copy(update={"offset": place})
            changed += [new] * (new != old)
            stored[partition] = new
        if in_batch and changed:
            subscription.confirm()
        self._tables.checkpoints.put(*changed)
        for partition, offset in moves.items():
            subscription.seek(partition, offset)
        self._followed = stored
        return bool(moves)

    def _is_of_the_same_log(self, delivery: Delivery) -> bool:
        followed = self._followed.get(delivery.position.partition)
        return followed is not None and followed.generation == delivery.position.generation

    def _note_rereading(self, deliveries: Sequence[Delivery]) -> None:
        """A record that the log counts as applied, and the store does not, shows that the store went back."""
        for delivery in deliveries:
            _, partition, offset = delivery.position
            if offset < self._committed.pop(partition, 0) and partition in self._followed:
                self._record(self._followed[partition].incident(IncidentKind.STORE_WENT_BACK, utc_now()))

    def _record(self, incident: Incident) -> None:
        if not self._tables.incidents.get(incident.id):
            logger.error("The log and the store disagree", extra={"kind": incident.kind, "part": incident.partition})
            self._tables.incidents.put(incident)

    def _first_checkpoints(self, places: Mapping[int, int], extents: Mapping[int, Extent]) -> dict[int, Checkpoint]:
        """A store starts at the beginning. One of format 1 has only watermarks to tell how far it has come."""
        first = {partition: Checkpoint.beginning(extents[partition]) for partition in places}
        generations = {extent.generation for extent in extents.values()}
        states = self._tables.scopes.find() if places else ()
        marks = [(s, s.watermark) for s in states if s.watermark and not s.watermark_at]
        if marks := [(state, mark) for state, mark in marks if mark.generation in generations]:
            for partition, checkpoint in first.items():
                reached = max((mark.offset + 1 for _, mark in marks if mark.partition == partition), default=2**63)
                checkpoint.offset = max(extents[partition].start, min(places[partition], reached))
        # The checkpoints first: once the watermarks have times, nothing tells that the store is an old one.
        with self._tables.mending():
            self._tables.checkpoints.put(*first.values())
        own = (state for state, mark in marks if mark.partition in first)
        self._tables.scopes.put(*(s.model_copy(update={"watermark_at": utc_now()}).for_storing() for s in own))
        return first
