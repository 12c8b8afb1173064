"""Size, depth, rate, and the checks that keep the service's own key to this machine."""

import json
import socket

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nightfold.http.body_limits import DepthGauge
from nightfold.http.rates import rate_limiter
from tests.http.running import deployed, error_of


def answer_to_unfinished(service, path, headers, start=b"", signed=True):
    """The answer to a request whose body never ends: it can only come if the body is not waited for."""
    url = service.http.base_url
    headers = [*headers, f"Authorization: {service.http.headers['authorization']}"] if signed else headers
    lines = [f"POST {path} HTTP/1.1", f"Host: {url.host}", "Content-Type: application/json", *headers, "", ""]
    with socket.create_connection((url.host, url.port), timeout=30) as connection:
        connection.sendall("\r\n".join(lines).encode() + start)
        answer = b""
        while not answer.endswith(b"}}"):
            answer += connection.recv(4096) or pytest.fail(f"closed after {answer!r}")
    return int(answer.split()[1]), json.loads(answer.partition(b"\r\n\r\n")[2])["error"]["message"]


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    limits = {"max_request_bytes": 20_000, "max_request_events": 5, "max_attachment_bytes": 50_000}
    with deployed(tmp_path_factory.mktemp("strict"), **limits) as deployment:
        yield deployment


@pytest.mark.parametrize(
    ("path", "size", "limit"),
    [
        ("/v1/events", 20_001, "max_request_bytes"),
        ("/v1/attachments?user_id=u", 50_001, "max_attachment_bytes"),
        ("/v1/search/image", 1_000_000, "max_attachment_bytes"),
    ],
)
def test_a_declared_size_is_refused_before_any_body(strict, path, size, limit):
    status, message = answer_to_unfinished(strict, path, [f"Content-Length: {size}"])
    assert status == 413
    assert limit in message


def test_a_chunked_body_is_cut_off_at_the_limit(strict):
    chunks = (b"1000\r\n" + b" " * 0x1000 + b"\r\n") * 5
    status, message = answer_to_unfinished(strict, "/v1/events", ["Transfer-Encoding: chunked"], chunks)
    assert (status, "max_request_bytes" in message) == (413, True)


def test_depth_is_refused_from_the_first_bytes(strict):
    status, message = answer_to_unfinished(strict, "/v1/events", ["Content-Length: 10000"], b"[" * 100)
    assert (status, "max_request_depth" in message) == (413, True)


def test_too_many_events_are_refused_before_they_are_validated(strict):
    response = strict.http.post("/v1/events", json=[{}] * 6)
    assert error_of(response) == (413, "limit_exceeded")
    assert "max_request_events" in response.text


def test_a_missing_key_or_right_is_refused_before_any_body(tmp_path):
    with deployed(tmp_path) as service:
        reader = f"Authorization: {service.bearer(rights='read')['Authorization']}"
        assert answer_to_unfinished(service, "/v1/events", ["Content-Length: 99"], signed=False)[0] == 401
        assert answer_to_unfinished(service, "/v1/events", ["Content-Length: 99", reader], signed=False)[0] == 403


def depth(value):
    children = value.values() if isinstance(value, dict) else value
    return 1 + max(map(depth, children), default=0) if isinstance(value, dict | list) else 0


TRICKY = st.text('[]{}"\\a', max_size=6)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.recursive(TRICKY, lambda inner: st.lists(inner) | st.dictionaries(TRICKY, inner), max_leaves=20),
    st.integers(1, 9),
)
def test_the_gauge_agrees_with_a_parser_wherever_the_body_is_cut(value, step):
    body, gauge = json.dumps(value).encode(), DepthGauge()
    assert max(gauge.deepest(body[start : start + step]) for start in range(0, len(body), step)) == depth(value)


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "rebound.example"},
        {"host": "localhost.example"},
        {"host": "127.0.0.1.example:8420"},
        {"origin": "https://elsewhere.example"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
        {"x-forwarded-for": "203.0.113.9"},
    ],
    ids=str,
)
def test_with_the_own_key_a_foreign_host_or_origin_is_refused(strict, headers):
    assert error_of(strict.http.get("/v1/users", headers=headers)) == (403, "forbidden")


@pytest.mark.parametrize("host", ["localhost:8420", "LOCALHOST", "127.0.0.1:9", "[::1]:8420"])
def test_with_the_own_key_the_machine_itself_is_served(strict, host):
    assert strict.http.get("/v1/users", headers={"host": host, "origin": f"http://{host}"}).status_code == 200


def test_a_bucket_empties_and_fills_for_each_caller_alone(monkeypatch):
    now = [100.0]
    monkeypatch.setattr("throttled.utils.now_mono_f", lambda: now[0])
    allows = rate_limiter(2)
    assert [allows("a") for _ in range(5)] == [True] * 4 + [False]
    assert allows("b")
    now[0] += 0.5
    assert [allows("a") for _ in range(2)] == [True, False]


def test_a_key_over_its_rate_is_refused_and_others_go_on(tmp_path):
    with deployed(tmp_path, rate_limit=0.001) as service:
        busy, calm = service.bearer(), service.bearer()
        first, second = (service.http.get("/v1/me", headers=busy) for _ in range(2))

        assert (first.status_code, error_of(second)) == (200, (429, "rate_limited"))
        assert second.json()["error"]["retryable"]
        assert "retry-after" in second.headers
        assert service.http.get("/v1/me", headers=calm).status_code == 200
        assert service.http.get("/healthz").status_code == 200
