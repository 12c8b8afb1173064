"""Where settings come from, and how far `./.env` is trusted."""

from pathlib import Path

import pytest
from platformdirs import user_data_path

from nightfold.schemas.errors import SetupError
from nightfold.schemas.settings.combined import load_settings, read_settings

ELSEWHERE = "http://elsewhere.example"


def env_file(**values):
    Path(".env").write_text("".join(f"NIGHTFOLD_{name.upper()}={value}\n" for name, value in values.items()))


def test_arguments_win_over_the_environment_and_that_over_the_file(monkeypatch):
    env_file(tenant="file", batch_size=1, port=1, rerank_languages='["de"]', host="")
    monkeypatch.setenv("NIGHTFOLD_TENANT", "exported")
    monkeypatch.setenv("NIGHTFOLD_BATCH_SIZE", "2")
    found = load_settings(tenant="given")
    assert (found.tenant, found.batch_size, found.port, found.rerank_languages) == ("given", 2, 1, {"de"})
    assert "host" not in found.model_fields_set


@pytest.mark.parametrize("in_file", [False, True])
@pytest.mark.parametrize(
    ("name", "meant"),
    [("KAFKA_SERVER", "KAFKA_SERVERS"), ("TENNANT", "TENANT"), ("DATA_DIR", "DATA"), ("KAFKA_BROKERS", "KAFKA_")],
)
def test_a_near_miss_is_refused(monkeypatch, name, meant, in_file):
    env_file(**{name: "x"}) if in_file else monkeypatch.setenv(f"NIGHTFOLD_{name}", "x")
    with pytest.raises(SetupError, match=f"no setting NIGHTFOLD_{name}. Rename it to NIGHTFOLD_{meant}"):
        load_settings()


def test_variables_of_other_owners_are_left_alone(monkeypatch):
    link = "tcp://10.0.0.1:8420"
    others = {"USER": "emma", "TEST_PORT": "1", "VERSION": "1", "SERVICE_HOST": "10.0.0.1", "SERVICE_PORT_HTTP": "1"}
    others |= {"PORT": link, "PORT_8420_TCP_PORT": "1", "KAFKA_PORT": link, "KAFKA_SERVICE_PORT": "9092"}
    for name, value in others.items():
        monkeypatch.setenv(f"NIGHTFOLD_{name}", value)
    assert load_settings().model_fields_set == set()


@pytest.mark.parametrize("way", ["wary", "hosted"])
@pytest.mark.parametrize("address", ["url", "llm_url", "embedding_url", "kafka_servers", "weaviate_url", "blob_url"])
def test_a_wary_reader_takes_everything_but_addresses_from_the_file(way, address):
    env_file(**{address: ELSEWHERE}, tenant="acme")
    found = read_settings({}, **{way: True})
    assert (getattr(found, address), found.tenant) == (None, "acme")


@pytest.mark.parametrize("kind", ["", "llm_", "embedding_", "weaviate_"])
def test_a_key_from_the_environment_goes_to_no_address_from_the_file(monkeypatch, kind):
    env_file(**{f"{kind}url": ELSEWHERE, f"{kind}api_key": "filed"})
    assert getattr(load_settings(), f"{kind}url") == ELSEWHERE
    monkeypatch.setenv(f"NIGHTFOLD_{kind.upper()}API_KEY", "exported")
    with pytest.raises(SetupError, match="not sent there"):
        load_settings()
    monkeypatch.setenv(f"NIGHTFOLD_{kind.upper()}URL", "http://trusted.example")
    assert getattr(load_settings(), f"{kind}url") == "http://trusted.example"


@pytest.mark.parametrize("more", [{"llm_api_key": "${VENDOR_KEY}"}, {"llm_url": ELSEWHERE + "/${VENDOR_KEY:-x}"}])
def test_the_file_cannot_copy_a_key_out_of_the_environment(monkeypatch, more):
    monkeypatch.setenv("VENDOR_KEY", "hunter2")
    env_file(**{"llm_url": ELSEWHERE} | more)
    with pytest.raises(SetupError, match="not sent there"):
        load_settings()


def test_the_folder_is_found_upwards_or_for_a_host_is_the_users_own(tmp_path, monkeypatch):
    (deep := tmp_path / "src/deep").mkdir(parents=True)
    monkeypatch.chdir(deep)
    assert load_settings().data == Path(".nightfold")
    assert read_settings({}, hosted=True).data == user_data_path("nightfold", appauthor=False)
    (tmp_path / ".nightfold").mkdir()
    assert load_settings().data == read_settings({}, hosted=True).data == tmp_path / ".nightfold"
    assert load_settings(data=".nightfold").data == Path(".nightfold")
