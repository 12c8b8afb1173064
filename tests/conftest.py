import os
import time

import pytest
from hypothesis import HealthCheck, settings

import nightfold

pytest_plugins = ["tests.servers.fixtures"]

os.environ |= {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
for name in list(os.environ):
    if name.startswith("NIGHTFOLD_") and not name.startswith("NIGHTFOLD_TEST_"):
        del os.environ[name]

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _away_from_the_checkout(tmp_path_factory, monkeypatch):
    """No test reads a developer's .env, or leaves a data folder behind."""
    monkeypatch.chdir(tmp_path_factory.mktemp("cwd"))


@pytest.fixture
def in_tokyo():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "Asia/Tokyo")
        time.tzset()
        yield
    time.tzset()


@pytest.fixture
def memory(tmp_path):
    with nightfold.connect(tmp_path / "data") as client:
        yield client


@pytest.fixture(params=["embedded", pytest.param("servers", marks=pytest.mark.servers)])
def any_settings(request):
    """Those of a folder, and those of real Kafka + Weaviate with a worker in this process."""
    if request.param == "embedded":
        return {}
    servers = request.getfixturevalue("kafka_settings") | request.getfixturevalue("weaviate_settings")
    return servers | {"inline_worker": True}


@pytest.fixture
def any_memory(any_settings, tmp_path):
    with nightfold.connect(tmp_path / "data", **any_settings) as client:
        yield client
