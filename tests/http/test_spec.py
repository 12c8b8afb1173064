"""The OpenAPI document, and Schemathesis against it."""

import re
import subprocess
import sys
from pathlib import Path

import schemathesis

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
# A made-up ticket is never applied, so a generated time-out would only be sat out.
CONFIG = """
[parameters]
"query.timeout" = 0
"""


def test_the_document_is_valid_and_explains_every_operation(service):
    spec = schemathesis.openapi.from_url(f"{service.url}/openapi.json")
    spec.validate()
    operations = [one for methods in spec.raw_schema["paths"].values() for one in methods.values()]
    assert all(operation["description"] for operation in operations)
    assert len({operation["operationId"] for operation in operations}) == len(operations)
    assert "HTTPValidationError" not in spec.raw_schema["components"]["schemas"]


def test_schemathesis_finds_no_server_error_and_no_answer_off_the_spec(service, tmp_path):
    service.memory.wait(service.memory.add("I'm allergic to peanuts.", user_id="emma", session_id="s1"))
    (tmp_path / "schemathesis.toml").write_text(CONFIG)
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json", "--checks", CHECKS]
    bounds = ["--phases=examples,fuzzing", "--max-examples=15", "--seed=1", "--no-shrink", "--request-timeout=120"]
    command += ["--header", f"Authorization: {service.http.headers['authorization']}"]
    quiet = ["--suppress-health-check=all", "--warnings=off", "--generation-with-security-parameters=false"]

    run = subprocess.run(command + bounds + quiet, cwd=tmp_path, capture_output=True, text=True, check=False)

    assert run.returncode == 0, run.stdout + run.stderr
    assert "No issues found" in run.stdout


def test_the_manual_lists_every_route_with_its_rights(service):
    paths = service.http.get("/openapi.json").json()["paths"]
    served = {
        (f"{method.upper()} {path}", operation["x-rights"])
        for path, methods in paths.items()
        for method, operation in methods.items()
        if path.startswith("/v1/")
    }
    manual = (Path(__file__).parents[2] / "docs/http.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^\| `([A-Z]+ /v1/\S+)` \|.*\| (\w+) \|$", manual, re.MULTILINE)) == served
