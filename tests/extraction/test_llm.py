"""The protocol and the gates, against a scripted server. These tests say nothing about any model's quality."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from nightfold.extraction.llm import ExtractionError, LlmExtractor
from nightfold.schemas.errors import UnavailableError
from nightfold.schemas.settings.llm import LlmSettings
from tests.extraction.reading import reader, turn


class Scripted(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
        if refusal := self.server.refuses(self.server.requests[-1]):
            self.send_response(refusal[0])
            self.send_header("Retry-After", "0")
            self.end_headers()
            self.wfile.write(json.dumps({"error": {"message": refusal[1]}}).encode())
            return
        content = self.server.answers.pop(0)
        self.send_response(429 if content is None else 200)
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": content}}]}).encode())


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.requests, server.refuses = [], lambda request: None
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def extract(server, text, *answers, **settings):
    server.answers = list(answers)
    url = f"http://127.0.0.1:{server.server_port}/v1"
    return LlmExtractor(LlmSettings(llm_url=url, **settings), reader()).extract(turn(text))


def stating(quote, text):
    return json.dumps({"facts": [{"quote": quote, "text": text}]})


def test_a_fact_gets_its_structure_after_a_rate_limit(server):
    (claim,) = extract(server, "hi, im based in Ghent", None, stating("based in Ghent", "I am based in Ghent."))
    assert (claim.text, claim.attribute, claim.span) == ("I am based in Ghent.", "residence", (7, 21))


def test_no_facts_is_an_answer(server):
    assert extract(server, "hello there", '```json\n{"facts": []}\n```') == []


@pytest.mark.parametrize(
    "answer",
    [
        "Sure! Here are the facts.",
        '{"facts": ["I live in Ghent"]}',
        stating("I live in Oslo", "I live in Oslo."),
        stating("I live in Ghent", "I live in Ghent with Tom."),
        stating("I live in Ghent", "I do not live in Ghent."),
    ],
)
def test_an_unusable_answer_is_a_failure(server, answer):
    with pytest.raises(ExtractionError):
        extract(server, "I live in Ghent", answer, answer)


def test_a_supposition_is_no_fact_whatever_the_model_says(server):
    assert extract(server, "Suppose I live in Oslo.", stating("I live in Oslo", "I live in Oslo.")) == []


def test_the_model_sees_no_secret_and_no_quoted_speech(server):
    extract(server, 'My password is Otter77x. She wrote "I live in Toulouse now".', '{"facts": []}')
    assert "Otter77x" not in server.requests[0]
    assert "Toulouse" not in server.requests[0]


def test_answers_are_capped_by_the_name_that_the_server_takes(server):
    def caps():
        return {name: value for name, value in json.loads(server.requests[-1]).items() if name.startswith("max_")}

    extract(server, "hello there", '{"facts": []}')
    assert caps() == {"max_tokens": 4096}
    refusal = 400, "Unsupported parameter: 'max_tokens' is not supported with this model."
    server.refuses = lambda request: '"max_tokens"' in request and refusal
    extract(server, "hello there", '{"facts": []}')
    assert caps() == {"max_completion_tokens": 4096}
    server.requests.clear()
    extract(server, "hello there", '{"facts": []}')
    assert len(server.requests) == 1


def test_a_text_that_always_fails_is_a_failed_extraction_and_an_outage_is_not(server):
    server.refuses = lambda request: "Ghent" in request and (500, "model runner has unexpectedly stopped")
    with pytest.raises(ExtractionError, match="keeps failing"):
        extract(server, "I live in Ghent", *['{"facts": []}'] * 6)
    server.refuses = lambda request: (500, "model runner has unexpectedly stopped")
    with pytest.raises(UnavailableError):
        extract(server, "I live in Ghent")


def test_a_very_long_turn_costs_few_requests_and_its_end_is_read(server):
    answers = [*['{"facts": []}'] * 7, stating("I live in Ghent", "I live in Ghent.")]
    (claim,) = extract(server, "The bridge carries its load. " * 3000 + "I live in Ghent.", *answers)
    assert claim.text == "I live in Ghent."
    assert "Ghent" in server.requests[7]


@pytest.mark.parametrize(
    ("layout", "asked"), [("json_schema", "json_schema"), ("json_object", "json_object"), ("text", None)]
)
def test_the_request_has_the_model_the_format_and_the_cap_that_are_set(server, layout, asked):
    extract(server, "hello there", '{"facts": []}', llm_model="tiny", llm_format=layout, llm_max_tokens=99)
    request = json.loads(server.requests[0])
    assert (request["model"], request["max_tokens"]) == ("tiny", 99)
    assert request.get("response_format", {}).get("type") == asked


@pytest.mark.parametrize("retries", [0, 2])
def test_an_outage_is_tried_as_often_as_is_set(server, retries):
    server.refuses = lambda request: (503, "busy")
    with pytest.raises(UnavailableError):
        extract(server, "hello there", llm_retries=retries)
    assert len(server.requests) == 1 + retries


def test_a_server_that_never_answers_is_given_up_on():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/v1"
        with pytest.raises(UnavailableError, match="Timeout"):
            LlmExtractor(LlmSettings(llm_url=url, llm_timeout=0.05, llm_retries=0), reader()).extract(
                turn("hello there")
            )
