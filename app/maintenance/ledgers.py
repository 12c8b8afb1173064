"""Joins a backup's ledger to the target's. No erasure, tombstone or revocation of either side is lost."""

import json
from collections.abc import Iterable
from itertools import groupby

from nightfold import keys
from nightfold.engine.backends import Backends
from nightfold.maintenance.archive import Shelved
from nightfold.schemas.receipts import Position
from nightfold.storage.paging import batched
from nightfold.storage.shelves import Erasure, Verdict
from nightfold.storage.sqlite.log import SqliteLog
from nightfold.storage.store import Document


class Positions:
    """Tells which of a backup's log positions may stand in the target."""

    def __init__(self, engine: Backends) -> None:
        self._unapplied = engine.log.committed() if isinstance(engine.log, SqliteLog) else {}

    def may_recur(self, position: Position) -> bool:
        """A folder that is an older copy gives these to new records, which would then pass for applied.

        Kafka never does: a topic that is made anew has another generation.
        """
        return position.offset >= self._unapplied.get(position.partition, position.offset + 1)

    def watermark(self, own: Position | None, saved: Position | None) -> Position | None:
        """The target's own stands, but for a later one in the same log."""
        if saved is None or self.may_recur(saved):
            return own
        return saved if own is None or (own[:2] == saved[:2] and own.offset < saved.offset) else own


def join_ledger(engine: Backends, entries: Iterable[Shelved], erased_since: set[str], positions: Positions) -> None:
    """`erased_since` has the scope keys of the users whom the target erased after the backup was made."""
    ledger, shelves = engine.base_store.ledger, engine.shelves
    for shelf, group in groupby(entries, lambda entry: entry.shelf):
        documents = (entry.document for entry in group)
        if shelf != shelves.erasures.name:
            documents = (document for document in documents if document.owner not in erased_since)
        if shelf == shelves.verdicts.name:
            documents = (d for d in documents if not positions.may_recur(Verdict.model_validate_json(d.body).position))
        for batch in batched(documents):
            own = ledger.get(shelf, [document.key for document in batch])
            joined = [_joined(engine, shelf, own[saved.key], saved) if saved.key in own else saved for saved in batch]
            ledger.put(shelf, [document for document in joined if document != own.get(document.key)])


def _joined(engine: Backends, shelf: str, own: Document, saved: Document) -> Document:
    if shelf == engine.shelves.erasures.name:
        earlier, later = sorted((Erasure.model_validate_json(d.body) for d in (saved, own)), key=lambda e: e.at)
        later.command_ids = list(dict.fromkeys(earlier.command_ids + later.command_ids))
        return own._replace(body=later.model_dump_json(exclude_defaults=True), rank=max(own.rank, saved.rank))
    if shelf == engine.shelves.tombstones.name:
        return saved if saved.rank > own.rank else own
    if shelf == keys.SHELF:
        return saved if _revoked(saved) and not _revoked(own) else own
    return own


def _revoked(document: Document) -> bool:
    return keys.ApiKey.model_validate(json.loads(document.body)["key"]).revoked_at is not None
