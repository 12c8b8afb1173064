"""Joins a backup's ledger to the target's. No erasure, tombstone or revocation of either side is lost."""

import json
from collections.abc import Iterable
from itertools import groupby

from nightfold.engine import keys
from nightfold.engine.backends import Backends
from nightfold.engine.maintenance.archive import Shelved
from nightfold.schemas.keys import ApiKey
from nightfold.storage.checkpoints import Checkpoint
from nightfold.storage.paging import batched
from nightfold.storage.shelves import Erasure
from nightfold.storage.store import Document


def join_ledger(backends: Backends, entries: Iterable[Shelved], erased_since: set[str]) -> None:
    """`erased_since` has the scope keys of the users whom the target erased after the backup was made."""
    ledger, shelves = backends.base_store.ledger, backends.shelves
    for shelf, group in groupby(entries, lambda entry: entry.shelf):
        documents = (entry.document for entry in group)
        if shelf != shelves.erasures.name:
            documents = (document for document in documents if document.owner not in erased_since)
        if shelf == shelves.checkpoints.name:
            # Those of this very log tell the workers where to take it up. Any others would pass for a lost log.
            generations = {extent.generation for extent in backends.log.extents({}).values()}
            documents = (d for d in documents if Checkpoint.model_validate_json(d.body).generation in generations)
        for batch in batched(documents):
            own = ledger.get(shelf, [document.key for document in batch])
            joined = [_joined(backends, shelf, own[saved.key], saved) if saved.key in own else saved for saved in batch]
            ledger.put(shelf, [document for document in joined if document != own.get(document.key)])


def _joined(backends: Backends, shelf: str, own: Document, saved: Document) -> Document:
    if shelf == backends.shelves.erasures.name:
        earlier, later = sorted((Erasure.model_validate_json(d.body) for d in (saved, own)), key=lambda e: e.at)
        later.command_ids = list(dict.fromkeys(earlier.command_ids + later.command_ids))
        return own._replace(body=later.model_dump_json(exclude_defaults=True), rank=max(own.rank, saved.rank))
    if shelf == backends.shelves.tombstones.name:
        return saved if saved.rank > own.rank else own
    if shelf == keys.SHELF:
        return saved if _revoked(saved) and not _revoked(own) else own
    return own


def _revoked(document: Document) -> bool:
    return ApiKey.model_validate(json.loads(document.body)["key"]).revoked_at is not None
