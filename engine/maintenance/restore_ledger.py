"""Joins a backup's ledger to the target's. No erasure, tombstone or revocation of either side is lost."""

import json
from collections.abc import Iterable
from itertools import groupby

from nightfold.engine import keys
from nightfold.engine.backends import Backends
from nightfold.engine.maintenance.archive import LedgerEntry
from nightfold.schemas.keys import ApiKey
from nightfold.storage.checkpoints import Checkpoint
from nightfold.storage.ledger_tables import Erasure
from nightfold.storage.paging import batched
from nightfold.storage.store import Document


def join_ledger(backends: Backends, entries: Iterable[LedgerEntry], erased_since: set[str]) -> None:
    """`erased_since` has the scope keys of the users whom the target erased after the backup was made."""
    ledger, tables = backends.base_store.ledger, backends.tables
    for table, group in groupby(entries, lambda entry: entry.shelf):
        documents = (entry.document for entry in group)
        if table != tables.erasures.name:
            documents = (document for document in documents if document.owner not in erased_since)
        if table == tables.checkpoints.name:
            # Those of this very log tell the workers where to take it up. Any others would pass for a lost log.
            generations = {extent.generation for extent in backends.log.extents({}).values()}
            documents = (d for d in documents if Checkpoint.model_validate_json(d.body).generation in generations)
        for batch in batched(documents):
            own = ledger.get(table, [document.key for document in batch])
            joined = [_joined(backends, table, own[saved.key], saved) if saved.key in own else saved for saved in batch]
            ledger.put(table, [document for document in joined if document != own.get(document.key)])


def _joined(backends: Backends, table: str, own: Document, saved: Document) -> Document:
    if table == backends.tables.erasures.name:
        earlier, later = sorted((Erasure.model_validate_json(d.body) for d in (saved, own)), key=lambda e: e.at)
        later.command_ids = list(dict.fromkeys(earlier.command_ids + later.command_ids))
        return own._replace(body=later.model_dump_json(exclude_defaults=True), rank=max(own.rank, saved.rank))
    if table == backends.tables.tombstones.name:
        return saved if saved.rank > own.rank else own
    if table == keys.TABLE:
        return saved if _revoked(saved) and not _revoked(own) else own
    return own


def _revoked(document: Document) -> bool:
    return ApiKey.model_validate(json.loads(document.body)["key"]).revoked_at is not None
