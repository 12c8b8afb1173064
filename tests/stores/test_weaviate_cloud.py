"""A real server that is set up as Weaviate Cloud sets up its own. Nothing here reaches Weaviate Cloud."""

from contextlib import closing

import numpy as np
import pytest

from nightfold.schemas.base import Scope
from nightfold.schemas.errors import SetupError
from nightfold.schemas.settings.combined import load_settings
from nightfold.storage.store import Document, Revision
from nightfold.storage.weaviate.connection import _endpoints
from tests.servers.fixtures import running
from tests.servers.weaviate import Weaviate
from tests.stores.opening import open_weaviate
from tests.stores.rows import EMMA, row, unit


class LikeTheCloud(Weaviate):
    def _environment(self):
        return super()._environment() | {
            "ASYNC_INDEXING": "true",
            "DEFAULT_QUANTIZATION": "rq-8",
            "MAXIMUM_ALLOWED_TENANTS_PER_COLLECTION": "1",
            "MAXIMUM_ALLOWED_COLLECTIONS_COUNT": "2",
            "REPLICATION_MAXIMUM_FACTOR": "1",
        }


@pytest.fixture(scope="module")
def cloud():
    with running(LikeTheCloud()) as server:
        yield server


@pytest.fixture
def store(cloud):
    with closing(open_weaviate(**cloud.settings)) as store:
        yield store


@pytest.mark.parametrize(
    ("url", "grpc"),
    [
        ("https://abc.c0.europe-west3.gcp.weaviate.cloud", "grpc-abc.c0.europe-west3.gcp.weaviate.cloud"),
        ("abc.c0.europe-west3.gcp.weaviate.cloud", "grpc-abc.c0.europe-west3.gcp.weaviate.cloud"),
        ("https://abc.weaviate.network/", "abc.grpc.weaviate.network"),
    ],
)
def test_a_clusters_url_tells_its_grpc_address(url, grpc):
    http, rpc = _endpoints(load_settings(weaviate_url=url).weaviate_url, None)
    assert (http.port, http.secure) == (443, True)
    assert (rpc.host, rpc.port, rpc.secure) == (grpc, 443, True)


def test_another_host_keeps_the_usual_port():
    _, rpc = _endpoints("https://weaviate.cloud.example.com", None)
    assert (rpc.host, rpc.port) == ("weaviate.cloud.example.com", 50051)


@pytest.mark.servers
def test_what_is_written_is_found_at_once_and_exactly(store, cloud):
    random = np.random.default_rng(1)
    for version in 1, 2:
        vectors = random.standard_normal((20, 64))
        store.put(EMMA, [row(f"m{number}", chunks=[vector]) for number, vector in enumerate(vectors)], version)
        found = store.candidates(EMMA, Revision("", version), vector=unit(vectors[0])[0], limit=50).vector
        cosines = {f"m{number}": float(unit(v)[0] @ unit(vectors[0])[0]) for number, v in enumerate(vectors)}
        assert found == pytest.approx(cosines, abs=1e-5)
    with cloud.client("schema") as schemas:
        schema = schemas.get("/NightfoldMemories1").json()
    assert not schema["vectorConfig"]["text"]["vectorIndexConfig"]["rq"]["enabled"]


@pytest.mark.servers
def test_the_ledger_confirms_nothing_that_cannot_be_found_yet(store):
    vector = np.ones(64)
    with store.atomic():
        store.put(EMMA, [row("late", chunks=[vector])], 4)
        store.ledger.put("outcomes", [Document("late", "stored")])
        assert "late" in store.candidates(EMMA, Revision("", 4), vector=unit(vector)[0], limit=1).vector


@pytest.mark.servers
def test_a_usage_limit_is_final(store):
    store.ledger.put("outcomes", [Document("a", "stored")])
    store.put(EMMA, [row("a")], 1)
    with pytest.raises(SetupError, match=r"tenants count limit.*usage limit"):
        store.put(Scope("default", "noah"), [row("a")], 1)
    with pytest.raises(SetupError, match=r"collections count limit.*usage limit"):
        store.edition(2).put(EMMA, [row("a")], 1)
