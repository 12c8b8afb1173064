"""The worker's loop: poll, apply, and only then commit."""

import logging
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from datetime import timedelta
from functools import partial

from nightfold.consumers.applier import Applier
from nightfold.consumers.commands.handlers import handler_of
from nightfold.consumers.commands.llm_extraction import ask_llm
from nightfold.consumers.commands.transcription import transcribe_next
from nightfold.consumers.decoding import Item, NewerCommandError, read_record, reject
from nightfold.consumers.dependencies import Dependencies
from nightfold.consumers.jobs import JobQueue
from nightfold.consumers.offsets import OffsetTracker
from nightfold.language.priority import giving_way
from nightfold.producers.wire import encode_command
from nightfold.schemas import metrics
from nightfold.schemas.base import Scope, utc_now
from nightfold.schemas.commands import Repair
from nightfold.schemas.errors import InvalidInputError, NightfoldError, UnavailableError
from nightfold.schemas.reports import OWN_FAULT, DeadLetter
from nightfold.storage.ledger_tables import seconds
from nightfold.storage.log import Delivery, OwnershipLostError, Subscription

logger = logging.getLogger(__name__)

_FIRST_BACKOFF, _LONGEST_BACKOFF = 0.1, 5.0
# Each fault of our own counts one, and each record that goes well takes a little off. Beyond the limit it is a bad
# release, which must not divert the whole topic.
_MOST_FAULTS, _FORGIVEN_PER_RECORD = 20, 0.02
_CLEANUP_SECONDS = 3600.0
_MARGIN = 4
_LLM_CALLS_AT_ONCE = 4


