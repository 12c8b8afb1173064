"""The collections: their layout, and creating them when they are missing.

Each index costs every active tenant open files and every write time, so all equality filters share `facets`.
"""

import re
from enum import StrEnum
from typing import Any

from weaviate.classes.config import Configure, DataType, Property, StopwordsPreset, Tokenization
from weaviate.exceptions import UnexpectedStatusCodeError

from nightfold.schemas.errors import IncompatibleError, SetupError
from nightfold.storage.features import BM25_B, BM25_K1, SPACES
from nightfold.storage.weaviate.connection import Connection

FORMAT = 1
NONCE = "nonce"
"""A vector with no index. Changing it makes Weaviate index its object afresh."""
# Earlier servers leave a shard read-only for good once its disk has been full.
_OLDEST_SERVER = (1, 36)
_DESCRIPTION = "Nightfold, format "


class Layout(StrEnum):
    ROWS = "rows"
    LEDGER = "ledger"


class Schema:
    """One collection. Weaviate would create it with a guessed layout on a write, so every write calls `ensure`."""

    def __init__(self, connection: Connection, suffix: str, layout: Layout) -> None:
        prefix = connection.settings.weaviate_prefix
        self.name = prefix[0].upper() + prefix[1:] + suffix
        self.connection = connection
        self.spaces = SPACES if layout == Layout.ROWS else ()
        self._layout = layout
        self._known = False

    def exists(self, *, ask: bool = False) -> bool:
        """Raises if it is not one that this release can read. A yes is remembered, unless `ask`."""
        if ask or not self._known:
            with self.connection.admin() as client:
                found = client.collections.exists(self.name)
                if found:
                    self._check_format(client.collections.use(self.name).config.get(simple=True).description or "")
            self._known = found
        return self._known

    def ensure(self) -> None:
        if self.exists():
            return
        with self.connection.admin() as client:
            _check_server(client.get_meta()["version"])
            try:
                client.collections.create(self.name, **self._definition())
            except UnexpectedStatusCodeError as error:
                if self.exists():
                    return  # Another process was quicker.
                if error.status_code == 422 and "replica" in error.message:
                    said = f"Weaviate cannot create {self.name}: {error.error}."
                    raise SetupError(f"{said} Check NIGHTFOLD_WEAVIATE_REPLICATION.") from None
                raise

    def deactivate(self, tenants: list[str]) -> None:
        with self.connection.admin() as client:
            client.collections.use(self.name).tenants.deactivate(tenants)

    def is_indexing(self, tenant: str) -> bool:
        """By the status: Weaviate 1.39 gives the size of the queue as 0 here, whatever it holds."""
        with self.connection.admin() as client:
            shards = client.collections.use(self.name).with_tenant(tenant).config.get_shards()
        return any(shard.status == "INDEXING" for shard in shards)

    def drop(self, tenant: str) -> None:
        if self.exists(ask=True):
            with self.connection.admin() as client:
                self.connection.thread.confirm_write()
                client.collections.use(self.name).tenants.remove(tenant)

    def remove(self) -> None:
        self._known = False
        with self.connection.admin() as client:
            client.collections.delete(self.name)

    @property
    def properties(self) -> list[str]:
        return [each.name for each in self._definition()["properties"]]

    def _definition(self) -> dict[str, Any]:
        shared = [_text("facets", DataType.TEXT_ARRAY, filtered=True), _text("order", filtered=True), _text("body")]
        if self._layout == Layout.LEDGER:
            own = [_text("shelf"), _text("key"), _text("owner"), _number("rank")]
        else:
            terms = Property(
                name="terms", data_type=DataType.TEXT, tokenization=Tokenization.WHITESPACE, index_filterable=False
            )
            own = [_text("memory"), _number("part"), _number("version", filtered=True), terms]
        rows = self._layout == Layout.ROWS
        return {
            "description": f"{_DESCRIPTION}{FORMAT}",
            "properties": shared + own,
            "vector_config": [
                Configure.Vectors.self_provided(name=NONCE, vector_index_config=Configure.VectorIndex.none()),
                *map(_exact_index, self.spaces),
            ],
            "inverted_index_config": Configure.inverted_index(
                bm25_k1=BM25_K1, bm25_b=BM25_B, stopwords_preset=StopwordsPreset.NONE
            ),
            "multi_tenancy_config": Configure.multi_tenancy(
                enabled=rows, auto_tenant_creation=rows, auto_tenant_activation=rows
            ),
            "replication_config": Configure.replication(factor=self.connection.settings.weaviate_replication),
        }

    def _check_format(self, description: str) -> None:
        if not (found := re.fullmatch(rf"{_DESCRIPTION}(\d+)", description)):
            raise SetupError(f"Weaviate's {self.name} is not Nightfold's. Choose another NIGHTFOLD_WEAVIATE_PREFIX.")
        if int(found[1]) > FORMAT:
            raise IncompatibleError(
                f"Weaviate's {self.name} has format {found[1]}, and this release reads up to {FORMAT}. "
                "Upgrade Nightfold."
            )


def _check_server(version: str) -> None:
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_SERVER:
        raise SetupError(f"Weaviate {version} is too old. Upgrade it to {'.'.join(map(str, _OLDEST_SERVER))} or later.")


def _exact_index(space: str) -> Any:
    """Unless told not to, Weaviate Cloud quantizes new indexes, and their candidates are then approximate."""
    index = Configure.VectorIndex
    return Configure.Vectors.self_provided(name=space, vector_index_config=index.flat(quantizer=index.Quantizer.none()))


def _text(name: str, data_type: DataType = DataType.TEXT, *, filtered: bool = False) -> Property:
    return Property(
        name=name,
        data_type=data_type,
        tokenization=Tokenization.FIELD,
        index_filterable=filtered,
        index_searchable=False,
    )


def _number(name: str, *, filtered: bool = False) -> Property:
    return Property(name=name, data_type=DataType.INT, index_filterable=filtered)
