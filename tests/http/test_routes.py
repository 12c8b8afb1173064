"""The routes as a program in any language meets them."""

import base64

import pytest

from nightfold.http.paging import page_of
from nightfold.schemas.errors import UnavailableError
from tests.http.media import png, wav
from tests.http.running import error_of

WAIT = {"wait": True}


def say(service, user, content, **fields):
    event = {"user_id": user, "content": content, **fields}
    return service.http.post("/v1/events", params=WAIT, json=event).raise_for_status().json()


@pytest.mark.parametrize("shape", [lambda e: e, lambda e: [e], lambda e: {"events": [e]}], ids=["one", "list", "batch"])
def test_an_event_in_any_shape_becomes_searchable(service, user, shape):
    accepted = service.http.post("/v1/events", json=shape({"user_id": user, "content": "I'm allergic to peanuts."}))
    assert accepted.status_code == 202

    outcomes = service.http.post("/v1/events/outcomes", params=WAIT, json=accepted.json()).json()["items"]
    hits = service.http.post("/v1/search", json={"user_id": user, "query": "allergies"}).json()["items"]

    assert [outcome["status"] for outcome in outcomes] == ["stored"]
    assert "peanuts" in hits[0]["text"]
    assert hits[0]["explain"].keys() >= {"relevance", "decay", "heat"}


def test_messages_without_words_are_counted(service, user):
    messages = [{"type": "web_search_call"}, {"role": "user", "parts": [{"text": "Hi"}]}]
    answer = service.http.post("/v1/messages", json={"user_id": user, "messages": messages}).json()
    assert (len(answer["tickets"]), answer["skipped"]) == (1, 1)


def test_waiting_gives_each_events_outcome(service, user):
    event = {"user_id": user, "event_id": "a/b", "content": "I live in Lisbon."}
    response = service.http.post("/v1/events", params=WAIT, json=[event, event])
    later = service.http.get("/v1/events/outcome", params={"user_id": user, "event_id": "a/b"})

    assert response.status_code == 200
    assert [outcome["status"] for outcome in response.json()["outcomes"]] == ["stored", "duplicate"]
    assert later.json()["status"] == "stored"


def test_one_bad_event_is_named_and_stops_the_request(service, user):
    events = [{"user_id": user, "event_id": "good", "content": "Hello."}, {"content": "hunter2"}]
    response = service.http.post("/v1/events", json=events)
    say(service, user, "Later.")

    assert error_of(response) == (422, "invalid_input")
    assert "Event 1: user_id" in response.text
    assert [turn.text for turn in service.memory.turns(user_id=user, session_id=None)] == ["Later."]


def test_the_tenant_of_the_query_is_the_default_of_its_events(service, user):
    events = [{"user_id": user, "content": "Hello."}, {"user_id": user, "tenant": "other", "content": "Hello."}]
    tickets = service.http.post("/v1/events", params={"tenant": "acme"}, json=events).json()["tickets"]
    assert [ticket["tenant"] for ticket in tickets] == ["acme", "other"]


def test_messages_are_taken_as_a_chat_api_gives_them(service, user):
    messages = [
        {"role": "user", "content": [{"type": "text", "text": "I work at Siemens."}]},
        {"role": "assistant", "content": "Noted."},
    ]
    body = {"user_id": user, "session_id": "s/1", "messages": messages, "idempotency_key": "k"}
    first, again = (service.http.post("/v1/messages", params=WAIT, json=body).json() for _ in range(2))
    turns = service.http.get("/v1/turns", params={"user_id": user, "session_id": "s/1"}).json()["items"]

    assert [outcome["status"] for outcome in first["outcomes"] + again["outcomes"]] == ["stored"] * 2 + [
        "duplicate"
    ] * 2
    assert [(turn["role"], turn["text"]) for turn in turns] == [("user", "I work at Siemens."), ("assistant", "Noted.")]


def test_half_an_emoji_costs_only_itself(service, user):
    body = rb'{"user_id": "cut", "content": "I like tea \ud83d"}'
    service.http.post("/v1/events", params=WAIT, content=body, headers={"content-type": "application/json"})
    assert service.memory.turns(user_id="cut", session_id=None)[0].text == "I like tea \ufffd"


