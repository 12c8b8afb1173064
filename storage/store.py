"""The store: each scope's memories, and a ledger of small documents outside any scope. It holds no policy."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple, Protocol

from nightfold.schemas.base import Output, Scope
from nightfold.schemas.stored import StoredMemory

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class Space(StrEnum):
    """What a vector was made from."""

    TEXT = "text"
    IMAGE = "image"


@dataclass(slots=True)
class Record:
    memory: StoredMemory
    terms: Sequence[str] = ()
    """The analyzer's terms, with repeats. None holds white space."""
    vectors: "Mapping[Space, NDArray[np.float32]] | None" = None
    """Unit vectors, a row for each chunk or picture. In `put`, None keeps the stored vectors and terms."""


@dataclass(frozen=True, slots=True)
class Selection:
    """Rows that meet every condition given, ordered by (`stated_at`, `id`)."""

    kinds: Collection[str] | None = None
    statuses: Collection[str] | None = None
    tags: Collection[str] | None = None
    """Any of them. See `StoredMemory.tags`."""
    after: tuple[datetime, str] | None = None
    before: tuple[datetime, str] | None = None
    newest_first: bool = False
    limit: int | None = None


class EncodedRow(NamedTuple):
    """A row as a snapshot takes it in, with nothing parsed."""

    id: str
    kind: str
    body: bytes
    """See bodies.py. Its traits are current."""
    features: bytes
    """See features.py. With vectors only if the store has `vectors_in_memory`."""


class Deletion(Output):
    """All that went between two epochs, so that a reader need not start over."""

    before: str
    after: str
    ids: list[str]


class Revision(NamedTuple):
    """How far a scope's rows have come. Readers compare it before they trust a cache."""

    epoch: str
    """Changes whenever rows are deleted."""
    version: int
    """Rises with each write: read the rows of a higher version than the cache's."""
    deletions: tuple[Deletion, ...] = ()
    """The latest few, oldest first."""

    def deleted_since(self, epoch: str) -> list[str] | None:
        """None if that is not known."""
        ids: list[str] = []
        for deletion in self.deletions:
            if deletion.before == epoch:
                epoch, ids = deletion.after, ids + deletion.ids
        return ids if epoch == self.epoch else None


class Candidates(NamedTuple):
    """Memory ids with raw scores, best first."""

    keyword: dict[str, float]
    """BM25 with k1 = 1.2, b = 0.75 and a positive IDF. Only rows that hold a term."""
    vector: dict[str, float]
    """The cosine of each row's nearest chunk."""


class Document(NamedTuple):
    key: str
    body: str
    owner: str = ""
    rank: int = 0


class Ledger(Protocol):
    """Documents by (table, key). They outlive an erasure, and reading them wakes no scope."""

    def get(self, table: str, keys: Collection[str]) -> dict[str, Document]: ...

    def put(self, table: str, documents: Sequence[Document]) -> None: ...

    def delete(self, table: str, keys: Collection[str]) -> None: ...

    def find(
        self,
        table: str,
        *,
        owner: str | None = None,
        min_rank: int | None = None,
        max_rank: int | None = None,
        descending: bool = False,
        limit: int | None = None,
    ) -> Iterator[Document]:
        """Any number of them, ordered by (rank, key). Both bounds are included."""

    def count(self, table: str, *, owner: str | None = None) -> int: ...

    def table_names(self) -> list[str]:
        """The names of the tables that hold a document."""

    def mending(self) -> AbstractContextManager[None]:
        """Meanwhile each document that this thread gets or puts is made whole, as `Store.mend` makes rows."""


class Store(Protocol):
    """Safe across threads. Connects on first use. Raises UnavailableError for outages, SetupError for the rest.

    A scope that was never written reads as empty. No call has a limit on the number of rows.
    """

    vectors_in_memory: bool
    """They are searched in a snapshot, and not on a server."""

    @property
    def ledger(self) -> Ledger: ...

    def describe(self) -> str:
        """Where it is, for people, with no credentials."""

    def atomic(self, confirm: Callable[[], None] | None = None) -> AbstractContextManager[None]:
        """Group writes into one transaction where the back end has them. Callers must not depend on it.

        Without transactions, `confirm` is called just before each request that writes, and raises to prevent it.
        """

    def mend(self, scope: Scope, version: int) -> None:
        """Before a write is repeated that a crash of the server may have torn. Rows up to `version` were confirmed."""

    def get(self, scope: Scope, ids: Collection[str]) -> dict[str, StoredMemory]: ...

    def find(self, scope: Scope, selection: Selection) -> Iterator[StoredMemory]: ...

    def scan(self, scope: Scope, *, after_version: int = 0, vectors: bool = False) -> Iterator[Record]:
        """Rows written with a higher version, with their terms, in any order."""

    def encoded_rows(self, scope: Scope, after_version: int) -> Iterator[EncodedRow]:
        """The same rows as `scan`."""

    def put(self, scope: Scope, records: Sequence[Record], version: int) -> None:
        """Insert or replace. Returns only when every row is confirmed; after an error, some may be written."""

    def delete(self, scope: Scope, ids: Collection[str]) -> None: ...

    def drop(self, scope: Scope) -> None:
        """Remove all of the scope's rows."""

    def candidates(
        self,
        scope: Scope,
        revision: Revision,
        *,
        terms: Sequence[str] = (),
        vector: "NDArray[np.float32] | None" = None,
        space: Space = Space.TEXT,
        limit: int,
        among: Collection[str] | None = None,
        facts_only: bool = False,
    ) -> Candidates:
        """The best `limit` rows by keyword and by vector, of any status, or only `among` these ids."""

    def edition(self, number: int) -> "Store":
        """The same ledger and connection over another set of rows. A re-embedding fills the next edition."""

    def discard(self) -> None:
        """Remove this edition's rows, of all scopes."""

    def scrub(self) -> None:
        """Where the back end can, leave no trace of deleted or replaced rows in any file."""

    def close(self) -> None: ...
