"""Each example, run as its first lines say. The chat endpoint is a local stand-in that keeps what it was sent."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
import time
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

import nightfold

EXAMPLES = Path(__file__).parents[2] / "examples"
ANSWER = "Run the migrations first."


@pytest.fixture
def run(tmp_path):
    def run_example(name, *arguments, **settings):
        inherited = {key: value for key, value in os.environ.items() if not key.startswith(("OPENAI_", "LANG"))}
        done = subprocess.run(
            ["node" if name.endswith(".mjs") else sys.executable, EXAMPLES / name, *arguments],
            env=inherited | {"NO_PROXY": "127.0.0.1"} | settings,
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run_example


@pytest.fixture
def endpoint():
    class Chat(BaseHTTPRequestHandler):
        def do_POST(self):
            assert self.path == "/v1/chat/completions"
            server.prompts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"])
            choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": ANSWER}}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"id": "1", "model": "m", "choices": [choice]}).encode())

    with HTTPServer(("127.0.0.1", 0), Chat) as server:
        server.prompts, server.url = [], f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_the_meal_planner_heeds_the_allergy_and_the_habit(run, endpoint):
    printed = run("meal_planner.py")
    assert run("meal_planner.py", OPENAI_BASE_URL=endpoint.url).strip() == ANSWER
    system = endpoint.prompts[0][0]["content"]
    assert system in printed
    assert re.search(r"Constraints:\n- .*peanuts", system)
    # No turn says "Monday": only the pattern that consolidation found does.
    assert any("Monday" in line and "pasta" in line for line in system.splitlines())


def test_the_task_assistant_uses_earlier_results(run, endpoint):
    assert "(none yet)" in run("task_assistant.py", "Deploy the billing service", "--result", "The disk was full.")
    assert ANSWER in run("task_assistant.py", "Deploy billing again", OPENAI_BASE_URL=endpoint.url)
    assert "The disk was full." in endpoint.prompts[0][0]["content"]
    assert ANSWER in run("task_assistant.py", "Deploy billing once more")


@pytest.mark.servers
def test_the_kafka_producer_feeds_the_worker(run, kafka_settings, weaviate_settings):
    with nightfold.connect(None, inline_worker=True, **kafka_settings, **weaviate_settings) as memory:
        memory.wait(memory.add("Hello", user_id="first"))
        run("kafka_producer.py", **{f"NIGHTFOLD_{name.upper()}": str(value) for name, value in kafka_settings.items()})
        deadline = time.monotonic() + 120
        while len(memory.turns(user_id="emma", session_id="kafka-example")) < 3 and time.monotonic() < deadline:
            time.sleep(0.2)
        assert "peanuts" in memory.search("What can't Emma eat?", user_id="emma")[0].text


@pytest.mark.skipif(not shutil.which("node"), reason="Node.js is not installed, so the JavaScript bot was not run")
def test_the_javascript_bot_against_the_service(run, endpoint, tmp_path):
    command = [sys.executable, "-m", "nightfold", "serve", "--data", tmp_path / "data", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as service:
        try:
            url = next(found[0] for line in service.stdout if (found := re.search(r"http://127\.0\.0\.1:\d+", line)))
            run = partial(run, NIGHTFOLD_API_KEY=(tmp_path / "data/serve.key").read_text().strip())
            run("support_bot.mjs", "emma", "I'm allergic to peanuts.", NIGHTFOLD_URL=url)
            assert "peanuts" in run("support_bot.mjs", NIGHTFOLD_URL=url)
            assert run("support_bot.mjs", NIGHTFOLD_URL=url, OPENAI_BASE_URL=endpoint.url).strip() == ANSWER
            assert "peanuts" in endpoint.prompts[0][0]["content"]
        finally:
            service.terminate()


def test_the_crm_listener_follows_updates_and_erasures(run, tmp_path):
    def known():
        run("crm_listener.py", "crm.json", "--once", NIGHTFOLD_DATA=str(tmp_path / "data"))
        customers = json.loads((tmp_path / "crm.json").read_text())["customers"].values()
        return {customer["user_id"]: list(customer["facts"].values()) for customer in customers}

    with nightfold.connect(tmp_path / "data") as memory:
        for user in "emma", "noah":
            memory.wait(memory.add("I live in Berlin.", user_id=user))
        assert known() == {"emma": ["I live in Berlin."], "noah": ["I live in Berlin."]}
        memory.wait(memory.add("I moved to Lisbon.", user_id="emma"))
        memory.erase(user_id="noah")
        assert known() == {"emma": ["I moved to Lisbon."]}
