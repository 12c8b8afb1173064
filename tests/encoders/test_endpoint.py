"""The endpoint client, against an HTTP server on loopback that embeds with a real model."""

import base64
import json
import threading
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from pydantic import SecretStr

from nightfold.language.endpoint import Endpoint, RefusedError
from nightfold.schemas.errors import InvalidInputError, SetupError, UnavailableError
from tests.encoders.models import MINI, TEXTS, encoder

KEY = "sk-test-0123456789"
BODY = {"model": "mini", "input": ["tea"], "encoding_format": "float"}


def error(message, **fields):
    return {"error": {"message": message, **fields}}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        status, body, headers = self.server.script.pop(0) if self.server.script else (*self.answer(request), {})
        if status is None:
            return  # Hangs up.
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def answer(self, request):
        texts = request["input"]
        if self.path != "/v1/embeddings":
            return 404, {"detail": "Not Found"}
        if self.headers["Authorization"] != f"Bearer {KEY}":
            return 401, error(f"Incorrect API key provided: {self.headers['Authorization']}")
        if len(texts) > self.server.most_texts:
            return 413, error("Payload Too Large")
        if not all(texts):
            return 400, error("'$.input' is invalid.")
        if max(map(len, texts)) > self.server.most_characters:
            return 400, error("This model's maximum context length is 256 tokens. Please reduce your prompt.")
        if status := self.server.fails(texts):
            return status, error("failed to encode response: json: unsupported value: NaN")
        vectors = encoder(MINI).passages(texts)
        if self.server.plain:
            rows = (vectors * 3).tolist()
        else:
            rows = [base64.b64encode(row[: request.get("dimensions")].tobytes()).decode() for row in vectors]
        return 200, {"data": [{"index": index, "embedding": row} for index, row in enumerate(rows)][::-1]}

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.script, server.plain = [], [], False
        server.most_texts, server.most_characters = 2048, 10**6
        server.fails = lambda texts: None
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def remote(server, tmp_path):
    defaults = {"embedding_url": server.url, "embedding_api_key": KEY, "model_cache": tmp_path}
    return lambda **settings: encoder("mini", **defaults | settings)


@pytest.fixture
def pauses():
    return []


@pytest.fixture
def endpoint(server, pauses):
    endpoint = Endpoint(server.url, SecretStr(KEY), prefix="embedding", sleep=pauses.append)
    yield endpoint
    endpoint.close()


@pytest.mark.parametrize("plain", [False, True], ids=["like OpenAI", "ignoring format and dimensions"])
@pytest.mark.parametrize("dimensions", [None, 128])
def test_vectors_come_back_in_order_at_the_asked_width(server, remote, plain, dimensions):
    server.plain = plain
    vectors = remote(embedding_dimensions=dimensions, embedding_batch_size=4).passages(TEXTS[:9])
    assert vectors == pytest.approx(encoder(MINI, embedding_dimensions=dimensions).passages(TEXTS[:9]), abs=1e-5)
    assert [len(request["input"]) for request in server.requests] == [4, 4, 1]
    assert ("dimensions" in server.requests[0]) == bool(dimensions)


def test_a_request_stays_within_openais_limits(server, remote):
    assert len(remote().passages(["", *(letter + " " * 120_000 for letter in "abc")])) == 4
    assert [len(request["input"]) for request in server.requests] == [3, 1]


def test_a_long_text_is_cut_to_the_tokens_that_are_set(remote):
    text = "We talked about the weather. " * 30
    assert len(remote().chunks(text)) == 1 < len(remote(embedding_max_tokens=64).chunks(text))


def test_what_the_server_finds_too_large_goes_in_halves(server, remote):
    server.most_texts, server.most_characters = 2, 200
    long = "We talked about the weather. " * 6 + "The spare key is under the blue flowerpot. " * 4
    vectors = remote().passages([*TEXTS[:3], long])
    assert vectors[:3] == pytest.approx(encoder(MINI).passages(TEXTS[:3]), abs=1e-5)
    assert vectors[3] @ encoder(MINI).query("Where is the spare key?") > 0.3


def test_a_server_that_finds_everything_too_large_is_given_up_on(server, remote):
    server.most_characters = 0
    with pytest.raises(SetupError, match="maximum context length"):
        remote().query("tea " * 100)
    assert len(server.requests) == 11  # The whole, then two for each halving down to 12 characters.


def test_calibration_asks_the_server_only_once(server, remote):
    values = np.array([0.2, 0.8], np.float32)
    assert remote().calibrated(values) == pytest.approx(encoder(MINI).calibrated(values), abs=0.001)
    server.requests.clear()
    remote(embedding_timeout=30).calibrated(values)
    assert not server.requests


