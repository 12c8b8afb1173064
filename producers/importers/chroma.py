"""A Chroma folder: each document of each collection is a fact."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from nightfold.producers.importers.aliases import field_named, renamed
from nightfold.producers.importers.items import Place, Row
from nightfold.schemas.errors import InvalidInputError, missing_extra

DATABASE = "chroma.sqlite3"
_PAGE = 1000
_FIELDS = ("user_id", "timestamp")


def read_chroma(folder: Path, progress: Callable[[int, int], None] | None = None) -> Iterator[Row]:
    if not (folder / DATABASE).is_file():
        raise InvalidInputError(f"The folder holds no {DATABASE}. Name a Chroma folder, or one file.")
    try:
        import chromadb
        from chromadb.config import Settings
        from chromadb.errors import ChromaError
    except ImportError:
        raise missing_extra("Importing a Chroma folder", "chroma") from None
    with TemporaryDirectory() as copy:
        try:
            _copy_database(folder / DATABASE, Path(copy, DATABASE))
            # Its declared type lacks the `close` that the client has.
            opened: Any = chromadb.PersistentClient(copy, Settings(anonymized_telemetry=False))
            with opened as client:
                yield from _documents(client.list_collections(), progress)
        except (sqlite3.Error, ChromaError) as error:
            raise InvalidInputError(f"Chroma's database cannot be read: {error}") from None


def _copy_database(original: Path, copy: Path) -> None:
    """Chroma migrates whatever it opens, which could lock an older release out of its own folder."""
    with (
        closing(sqlite3.connect(f"{original.resolve().as_uri()}?mode=ro", uri=True)) as source,
        closing(sqlite3.connect(copy)) as target,
    ):
        source.execute("SELECT count(*) FROM collections")
        source.backup(target)


def _documents(collections: Any, progress: Callable[[int, int], None] | None) -> Iterator[Row]:
    done, total = 0, sum(collection.count() for collection in collections)
    for collection in collections:
        for offset in range(0, collection.count(), _PAGE):
            page = collection.get(limit=_PAGE, offset=offset, include=["documents", "metadatas"])
            for number, found in enumerate(zip(page["ids"], page["documents"], page["metadatas"], strict=True), 1):
                place = Place(within=f"collection {collection.name}, document {offset + number}")
                yield Row(place, _fields(collection.name, *found), is_fact=True)
            done += len(page["ids"])
            if progress:
                progress(done, total)


def _fields(collection: str, document_id: str, document: str | None, stored: dict[str, Any] | None) -> dict[str, Any]:
    metadata = dict(stored or {})
    # mem0 keeps its text in the metadata and leaves the document empty.
    text = document or metadata.pop("data", None)
    own = {name: metadata.pop(name) for name in list(metadata) if field_named(name) in _FIELDS}
    own |= {name: metadata.pop(name) for name in ("updated_at", "hash") if name in metadata}
    return renamed(own) | {"id": document_id, "content": text, "metadata": {"collection": collection} | metadata}