def test_context_counts_only_what_it_packed(service, user, monkeypatch):
    for number in range(12):
        service.memory.remember(f"Garden bed {number} holds tomatoes of variety number {number}.", user_id=user)
    counted = []
    monkeypatch.setattr(service.engine.recall, "recalled", lambda _, ids: counted.extend(ids))
    question = {"user_id": user, "query": "tomatoes in the garden", "max_tokens": 150}

    parts = service.http.post("/v1/context/parts", json=question).json()
    service.http.post("/v1/context", json=question | {"track": False})
    assert counted == []
    block = service.http.post("/v1/context", json=question).json()

    assert block["truncated"]
    assert 0 < len(block["memories"]) < len(parts["hits"])
    assert counted == [memory["id"] for memory in block["memories"]]
    candidates = service.http.post("/v1/context", json=question | {"explain": True}).json()["candidates"]
    assert {found["memory_id"] for found in candidates if found["shown"]} == set(counted)
    assert {found["reason"] for found in candidates if not found["shown"]} == {"There was no room for it."}


def test_cursors_walk_a_list_once(service, user):
    ids = [service.memory.remember(f"Locker {number} is blue.", user_id=user).id for number in range(5)]
    query, seen = {"user_id": user, "limit": 2}, []
    while True:
        page = service.http.get("/v1/memories", params=query).json()
        seen.append([memory["id"] for memory in page["items"]])
        if page["next_cursor"] is None:
            break
        query["cursor"] = page["next_cursor"]
    assert seen == [ids[:2], ids[2:4], ids[4:]]


def test_runs_are_paged_too(service, user):
    tenant = {"tenant": "paged"}
    service.http.post("/v1/events", params=tenant | WAIT, json={"user_id": user, "content": "I like tea."})
    started = [service.http.post("/v1/consolidations", params=tenant | WAIT, json={"user_id": user}) for _ in range(3)]

    first = service.http.get("/v1/consolidations", params=tenant | {"limit": 2}).json()
    second = service.http.get("/v1/consolidations", params=tenant | {"cursor": first["next_cursor"]}).json()

    assert [run["run_id"] for run in first["items"] + second["items"]] == [r.json()["run_id"] for r in started[::-1]]
    assert second["next_cursor"] is None


def test_the_turn_of_an_event_can_be_looked_up(service, user):
    say(service, user, "I play the oboe.", event_id="e 1")
    found, missing = (service.http.get("/v1/memories", params={"user_id": user, "event_id": e}) for e in ("e 1", "e2"))
    assert [(turn["kind"], turn["text"]) for turn in found.json()["items"]] == [("episode", "I play the oboe.")]
    assert missing.json()["items"] == []


@pytest.mark.parametrize(("data", "media_type"), [(png(), "image/png"), (wav(), "audio/wav")], ids=["png", "wav"])
def test_a_file_comes_back_as_what_it_is_not_what_it_claimed(service, user, data, media_type):
    query = {"user_id": user, "name": "page.html"}
    uploaded = service.http.post("/v1/attachments", params=query, content=data, headers={"content-type": "text/html"})
    file = service.http.get(f"/v1/attachments/{uploaded.json()['digest']}", params={"user_id": user})

    assert (uploaded.status_code, file.content, file.headers["content-type"]) == (201, data, media_type)
    assert file.headers["x-content-type-options"] == "nosniff"


def test_a_file_that_could_run_scripts_is_refused(service, user):
    svg = b'<svg xmlns="http://www.w3.org/2000/svg" onload="alert(1)"/>'
    assert error_of(service.http.post("/v1/attachments", params={"user_id": user}, content=svg))[1] == "invalid_input"


def test_a_picture_must_be_plain_base64(service, user):
    body = {"user_id": user, "image": "data:image/png;base64," + base64.b64encode(png()).decode()}
    assert error_of(service.http.post("/v1/search/image", json=body)) == (422, "invalid_input")


@pytest.mark.parametrize(
    ("method", "path", "body", "expected"),
    [
        ("GET", "/v1/hunter2", None, (404, "not_found")),
        ("GET", "/hunter2", None, (404, "not_found")),
        ("GET", "/console/hunter2.py", None, (404, "not_found")),
        ("GET", "/v1/search", None, (405, "method_not_allowed")),
        ("GET", "/v1/memories", None, (422, "invalid_input")),
        ("GET", "/v1/memories?user_id=", None, (422, "invalid_input")),
        ("GET", "/v1/memories?user_id=u&status=hunter2", None, (422, "invalid_input")),
        ("GET", "/v1/memories?user_id=u&cursor=hunter2", None, (422, "invalid_input")),
        ("GET", "/v1/dead-letters?cursor=hunter2", None, (422, "invalid_input")),
        ("POST", "/v1/users/erase?user_id=u&tennant=hunter2", None, (422, "invalid_input")),
        ("POST", "/v1/search", b'{"user_id": "u", "query": "x", "limit": "hunter2"}', (422, "invalid_input")),
        ("POST", "/v1/search", b'{"user_id": "u", "query": "hunter2", "limit": 201}', (413, "limit_exceeded")),
        ("POST", "/v1/search", b'{"query": "hunter2"', (400, "malformed")),
        ("POST", "/v1/search", b'{"query": "hunter2\xff"}', (400, "malformed")),
        ("POST", "/v1/search", b'{"user_id": "u", "query": "hunter2", "min_score": NaN}', (400, "malformed")),
        ("POST", "/v1/consolidations", b'{"user_id": "u", "now": "0490-08-18T00:00:00Z"}', (422, "invalid_input")),
        ("POST", "/v1/events", b"", (422, "invalid_input")),
        ("POST", "/v1/events", b'"hunter2"', (422, "invalid_input")),
        ("POST", "/v1/events", b'{"events": "hunter2"}', (422, "invalid_input")),
        ("POST", "/v1/events", b'{"user_id": "\\ud83d", "content": "hunter2"}', (422, "invalid_input")),
    ],
)
def test_errors_have_one_shape_and_echo_no_value(service, method, path, body, expected):
    response = service.http.request(method, path, content=body, headers={"content-type": "application/json"})
    assert error_of(response) == expected
    assert "hunter2" not in response.text


