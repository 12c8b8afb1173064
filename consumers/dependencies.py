"""The back ends and models that the worker uses. Each model loads when it is first used."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from nightfold.consolidator.judge import Judge
from nightfold.consumers.cache import ScopeCaches
from nightfold.consumers.indexing import CachingEncoder
from nightfold.extraction.reader import Reader
from nightfold.language.encoders.base import Vectors
from nightfold.language.encoders.load import load_encoder, load_trunk
from nightfold.producers.signing import CommandKeys
from nightfold.schemas.settings.combined import Settings
from nightfold.storage.feed import Feed
from nightfold.storage.header import Editions
from nightfold.storage.ledger_tables import LedgerTables
from nightfold.storage.log import Log

if TYPE_CHECKING:
    from nightfold.language.media.models import MediaModels
    from nightfold.storage.blobs import Blobs


@dataclass
class Dependencies:
    settings: Settings
    log: Log
    feed: Feed
    editions: Editions
    tables: LedgerTables
    keys: CommandKeys
    blobs: Callable[[], "Blobs"]
    media_models: Callable[[], "MediaModels"]
    caches: ScopeCaches = field(default_factory=ScopeCaches)
    partitions: set[int] = field(default_factory=set)
    """Those that this worker has had records from since partitions last moved."""
    embedded_pictures: dict[str, dict[str, Vectors | str]] = field(default_factory=dict)
    """What a job hands to the poll loop: by memory and digest, a picture's vector or why it has none."""
    _claimed: bool = False

    @cached_property
    def encoder(self) -> CachingEncoder:
        return CachingEncoder(load_encoder(self.settings))

    @cached_property
    def reader(self) -> Reader:
        _ = self.judge  # Compiled together, so that a model cache which has served one turn can go offline.
        return Reader(load_trunk(self.settings))

    @cached_property
    def judge(self) -> Judge:
        return Judge(load_trunk(self.settings))

    def claim_store(self) -> None:
        """Record the embedding model in the store's header, before the first vectors are written."""
        if not self._claimed:
            self.editions.claim()
            self._claimed = True

    def end_batch(self) -> None:
        if "encoder" in vars(self):
            self.encoder.clear()
