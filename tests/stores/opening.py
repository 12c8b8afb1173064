"""Stores as the engine opens them."""

from nightfold.query.mirror import new_cache
from nightfold.query.stored_traits import body_format
from nightfold.schemas.settings.combined import load_settings
from nightfold.storage.sqlite.store import SqliteStore


def open_sqlite(folder, **settings):
    return SqliteStore(folder, new_cache(load_settings(**settings)), body_format())


def open_weaviate(**settings):
    from nightfold.storage.weaviate.store import WeaviateStore

    return WeaviateStore(load_settings(**settings), body_format())
