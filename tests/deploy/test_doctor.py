import json
from contextlib import closing

import pytest

import nightfold
from nightfold.engine.doctor import examine, examine_service
from nightfold.schemas.settings.combined import load_settings
from nightfold.storage.store import Document
from tests.faults.workload import MODEL
from tests.servers.runners import free_port
from tests.stores.opening import open_sqlite


def findings(**overrides):
    return examine(load_settings(**{"embedding_model": MODEL} | overrides))


def said(found, status):
    return {
        subject: " ".join(f.message for f in found if (f.subject, f.status) == (subject, status))
        for subject in {finding.subject for finding in found if finding.status == status}
    }


def test_a_mistyped_folder_is_named_and_not_made(tmp_path):
    found = findings(data=tmp_path / "typo")
    assert "There is no store" in said(found, "warning")["folder"]
    assert "384 dimensions" in said(found, "ok")["model"]
    assert not (tmp_path / "typo").exists()


def test_a_folder_is_in_order(tmp_path):
    with closing(open_sqlite(tmp_path)) as store:
        store.ledger.put("filler", [Document("1", "{}")])
    found = findings(data=tmp_path)
    assert [finding.subject for finding in found] == ["folder", "model", "log", "store", "attachments"]
    assert not said(found, "failed")
    assert "384 dimensions" in said(found, "ok")["model"]


def test_every_fault_is_told_and_not_only_the_first(tmp_path):
    (tmp_path / "file").touch()
    failed = said(findings(data=tmp_path / "file" / "data", embedding_model=str(tmp_path / "absent")), "failed")
    assert failed.keys() >= {"folder", "model", "log", "store"}
    assert "NIGHTFOLD_DATA" in failed["folder"]
    assert "does not exist" in failed["model"]


def test_zeros_in_the_middle_of_the_store_fail_and_name_restore(tmp_path):
    with closing(open_sqlite(tmp_path)) as store:
        store.ledger.put("filler", [Document(str(number), json.dumps("x" * 2000)) for number in range(1000)])
    with (tmp_path / "store.db").open("r+b") as file:
        file.seek(file.seek(0, 2) // 2)
        file.write(bytes(400_000))
    assert "nightfold restore" in said(findings(data=tmp_path), "failed")["store"]


def test_with_no_server_up_it_still_prints_what_to_ask_for():
    found = findings(
        kafka_servers=f"127.0.0.1:{free_port()}",
        kafka_topic="acme.memory",
        kafka_group="it's ours",
        kafka_security="SASL_PLAINTEXT",
        kafka_username="agent",
        kafka_password="hunter2",
        weaviate_url=f"http://127.0.0.1:{free_port()}",
        weaviate_grpc=f"127.0.0.1:{free_port()}",
    )
    assert said(found, "failed").keys() == {"log", "store"}
    commands = "\n".join(command for finding in found for command in finding.commands)
    for part in ("--topic acme.memory.meta", "LogAppendTime", "User:agent", "--group 'it'\"'\"'s ours'"):
        assert part in commands
    assert "hunter2" not in repr(found)


def test_a_service_that_is_down_is_named():
    with nightfold.connect(f"http://127.0.0.1:{free_port()}") as memory:
        assert said(examine_service(memory.status), "failed").keys() == {"service"}


@pytest.mark.servers
def test_real_servers_pass_with_warnings_of_what_is_missing(kafka_settings, weaviate_settings):
    found = findings(**kafka_settings, **weaviate_settings)
    assert said(found, "ok").keys() == {"model", "log", "changes", "store"}
    assert "users on 12 of 12 partitions" in said(found, "ok")["log"]
    assert "NIGHTFOLD_BLOB_URL" in said(found, "warning")["attachments"]
    assert "No worker is running" in said(found, "warning")["log"]


@pytest.mark.servers
def test_a_wrong_grpc_port_is_found(weaviate_settings, tmp_path):
    found = findings(**weaviate_settings | {"weaviate_grpc": f"127.0.0.1:{free_port()}"}, data=tmp_path)
    assert "NIGHTFOLD_WEAVIATE_GRPC" in said(found, "failed")["store"]