def test_a_wrong_method_learns_all_the_right_ones(service):
    assert service.http.post("/v1/working").headers["allow"] == "DELETE, GET, PUT"


def test_a_form_is_told_to_send_json(service):
    response = service.http.post("/v1/search", content=b"{}", headers={"content-type": "text/plain"})
    assert "Content-Type: application/json" in response.text


def test_a_bug_is_a_500_in_the_same_shape(service, monkeypatch):
    monkeypatch.setattr(service.engine.health, "status", lambda: {}["hunter2"])
    response = service.http.get("/v1/status", headers={"connection": "close"})
    assert error_of(response) == (500, "internal")
    assert "hunter2" not in response.text


def test_readiness_follows_the_store_and_liveness_does_not(service, monkeypatch):
    def down(*_):
        raise UnavailableError("db.internal is down")

    assert service.http.get("/readyz").status_code == 200
    monkeypatch.setattr(service.engine.backends.base_store.ledger, "find", down)
    response = service.http.get("/readyz")

    assert error_of(response) == (503, "unavailable")
    assert "db.internal" not in response.text
    assert service.http.get("/healthz").status_code == 200


def test_metrics_and_logs_name_routes_and_never_users(service, caplog):
    caplog.set_level("DEBUG", "uvicorn")
    service.http.get("/v1/memories/hunter2", params={"user_id": "hunter2"})
    service.http.get("/v1/hunter2")
    metrics = service.http.get("/metrics").text

    assert 'nightfold_request_seconds_count{route="GET /v1/memories/{memory_id}",status="404"}' in metrics
    assert "nightfold_lag_records" in metrics
    assert "hunter2" not in metrics + "".join(r.getMessage() for r in caplog.records if not r.name.startswith("http"))


def test_a_wait_that_runs_out_is_still_an_acceptance(service, user, monkeypatch):
    monkeypatch.setattr("nightfold.producers.outcomes.Outcomes.pending", lambda _, tickets: list(tickets))
    response = service.http.post("/v1/events", params=WAIT | {"timeout": 0}, json={"user_id": user, "content": "Hi."})
    assert (response.status_code, response.json()["outcomes"][0]["status"]) == (202, "pending")


def test_the_last_turns_of_all_sessions_can_be_read_together(service, user):
    for session in ("a", "b", None):
        say(service, user, f"Said in {session}.", session_id=session)
    turns = service.http.get("/v1/turns", params={"user_id": user, "all_sessions": True, "last": 2}).json()["items"]
    assert [turn["text"] for turn in turns] == ["Said in b.", "Said in None."]


def test_a_validation_message_is_in_the_callers_words(service):
    message = service.http.post("/v1/search", json={"user_id": 1.5}).json()["error"]["message"]
    assert message == "query: Field required; user_id: Input should be a valid string"


def test_a_store_that_goes_down_during_the_wait_does_not_cost_the_receipt(service, user, monkeypatch):
    def down(*_):
        raise UnavailableError("The store is down.")

    monkeypatch.setattr(service.engine.events, "outcomes", down)
    response = service.http.post("/v1/events", params=WAIT | {"timeout": 0.1}, json={"user_id": user, "content": "Hi."})
    assert (response.status_code, len(response.json()["tickets"])) == (202, 1)


def test_items_that_arrive_between_two_pages_make_none_repeat():
    items = list("edcba")
    first, cursor = page_of(lambda count: items[:count], str, None, 2)
    items[:0] = "zyxwvu"
    second, cursor = page_of(lambda count: items[:count], str, cursor, 2)
    assert (first, second, page_of(lambda count: items[:count], str, cursor, 2)) == ([*"ed"], [*"cb"], (["a"], None))
