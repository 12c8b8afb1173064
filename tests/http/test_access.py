"""What a key cannot reach. The calls are checked against the spec, so a new route cannot be left out."""

import base64
import json
from types import SimpleNamespace

import pytest

from nightfold.storage.log import Outgoing
from tests.http.media import png
from tests.http.running import deployed, error_of

SECRET = "zanzibar"


def seed(service, tenant, user, word):
    """Gives a user one of everything."""
    headers, query = service.bearer(tenant), {"user_id": user}

    def post(path, **arguments):
        return service.http.post(f"/v1/{path}", headers=headers, **arguments).raise_for_status().json()

    broken = {"tenant": tenant, "user_id": user, "event_id": "bad", "role": "narrator", "content": word}
    service.engine.backends.log.append([Outgoing(user, json.dumps(broken).encode())] * 2)
    event = {"user_id": user, "event_id": "e1", "session_id": "s", "content": f"I live in {word}."}
    receipt = post("events", params={"wait": True}, json=[event, event])
    service.http.put("/v1/working", headers=headers, json=query | {"session_id": "s", "name": "n", "value": word})
    letters = [letter.id for letter in service.engine.dead_letters.latest(tenant, 10) if letter.user_id == user]
    return SimpleNamespace(
        tenant=tenant,
        user=user,
        receipt={"tickets": receipt["tickets"]},
        fact=post("memories", json=query | {"text": f"The password hint is {word}.", "key": "k"})["id"],
        file=post("attachments", params=query, content=png(shade=len(word)))["digest"],
        run=post("consolidations", params={"wait": True}, json=query)["run_id"],
        letter=letters[0],
        spare_letter=letters[1],
    )


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with deployed(tmp_path_factory.mktemp("access"), require_keys=True) as service:
        victim, neighbour = seed(service, "acme", "ben", SECRET), seed(service, "acme", "emma", "Oslo")
        seed(service, "rival", "ben", "Paris")
        yield SimpleNamespace(service=service, victim=victim, neighbour=neighbour)


def calls(target):
    """For each operation, a request that reads or changes what is the target's."""
    user = {"user_id": target.user}
    session = user | {"session_id": "s"}
    question = user | {"query": "where do I live, password hint"}
    fact = f"memories/{target.fact}"
    return {
        "search": ("POST", "search", {}, question),
        "search_by_image": ("POST", "search/image", {}, user | {"image": base64.b64encode(png()).decode()}),
        "context": ("POST", "context", {}, question | session),
        "context_parts": ("POST", "context/parts", {}, question | session),
        "count_recalls": ("POST", "recalls", {}, user | {"memory_ids": [target.fact]}),
        "publish_events": ("POST", "events", {}, user | {"tenant": target.tenant, "content": "Planted."}),
        "add_messages": ("POST", "messages", {}, user | {"messages": "Planted."}),
        "read_outcomes": ("POST", "events/outcomes", {}, target.receipt),
        "read_outcome": ("GET", "events/outcome", user | {"event_id": "bad"}, None),
        "explain_event": ("GET", "events/explanation", user | {"event_id": "e1"}, None),
        "get_profile": ("GET", "profile", user, None),
        "list_changes": ("GET", "changes", user, None),
        "remember": ("POST", "memories", {}, user | {"text": "Planted.", "key": "k"}),
        "list_memories": ("GET", "memories", user, None),
        "get_memory": ("GET", fact, user, None),
        "update_memory": ("PATCH", fact, user, {"pinned": True}),
        "get_history": ("GET", f"{fact}/history", user, None),
        "preview_restore": ("GET", f"{fact}/restore/preview", user, None),
        "restore_memory": ("POST", f"{fact}/restore", user, None),
        "forget_memory": ("DELETE", fact, user, None),
        "list_turns": ("GET", "turns", session, None),
        "list_working_values": ("GET", "working", session, None),
        "set_working_value": ("PUT", "working", {}, session | {"name": "n", "value": "Planted."}),
        "delete_working_value": ("DELETE", "working", session | {"name": "n"}, None),
        "upload_attachment": ("POST", "attachments", user, png()),
        "download_attachment": ("GET", f"attachments/{target.file}", user, None),
        "export_user": ("GET", "users/export", user, None),
        "import_user": ("POST", "users/import", user, {"memories": []}),
        "consolidate": ("POST", "consolidations", {}, user),
        "get_consolidation": ("GET", f"consolidations/{target.run}", {}, None),
        "preview_undo": ("GET", f"consolidations/{target.run}/undo/preview", {}, None),
        "undo_consolidation": ("POST", f"consolidations/{target.run}/undo", {}, None),
        "retry_dead_letter": ("POST", f"dead-letters/{target.letter}/retry", {"all_tenants": True}, None),
        "discard_dead_letter": ("DELETE", f"dead-letters/{target.spare_letter}", {"all_tenants": True}, None),
        "erase_user": ("POST", "users/erase", user, None),
    }


