import pytest

from nightfold.schemas.settings.combined import load_settings
from nightfold.storage.sqlite.store import SqliteStore


@pytest.fixture
def sqlite_store(tmp_path):
    store = SqliteStore(tmp_path, load_settings())
    yield store
    store.close()


@pytest.fixture
def weaviate_store(weaviate_settings):
    from nightfold.storage.weaviate.store import WeaviateStore

    store = WeaviateStore(load_settings(**weaviate_settings))
    yield store
    store.close()


@pytest.fixture(params=["sqlite", pytest.param("weaviate", marks=pytest.mark.servers)])
def store(request):
    return request.getfixturevalue(f"{request.param}_store")
