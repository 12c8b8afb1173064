"""The processes of the Compose file and the CronJob, with their commands and settings, run without containers."""

import json
from contextlib import closing

import httpx
import pytest

import nightfold
from nightfold.schemas.errors import UnauthorizedError
from tests.deploy import files
from tests.faults.rig import PATIENCE, Rig, until
from tests.faults.workload import MODEL
from tests.servers.runners import free_port

pytestmark = pytest.mark.servers


def answer(port, path):
    try:
        return httpx.get(f"http://127.0.0.1:{port}{path}", trust_env=False, timeout=30).raise_for_status()
    except httpx.HTTPError:
        return None


def test_the_whole_system_serves_a_user_reports_its_health_and_stops(tmp_path, kafka_settings, weaviate_settings):
    # What differs from a container: the addresses, the folders, and a model that is quicker to load.
    local = {"host": "127.0.0.1", "data": tmp_path, "embedding_model": MODEL, "command_key": "test-key"}
    local |= kafka_settings | weaviate_settings
    image = files.as_settings(files.image_environment())
    del image["model_cache"]
    services = files.services("compose.yaml")
    ports = {name: free_port() for name in services}

    with closing(Rig(tmp_path, local)) as rig:
        processes = []
        for name, service in services.items():
            settings = image | files.as_settings(service["environment"]) | local
            settings |= {"port": ports[name], "metrics_port": ports[name]}
            processes.append(rig.run("nightfold", *service["command"], **settings))
        for name, port in ports.items():
            until(lambda port=port: answer(port, "/readyz"), f"the {name} is ready")
            assert answer(port, "/healthz")

        url = f"http://127.0.0.1:{ports['service']}"
        with nightfold.connect(url) as stranger, pytest.raises(UnauthorizedError):
            stranger.search("anything", user_id="emma")
        made = rig.run("nightfold", "keys", "create", "--rights", "admin", "--json")
        assert made.wait(PATIENCE) == 0, made.output()
        with nightfold.connect(url, api_key=json.loads(made.output())["key"]) as memory:
            memory.wait(memory.add("I'm allergic to peanuts.", user_id="emma"), timeout=PATIENCE)
            assert "peanuts" in memory.search("What must she avoid?", user_id="emma")[0].text

        (cron_job,) = (pod["containers"][0]["args"] for pod in files.pods() if pod.get("restartPolicy"))
        job = rig.run("nightfold", *cron_job)
        assert job.wait(PATIENCE) == 0, job.output()
        assert rig.memory.runs()[0].scopes == 1

        for port in ports.values():
            assert "nightfold_healthy 1.0" in answer(port, "/metrics").text
        assert 'route="POST /v1/search",status="200"' in answer(ports["service"], "/metrics").text
        assert 'nightfold_outcomes_total{outcome="stored"}' in answer(ports["worker"], "/metrics").text
        for process in processes:
            process.stop()
            assert "peanuts" not in process.output()
            assert all(json.loads(line)["level"] == "info" for line in process.output().splitlines())