# These name no target: they answer with what the caller may see.
LISTS = {
    "list_users": ("GET", "users", {}, None),
    "list_consolidations": ("GET", "consolidations", {}, None),
    "list_dead_letters": ("GET", "dead-letters", {"all_tenants": True}, None),
    "get_identity": ("GET", "me", {}, None),
    "get_policy": ("GET", "policy", {}, None),
    "get_status": ("GET", "status", {}, None),
}


def send(service, headers, call, **more):
    method, path, query, body = call
    content = {"content": body} if isinstance(body, bytes) else {"json": body}
    return service.http.request(method, f"/v1/{path}", params=query | more, headers=headers, **content)


def rights_in_spec(service):
    paths = service.http.get("/openapi.json").json()["paths"]
    operations = [one for path, methods in paths.items() if path.startswith("/v1/") for one in methods.values()]
    return {operation["operationId"]: operation["x-rights"] for operation in operations}


@pytest.fixture
def untouched(world):
    def held():
        export = send(world.service, admin, calls(world.victim)["export_user"]).json()
        return export | {"exported_at": None}, send(
            world.service, admin, calls(world.victim)["get_consolidation"]
        ).json()

    admin = world.service.bearer("acme")
    before = held()
    assert SECRET in str(before)
    yield
    assert held() == before


def test_every_operation_is_tried_here_and_needs_a_key(world):
    tried = calls(world.victim) | LISTS
    assert tried.keys() == rights_in_spec(world.service).keys()
    assert {error_of(send(world.service, {}, call)) for call in tried.values()} == {(401, "unauthorized")}


def test_a_users_key_reaches_nothing_of_a_neighbour(world, untouched):
    emma = world.service.bearer("acme", "admin", "emma")
    for name, call in calls(world.victim).items():
        assert error_of(send(world.service, emma, call))[0] in (403, 404), name


def test_a_neighbours_ids_are_useless_under_ones_own_name(world, untouched):
    emma = world.service.bearer("acme", "admin", "emma")
    disguised = calls(SimpleNamespace(**vars(world.victim) | {"user": "emma"}))
    for name in (
        "get_memory",
        "update_memory",
        "get_history",
        "preview_restore",
        "restore_memory",
        "forget_memory",
        "download_attachment",
    ):
        assert error_of(send(world.service, emma, disguised[name])) == (404, "not_found"), name


def test_a_neighbour_cannot_be_slipped_in_beside_oneself(world, untouched):
    emma = world.service.bearer("acme", "admin", "emma")
    both = {"user_id": ["emma", "ben"], "query": "live"}
    for path, body in (
        ("search", both),
        ("search/image", both | {"image": ""}),
        ("context", both),
        ("context/parts", both),
        ("events", [{"user_id": name, "content": "Planted."} for name in both["user_id"]]),
        ("events/outcomes", {"tickets": world.neighbour.receipt["tickets"] + world.victim.receipt["tickets"]}),
        ("consolidations", {"dry_run": True}),
    ):
        assert error_of(send(world.service, emma, ("POST", path, {}, body))) == (403, "forbidden"), path


