"""Opens the back ends and models that the settings name, each when it is first used."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

from nightfold.producers.signing import CommandKeys
from nightfold.schemas.settings.combined import Settings
from nightfold.storage.feed import Feed, LedgerFeed
from nightfold.storage.header import Editions
from nightfold.storage.ledger_tables import LedgerTables
from nightfold.storage.log import Log
from nightfold.storage.store import Store

if TYPE_CHECKING:
    from nightfold.consumers.dependencies import Dependencies
    from nightfold.language.encoders.base import Encoder, Reranker
    from nightfold.language.media.models import MediaModels
    from nightfold.query.mirror import Mirror
    from nightfold.query.searcher import Searcher
    from nightfold.storage.blobs import Blobs
    from nightfold.storage.kafka.log import KafkaLog
    from nightfold.storage.snapshots import SnapshotCache

Made = TypeVar("Made")


class _Once(Generic[Made]):
    """`functools.cached_property`, but made only once even when threads race for it."""

    def __init__(self, make: Callable[[Any], Made]) -> None:
        self._make, self._name = make, make.__name__

    def __get__(self, backends: "Backends", owner: type) -> Made:
        with backends.lock:
            if self._name not in vars(backends):
                vars(backends)[self._name] = self._make(backends)
            made: Made = vars(backends)[self._name]
            return made


class Backends:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.lock = settings, threading.RLock()
        _ = settings.policies  # A mistake in the file shows at once.
        self.folder = settings.data.expanduser().absolute()

    @_Once
    def log(self) -> Log:
        if self.settings.kafka_servers:
            from nightfold.storage.kafka.log import KafkaLog

            return KafkaLog(self.settings)
        from nightfold.storage.sqlite.log import SqliteLog

        return SqliteLog(self.folder)

    @_Once
    def base_store(self) -> Store:
        """Not checked against the store's model. For the ledger, and for maintenance."""
        from nightfold.query.stored_traits import body_format

        if self.settings.weaviate_url:
            from nightfold.storage.weaviate.store import WeaviateStore

            return WeaviateStore(self.settings, body_format())
        from nightfold.storage.sqlite.store import SqliteStore

        return SqliteStore(self.folder, self.mirrors, body_format())

    @_Once
    def mirrors(self) -> "SnapshotCache[Mirror]":
        from nightfold.query.mirror import new_cache

        return new_cache(self.settings)

    @_Once
    def tables(self) -> LedgerTables:
        return LedgerTables(self.base_store.ledger)

    @_Once
    def feed(self) -> Feed:
        if self.settings.kafka_servers:
            return cast("KafkaLog", self.log).feed
        return LedgerFeed(self.base_store.ledger, self.settings.changes_days)

    @_Once
    def command_keys(self) -> CommandKeys:
        return CommandKeys(self.settings, lambda: self.tables)

    @_Once
    def editions(self) -> Editions:
        from nightfold.language.analyzer import VERSION
        from nightfold.language.encoders.load import model_identity
        from nightfold.language.hub import revision_of

        revision = None if self.settings.embedding_url else revision_of(self.settings.embedding_model)
        return Editions(self.base_store, model_identity(self.settings), VERSION, revision)

    @property
    def store(self) -> Store:
        """The current edition. Raises IncompatibleError if it was made with another model."""
        return self.editions.for_reading()

    @_Once
    def blobs(self) -> "Blobs":
        from nightfold.storage.blobs import Blobs

        return Blobs(self.settings.blob_url or self.folder / "blobs")

    @_Once
    def media_models(self) -> "MediaModels":
        from nightfold.language.media.models import MediaModels

        return MediaModels(self.settings)

    def encoder(self) -> "Encoder":
        from nightfold.language.encoders.load import load_encoder

        return load_encoder(self.settings)

    def reranker(self) -> "Reranker":
        from nightfold.language.encoders.load import load_reranker

        return load_reranker(self.settings)

    _searching: "tuple[Store, Searcher] | None" = None

    @property
    def searcher(self) -> "Searcher":
        store = self.store
        if self._searching is None or self._searching[0] is not store:
            from nightfold.query.searcher import Searcher

            self._searching = (
                store,
                Searcher(store, self.tables, self.mirrors, self.settings, self.encoder, self.reranker),
            )
        return self._searching[1]

    def worker_dependencies(self) -> "Dependencies":
        from nightfold.consumers.dependencies import Dependencies

        return Dependencies(
            self.settings,
            self.log,
            self.feed,
            self.editions,
            self.tables,
            self.command_keys,
            lambda: self.blobs,
            lambda: self.media_models,
        )

    def close(self) -> None:
        for name in "log", "base_store":
            if opened := vars(self).get(name):
                opened.close()
