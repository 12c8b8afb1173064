"""What the console shows before it acts: the effects of a restore or an undo, a run's user and day, and the policy."""

import pytest

from tests.http.running import deployed

POLICY = """
never.topics = ["health"]
keep.order.pattern = 'ORD-\\d{5}'

[tenants.acme]
never.patterns = ['ACME-\\d+']
retention.max_age_days = 30
"""


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("previews")
    (folder / "policy.toml").write_text(POLICY)
    with deployed(folder / "data", policy=folder / "policy.toml") as deployment:
        yield deployment


def say(service, user, *texts):
    events = [{"user_id": user, "content": t, "timestamp": f"2026-0{n}-02T10:00:00Z"} for n, t in enumerate(texts, 1)]
    service.memory.wait(service.memory.publish(events))


def states(memories):
    return {m["id"]: (m["status"], [x for x in m["links"] if x["type"] == "conflicts_with"]) for m in memories}


def foretold(service, user, path, **query):
    """Previews the call and makes it. The preview must change nothing, and name exactly what the call then changes."""

    def held():
        return service.http.get("/v1/memories", params={"user_id": user, "status": "any"}).json()["items"]

    before = held()
    effects = service.http.get(f"/v1/{path}/preview", params=query).raise_for_status().json()
    assert held() == before
    service.http.post(f"/v1/{path}", params=query).raise_for_status()
    changed = {key: state for key, state in states(held()).items() if state != states(before).get(key)}
    assert states(item["after"] for item in effects["items"]) == changed
    assert effects["total"] == len(changed)
    return effects["items"]


def test_a_restore_is_foretold(service, user):
    say(service, user, "I live in Berlin.", "I moved to Hamburg.")
    [old] = service.memory.memories(user_id=user, kinds=["fact"], status="superseded")
    itself, rival = foretold(service, user, f"memories/{old.id}/restore", user_id=user)
    assert (itself["before"]["status"], itself["after"]["status"]) == ("superseded", "active")
    assert {"type": "conflicts_with", "target": old.id} in rival["after"]["links"]


def test_an_undo_is_foretold_and_a_run_names_its_day_and_its_user_until_erased(service, user):
    say(service, user, "What a day.", "Is it raining?")
    run = service.memory.consolidate(user_id=user, now="2099-01-01T12:00:00Z")
    assert (run.user_id, run.now.year) == (user, 2099)
    assert len(foretold(service, user, f"consolidations/{run.run_id}/undo")) == 2

    service.memory.erase(user_id=user)
    assert service.memory.run(run.run_id).user_id is None


def test_a_tenant_reads_its_own_policy_and_no_others(service):
    default, acme = (service.http.get("/v1/policy", params={"tenant": name}) for name in ("default", "acme"))
    assert "acme" not in default.text.lower()
    assert acme.json() == {
        "never": {"topics": ["health"], "patterns": [r"ACME-\d+"]},
        "keep": {"order": {"pattern": r"ORD-\d{5}", "examples": [], "many": False}},
        "retention": {"max_age_days": 30},
    }