def test_a_forged_ticket_does_not_read_a_neighbours_outcome(world):
    duplicate = world.victim.receipt["tickets"][1]
    outcomes = [
        send(world.service, world.service.bearer("acme", "read", name), ("POST", "events/outcomes", {}, receipt)).json()
        for name, receipt in ((name, {"tickets": [duplicate | {"user_id": name}]}) for name in ("ben", "emma"))
    ]
    assert [outcome["items"][0]["status"] == "duplicate" for outcome in outcomes] == [True, False]


def test_a_users_key_lists_only_what_is_its_own(world):
    emma, admin = world.service.bearer("acme", "admin", "emma"), world.service.bearer("acme")
    shared = send(
        world.service, admin, ("POST", "consolidations", {"wait": True}, {"now": "2100-01-01T00:00:00Z"})
    ).json()

    def listed(name):
        return send(world.service, emma, LISTS[name]).json()["items"]

    assert shared["scopes"] == 2
    assert error_of(world.service.http.get(f"/v1/consolidations/{shared['run_id']}", headers=emma))[0] == 404
    assert listed("list_users") == ["emma"]
    assert [run["run_id"] for run in listed("list_consolidations")] == [world.neighbour.run]
    assert [letter["id"] for letter in listed("list_dead_letters")] == [
        world.neighbour.letter,
        world.neighbour.spare_letter,
    ]
    assert error_of(send(world.service, emma, LISTS["get_status"])) == (403, "forbidden")
    send(world.service, admin, ("POST", f"consolidations/{shared['run_id']}/undo", {}, None)).raise_for_status()


def test_a_key_reaches_nothing_of_another_tenant(world, untouched):
    rival = world.service.bearer("rival")
    for name, call in (calls(world.victim) | LISTS).items():
        assert error_of(send(world.service, rival, call, tenant="acme")) == (403, "forbidden"), name
    # Without the tenant's name these act on the rival's own "ben".
    for name, call in (LISTS | calls(world.victim)).items():
        if name != "search_by_image":
            answer = send(world.service, rival, call)
            assert not any(trace in answer.text for trace in (SECRET, "emma", "acme")), name
            assert answer.status_code in (403, 404) or not name.endswith(("_memory", "_consolidation", "_letter")), name


def test_a_key_sees_only_its_own_tenants_failures_in_the_status(world):
    whole = world.service.engine.health.status()
    seen = send(world.service, world.service.bearer("acme"), LISTS["get_status"])
    assert seen.json()["dead_letters"] == 4
    assert send(world.service, world.service.bearer("newcomer"), LISTS["get_status"]).json()["dead_letters"] == 0
    assert whole.store not in seen.text
    assert whole.log not in seen.text


@pytest.mark.parametrize(("held", "beyond"), [("read", {"write", "admin"}), ("write", {"admin"})])
def test_a_key_does_nothing_above_its_rights(world, untouched, held, beyond):
    headers, tried = world.service.bearer("acme", held), calls(world.victim) | LISTS
    needs = rights_in_spec(world.service)
    assert {needs[name] for name in ("erase_user", "consolidate", "undo_consolidation")} == {"admin"}
    assert {name for name, (method, *_) in tried.items() if method != "GET" and needs[name] == "read"} == {
        *("search", "search_by_image", "context", "context_parts", "count_recalls", "read_outcomes")
    }
    for name in (name for name in tried if needs[name] in beyond):
        assert error_of(send(world.service, headers, tried[name])) == (403, "forbidden"), name


def test_the_same_calls_succeed_for_their_owner(world):
    """Or the refusals above might only be those of malformed requests."""
    owner = seed(world.service, "solo", "ida", "Rome")
    headers = world.service.bearer("solo", "admin", "ida")
    for name, call in calls(owner).items():
        if name != "search_by_image":
            assert send(world.service, headers, call).is_success, name
