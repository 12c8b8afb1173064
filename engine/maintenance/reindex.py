"""Moves the store to the configured models and analyzer, by filling its next edition beside the current one."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from nightfold.consumers.indexing import index_rows, searchable_text
from nightfold.engine.backends import Backends
from nightfold.engine.local import Engine
from nightfold.engine.maintenance.sole_writer import RESTORING, hold, release, sole_writer
from nightfold.engine.pipeline import Progress
from nightfold.language.analyzer import analyze
from nightfold.language.encoders.base import Vectors
from nightfold.schemas.base import Output
from nightfold.schemas.errors import InvalidInputError, NotFoundError, SetupError
from nightfold.schemas.stored import StoredMemory
from nightfold.storage.ledger_tables import Header
from nightfold.storage.paging import batched
from nightfold.storage.store import Record, Selection, Space

logger = logging.getLogger(__name__)

# Other processes trust the header that they have read for a second, and would find the old edition empty.
_GRACE_SECONDS = 2.0


class ReindexSummary(Output):
    embedding_model: str
    changed: bool = False
    """False if the store was on these models and this analyzer already."""
    memories: int = 0
    resumed: int = 0
    """Those of the memories that a run which was cut off had done."""


def reindex(engine: Engine, *, progress: Progress | None = None) -> ReindexSummary:
    """Run again, it resumes; set to the store's own model, it abandons what was begun. Progress counts memories."""
    backends = engine.backends
    summary = ReindexSummary(embedding_model=backends.editions.wanted.embedding_model)
    with sole_writer(backends) as (old, check):
        if old is None:
            return summary
        if old.reindexing_to == RESTORING:
            raise SetupError("A restore holds the store. If it was cut off, run it again to finish, then reindex.")
        new = backends.editions.wanted.model_copy(
            update={"edition": old.edition + 1, "image_model": old.image_model and backends.settings.image_model}
        )
        if _purpose(new) != _purpose(old) or not _same_vectors(old, new):
            _Reindex(backends, old, new, check).run(summary, progress or (lambda done, total: None))
            _finish(backends, new, check)
        elif old.reindexing_to:
            _finish(backends, old, check)
    return summary


def _purpose(header: Header) -> str:
    pictures = f", pictures by {header.image_model}" if header.image_model else ""
    return f"{header.embedding_model}, analyzer {header.analyzer}{pictures}"


def _same_vectors(old: Header, new: Header) -> bool:
    """A revision that was not recorded is taken for the pinned one."""
    revisions = {old.embedding_revision, new.embedding_revision} - {None}
    return old.embedding_model == new.embedding_model and len(revisions) <= 1


def _finish(backends: Backends, current: Header, check: Callable[[], None]) -> None:
    """Delete the other editions, and only then let workers go on: no erasure would reach those copies."""
    time.sleep(_GRACE_SECONDS)
    for number in (current.edition - 1, current.edition + 1):
        check()
        backends.base_store.edition(number).discard()
    backends.base_store.scrub()
    check()
    release(backends, current.model_copy(update={"reindexing_to": None}))


class _Reindex:
    def __init__(self, backends: Backends, old: Header, new: Header, check: Callable[[], None]) -> None:
        self._backends, self._old, self._new, self._check = backends, old, new, check
        self._source, self._target = (backends.base_store.edition(header.edition) for header in (old, new))

    def run(self, summary: ReindexSummary, progress: Progress) -> None:
        backends, purpose = self._backends, _purpose(self._new)
        # A model that cannot be had fails here, before workers are held up.
        if not _same_vectors(self._old, self._new):
            backends.encoder().passages(["Is the model there?"])
        self._check()
        if self._old.reindexing_to != purpose:
            backends.base_store.edition(self._old.edition - 1).discard()
            self._target.discard()
        hold(backends, self._old, purpose)
        states = [state for state in backends.tables.scopes.find() if not state.hashed]
        total = sum(1 for state in states for _ in self._source.find(state.scope, Selection()))
        for state in states:
            if self._old.reindexing_to == purpose:
                self._target.mend(state.scope, 0)
            for records in batched(self._source.scan(state.scope, vectors=True), backends.settings.batch_size):
                done = self._target.get(state.scope, [record.memory.id for record in records])
                if left := [record for record in records if done.get(record.memory.id) != record.memory]:
                    indexed = self._indexed(left)
                    self._check()
                    self._target.put(state.scope, indexed, state.version)
                summary.memories += len(records)
                summary.resumed += len(records) - len(left)
                progress(summary.memories, total)
        self._check()
        release(backends, self._new.model_copy(update={"reindexing_to": purpose}))
        summary.changed = True

    def _indexed(self, records: Sequence[Record]) -> list[Record]:
        """Vectors of a model that stays are kept."""
        rows = [record.memory for record in records]
        if _same_vectors(self._old, self._new):
            indexed = [Record(r.memory, analyze(searchable_text(r.memory)), r.vectors) for r in records]
        else:
            indexed = index_rows(rows, self._backends.encoder())
        for old, new in zip(records, indexed, strict=True):
            vectors = dict(new.vectors or {})
            vectors.pop(Space.IMAGE, None)
            if old.vectors and Space.IMAGE in old.vectors:
                stays = self._new.image_model == self._old.image_model
                vectors[Space.IMAGE] = old.vectors[Space.IMAGE] if stays else np.array(list(self._pictures(old.memory)))
            new.vectors = vectors
        return indexed

    def _pictures(self, row: StoredMemory) -> Iterator[Vectors]:
        for item in row.attachments:
            if item.error is None and item.media_type.startswith("image/"):
                try:
                    yield self._backends.media_models.image_vector(self._backends.blobs.get(row.scope, item.digest))
                except (InvalidInputError, NotFoundError) as error:
                    logger.warning("A picture gets no vector", extra={"memory_id": row.id, "reason": str(error)})
