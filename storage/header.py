"""Keeps a process from mixing its rows with those of another model, analyzer or format."""

import time

from nightfold.schemas.errors import IncompatibleError, UnavailableError
from nightfold.storage.ledger_tables import Header, LedgerTables
from nightfold.storage.store import Store

FORMAT = 1
_TRUSTED_SECONDS = 1.0


class Editions:
    """Hands out the store's current edition, provided that this process can work with it."""

    def __init__(self, store: Store, embedding_model: str, analyzer: int, revision: str | None = None) -> None:
        self.wanted = Header(
            format=FORMAT, analyzer=analyzer, embedding_model=embedding_model, embedding_revision=revision
        )
        self._base, self._table = store, LedgerTables(store.ledger).header
        self._current: tuple[int, Store] | None = None
        self._trusted_until = 0.0
        self.holds_pictures = False

    def for_reading(self) -> Store:
        if self._current and time.monotonic() < self._trusted_until:
            return self._current[1]
        return self._checked(self._table.get("header") or self.wanted)

    def for_writing(self) -> Store:
        header = self._table.get("header") or self.wanted
        if header.reindexing_to and header.embedding_model == self.wanted.embedding_model:
            raise UnavailableError("A reindex or restore holds the store. If it was cut off, run it again to finish.")
        return self._checked(header)

    def claim(self, image_model: str | None = None) -> None:
        """Record the models with the first vectors, so that a mistyped name binds no store to itself."""
        header = self._table.get("header")
        claimed = (header or self.wanted).model_copy()
        if claimed.embedding_model == self.wanted.embedding_model:
            claimed.embedding_revision = claimed.embedding_revision or self.wanted.embedding_revision
        claimed.image_model = claimed.image_model or image_model
        self.check_image_model(image_model, claimed)
        if claimed != header:
            self._table.put(claimed)
            self._trusted_until = 0.0

    def check_image_model(self, image_model: str | None, header: Header | None = None) -> None:
        stored = (header or self._table.get("header") or self.wanted).image_model
        if image_model and stored and image_model != stored:
            raise _mismatch("image model", stored, image_model)

    def _checked(self, header: Header) -> Store:
        if header.format > FORMAT or header.analyzer > self.wanted.analyzer:
            raise IncompatibleError("The store was written by a newer Nightfold. Upgrade this one to open it.")
        if header.embedding_model != self.wanted.embedding_model:
            raise _mismatch("embedding model", header.embedding_model, self.wanted.embedding_model)
        if len({header.embedding_revision, self.wanted.embedding_revision} - {None}) > 1:
            raise IncompatibleError("The store was embedded by another revision of its model. Run `nightfold reindex`.")
        if header.analyzer != self.wanted.analyzer:
            raise IncompatibleError("The store was indexed by an older analyzer. Run `nightfold reindex`.")
        if self._current is None or self._current[0] != header.edition:
            self._current = header.edition, self._base.edition(header.edition)
        self.holds_pictures = header.image_model is not None
        self._trusted_until = time.monotonic() + _TRUSTED_SECONDS
        return self._current[1]


def _mismatch(what: str, stored: str, wanted: str) -> IncompatibleError:
    return IncompatibleError(
        f"The store's {what} is {stored}, and this process is set to {wanted}. Set "
        f"NIGHTFOLD_{what.upper().replace(' ', '_')} to the store's, or run `nightfold reindex` to move the store."
    )
