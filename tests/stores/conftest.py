import pytest

from tests.stores.opening import open_sqlite, open_weaviate


@pytest.fixture
def sqlite_store(tmp_path):
    store = open_sqlite(tmp_path)
    yield store
    store.close()


@pytest.fixture
def weaviate_store(weaviate_settings):
    store = open_weaviate(**weaviate_settings)
    yield store
    store.close()


@pytest.fixture(params=["sqlite", pytest.param("weaviate", marks=pytest.mark.servers)])
def store(request):
    return request.getfixturevalue(f"{request.param}_store")