@pytest.mark.parametrize("suffix", ["/", "/embeddings"])
def test_the_url_may_be_pasted_whole(server, remote, suffix):
    assert remote(embedding_url=server.url + suffix).query("tea").shape == (384,)


def test_a_url_without_v1_is_explained(server, remote):
    with pytest.raises(SetupError, match="ends in /v1"):
        remote(embedding_url=server.url.removesuffix("/v1")).query("tea")


def test_a_bad_key_is_neither_retried_nor_shown(server, remote):
    with pytest.raises(SetupError, match="NIGHTFOLD_EMBEDDING_API_KEY") as raised:
        remote(embedding_api_key="sk-wrong").query("tea")
    assert "sk-wrong" not in str(raised.value)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "body",
    [b"<html>", [], {"data": []}, {"data": [{"embedding": "!"}]}, {"data": [{"embedding": [None]}]}, {"data": [1]}],
)
def test_an_answer_without_vectors_is_an_error(server, remote, body):
    server.script = [(200, body, {})]
    with pytest.raises(SetupError, match="NIGHTFOLD_EMBEDDING_URL"):
        remote().query("tea")


def test_retry_after_is_obeyed(server, endpoint, pauses):
    date = format_datetime(datetime.now(UTC) + timedelta(seconds=50), usegmt=True)
    asks = [{"Retry-After": "7"}, {"retry-after-ms": "250", "Retry-After": "1"}, {"Retry-After": date}]
    server.script = [(429, error("Rate limit reached"), headers) for headers in asks]
    assert endpoint.post("embeddings", BODY)["data"]
    assert pauses[:2] == [7, 0.25]
    assert 20 < pauses[2] <= 50


def test_a_long_retry_after_is_not_waited_out(server, endpoint, pauses):
    server.script = [(429, error("Rate limit reached"), {"Retry-After": "3600"})]
    with pytest.raises(UnavailableError, match="Rate limit"):
        endpoint.post("embeddings", BODY)
    assert not pauses


def test_an_outage_is_retried_with_growing_pauses(server, endpoint, pauses):
    busy = (503, {"error": "server busy"}, {"Retry-After": "soon"})
    server.script = [(None, None, {}), (502, b"<html>", {}), busy, busy]
    with pytest.raises(UnavailableError, match="503: server busy"):
        endpoint.post("embeddings", BODY)
    assert 0 < pauses[0] < pauses[1] < pauses[2] <= 2
    assert endpoint.post("embeddings", BODY)["data"]


@pytest.mark.parametrize("status", [500, 400])
def test_a_text_that_always_fails_is_bad_input_and_no_outage(server, remote, status):
    server.fails = lambda texts: "my diagnosis" in texts and status
    with pytest.raises(InvalidInputError, match=r"keeps failing on this text.*NaN") as raised:
        remote().passages(["tea", "my diagnosis", "coffee"])
    assert not raised.value.retryable
    assert "diagnosis" not in str(raised.value)
    assert len(remote().passages(["tea", "coffee"])) == 2


@pytest.mark.parametrize(("status", "kind"), [(500, UnavailableError), (400, SetupError)])
def test_no_text_is_blamed_while_all_fail(server, remote, status, kind):
    server.fails = lambda texts: status
    with pytest.raises(kind):
        remote(embedding_retries=0).query("tea")


@pytest.mark.parametrize("replicas", [2, 3, 4])
def test_no_text_is_blamed_for_one_bad_replica(server, endpoint, replicas):
    server.fails = lambda texts: len(server.requests) % replicas == 1 and 500
    assert endpoint.post("embeddings", BODY, BODY | {"input": ["probe"]})["data"]


def test_no_text_is_blamed_for_the_size_of_its_batch(server, remote):
    server.fails = lambda texts: len(texts) > 2 and 500
    assert remote().passages(TEXTS[:5]) == pytest.approx(encoder(MINI).passages(TEXTS[:5]), abs=1e-5)


def test_a_stopped_server_is_an_outage(server, endpoint):
    server.shutdown()
    server.server_close()
    with pytest.raises(UnavailableError, match="cannot be reached"):
        endpoint.post("embeddings", BODY)


def test_an_empty_account_is_not_an_outage(server, endpoint):
    server.script = [(429, error("You exceeded your current quota", code="insufficient_quota"), {})]
    with pytest.raises(SetupError, match="billing"):
        endpoint.post("embeddings", BODY)


def test_a_refusal_repeats_neither_the_key_nor_the_text(server, endpoint):
    server.script = [(400, error(f"{KEY} sent {{'type': 'missing', 'input': {{'text': 'my diagnosis'}}}}"), {})]
    with pytest.raises(RefusedError, match="missing") as raised:
        endpoint.post("embeddings", BODY)
    assert KEY not in str(raised.value)
    assert "diagnosis" not in str(raised.value)