class Worker:
    def __init__(self, deps: Dependencies, on_progress: Callable[[], None] = lambda: None) -> None:
        self._deps, self._on_progress = deps, on_progress
        self._stop = threading.Event()
        self._to_repair: set[Scope] = set()
        self._offsets = OffsetTracker(deps.log, deps.tables, deps.settings.batch_size)
        self._batch_size = deps.settings.batch_size
        self._faults = 0.0
        self._next_cleanup = 0.0
        self.trouble: NightfoldError | None = None
        """What holds it up at present, if anything does."""
        self.halted: dict[int, NewerCommandError] = {}

    def stop(self) -> None:
        """Have `run` return once the batch in hand is committed."""
        self._stop.set()
        self._deps.log.wake()

    def run(self) -> None:
        """Outages are waited out. A SetupError ends it, with every record still in the log."""
        self._deps.keys.keep_a_copy_in(self._deps.settings.data.expanduser())
        subscription = self._deps.log.subscribe()
        queues = self._start_queues()
        backoff, rewind = _FIRST_BACKOFF, False
        try:
            while not self._stop.is_set():
                try:
                    if rewind:
                        subscription.rewind()
                        self._offsets.distrust()
                    rewind = False
                    self._turn(subscription)
                    self.trouble, backoff = None, _FIRST_BACKOFF
                except OwnershipLostError:
                    logger.info("Partitions moved during a batch; it will be delivered again")
                    self._deps.partitions.clear()
                    rewind = True
                except UnavailableError as error:
                    logger.warning("Waiting out an outage", extra={"reason": str(error)})
                    metrics.RETRIES.inc()
                    self.trouble, rewind = error, True
                    self._stop.wait(backoff)
                    backoff = min(backoff * 2, _LONGEST_BACKOFF)
        finally:
            self._stop.set()
            subscription.close()
            for queue in queues:
                queue.join(_LONGEST_BACKOFF)

    def _start_queues(self) -> list[threading.Thread]:
        deps = self._deps
        runs = [JobQueue(deps, deps.tables.recordings, transcribe_next, self._stop).run]
        if deps.settings.llm_url:
            runs.append(JobQueue(deps, deps.tables.extractions, ask_llm, self._stop, _LLM_CALLS_AT_ONCE).run)
        threads = [threading.Thread(target=run, name="nightfold-queue", daemon=True) for run in runs]
        for thread in threads:
            thread.start()
        return threads

    def _turn(self, subscription: Subscription) -> None:
        self._request_repairs()
        deliveries = subscription.poll(self._batch_size)
        if not self._offsets.holds(subscription, deliveries):
            return
        if not (items := self._read(subscription, deliveries)):
            return
        self._deps.partitions.update(item.delivery.position.partition for item in items)
        begun = {item.scope for item in items if self._offsets.may_be_begun(item.delivery)}
        applier, started = Applier(self._deps, partial(self._confirm, subscription), begun), time.monotonic()
        try:
            with metrics.BATCH_SECONDS.time(), self._deps.tables.mending() if begun else nullcontext():
                self._apply(applier, items)
            self._on_progress()
            applier.confirm()
            self._offsets.advance([item.delivery for item in items])
            subscription.commit([item.delivery for item in items])
        except (OwnershipLostError, UnavailableError) as error:
            # Kafka fences a stale worker's commits, but nothing fences its writes to the store.
            if isinstance(error, OwnershipLostError) or not _still_owns(subscription):
                self._to_repair |= applier.written
            raise
        finally:
            self._pace(len(items), time.monotonic() - started)
        if letters := [item.body.id for item in items if isinstance(item.body, DeadLetter)]:
            # The reason can quote the record, so it stays in the dead letter.
            logger.info("Malformed records were set aside", extra={"count": len(letters), "first": letters[0]})
        if scrubs := any(handler_of(item).scrubs for item in items):
            self._deps.editions.for_reading().scrub()
        if scrubs or applier.met_forgotten:
            self._deps.log.scrub()
        self._on_progress()
        self._remove_expired()

    def _confirm(self, subscription: Subscription) -> None:
        subscription.confirm()
        self._offsets.confirm()

    def _pace(self, records: int, seconds: float) -> None:
        """A batch that outlasts Kafka's patience is delivered again, and must not take as long the next time."""
        settings = self._deps.settings
        if seconds > settings.kafka_batch_timeout / _MARGIN:
            self._batch_size = max(int(records * settings.kafka_batch_timeout / _MARGIN / seconds / 2), 1)
        elif seconds < settings.kafka_batch_timeout / _MARGIN**2:
            self._batch_size = min(self._batch_size * 2, settings.batch_size)

    def _read(self, subscription: Subscription, deliveries: Sequence[Delivery]) -> list[Item]:
        items, stopped = [], set[int]()
        for delivery in giving_way(deliveries):
            partition = delivery.position.partition
            if partition in stopped:
                continue
            try:
                items.append(read_record(delivery, self._deps.settings, self._deps.keys, self._deps.blobs))
            except NewerCommandError as error:
                logger.error("A partition is stopped", extra={"reason": str(error)})
                stopped.add(partition)
                self.halted[partition] = error
                subscription.halt(partition)
                metrics.HALTED.set(len(self.halted))
            except NightfoldError:
                raise
            except Exception as error:  # noqa: BLE001
                items.append(self._fault(delivery, error))
        return items

    def _apply(self, applier: Applier, items: Sequence[Item]) -> None:
        """One record that sets off a fault, or that a model refuses, must not block the rest: halve the batch."""
        try:
            applier.apply(items)
            self._faults = max(self._faults - _FORGIVEN_PER_RECORD * len(items), 0)
        except Exception as error:
            if isinstance(error, NightfoldError) and not isinstance(error, InvalidInputError):
                raise
            if len(items) == 1:
                record, refused = items[0].delivery, isinstance(error, InvalidInputError)
                applier.apply(
                    [reject(record, str(error), self._deps.settings) if refused else self._fault(record, error)]
                )
            else:
                self._apply(applier, items[: len(items) // 2])
                self._apply(applier, items[len(items) // 2 :])

    def _fault(self, delivery: Delivery, error: Exception) -> Item:
        # An exception's own message may quote the conversation, so only its type and place are told.
        frames = [f"{frame.filename}:{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__)]
        fault = f"{type(error).__name__} at {frames[-1]}"
        logger.error("A record set off a fault", extra={"fault": fault, "frames": frames[-6:]})
        self._faults += 1
        if self._faults > _MOST_FAULTS:
            raise NightfoldError(
                f"The worker fails on record after record ({fault}) and has stopped. The log keeps them."
            )
        return reject(delivery, f"{OWN_FAULT} ({fault}). Report it, and retry after an upgrade.", self._deps.settings)

    def _request_repairs(self) -> None:
        if self._to_repair:
            key = self._deps.keys.for_signing()
            self._deps.log.append([encode_command(Repair(**scope._asdict()), key) for scope in self._to_repair])
            self._to_repair.clear()

    def _remove_expired(self) -> None:
        if time.monotonic() < self._next_cleanup:
            return
        self._next_cleanup = time.monotonic() + _CLEANUP_SECONDS
        settings, tables = self._deps.settings, self._deps.tables
        tables.outcomes.remove_up_to(seconds(utc_now() - timedelta(days=settings.outcome_days)))
        self._deps.feed.tidy()
        tables.dead_letters.remove_up_to(seconds(utc_now() - timedelta(days=settings.dead_letter_days)))


def _still_owns(subscription: Subscription) -> bool:
    try:
        subscription.confirm()
    except (OwnershipLostError, UnavailableError):
        return False
    return True
