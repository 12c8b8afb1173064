"""The worker's side of LLM extraction. The endpoint is scripted, so this says nothing about any model's quality."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import nightfold
from nightfold.engine.rebuild import rebuild
from tests.talk import USER, fact_with, facts, say


class Echo(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        said = json.loads(request["messages"][-1]["content"])["message"]
        self.server.asked.set()
        self.server.may_answer.wait()
        content = "Sure!" if self.server.rambles else json.dumps({"facts": [{"quote": said, "text": said}]})
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": content}}]}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def endpoint():
    with ThreadingHTTPServer(("127.0.0.1", 0), Echo) as server:
        server.asked, server.may_answer, server.rambles = threading.Event(), threading.Event(), False
        server.may_answer.set()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.may_answer.set()
        server.shutdown()


@pytest.fixture
def memory(endpoint, tmp_path):
    with nightfold.connect(tmp_path, llm_url=f"http://127.0.0.1:{endpoint.server_port}/v1") as client:
        yield client


def test_its_facts_join_the_same_timeline(memory):
    say(memory, "I live in Berlin.", "I moved to Lisbon.")
    assert fact_with(memory, "Berlin", "superseded").linked("superseded_by") == [fact_with(memory, "Lisbon").id]


def test_a_slow_model_holds_nothing_up_and_brings_back_no_erased_user(memory, endpoint):
    endpoint.may_answer.clear()
    receipt = memory.add("I live in Berlin.", user_id=USER)
    assert endpoint.asked.wait(60)
    assert memory.search("Berlin", user_id=USER)[0].kind == "episode"
    assert memory.outcomes(receipt)[0].status == "pending"

    memory.erase(user_id=USER)
    endpoint.may_answer.set()
    say(memory, "I play the oboe.", user="noah")
    assert memory.export(user_id=USER).memories == []


def test_bad_output_is_a_visible_failure_that_can_be_retried(memory, endpoint):
    endpoint.rambles = True
    (outcome,) = memory.wait(receipt := memory.add("I live in Berlin.", user_id=USER))
    assert (outcome.status, "not JSON" in outcome.reason, facts(memory)) == ("stored", True, [])
    assert (memory.status().healthy, memory.status().failed_extractions) == (False, 1)

    endpoint.rambles = False
    assert rebuild(memory.service, None, failed_only=True).turns == 1
    assert memory.wait(receipt)[0].reason is None
    assert fact_with(memory, "Berlin")
    assert memory.status().healthy
