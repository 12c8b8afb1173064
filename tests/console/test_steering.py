"""Projects, the policy, the profile, the feed, explanations and bound keys in the console."""

import json
import re

import pytest
from playwright.sync_api import expect

from nightfold.storage.log import Outgoing
from tests.console.steps import MARKUP, address, dialog, press, say, texts
from tests.http.running import deployed

POLICY = f"""
never.patterns = ['EMP-\\d{{6}}', '{MARKUP}!']
keep.order_number.pattern = 'ORD-\\d{{5}}'
retention.max_age_days = 36500
"""


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("steering")
    (folder / "policy.toml").write_text(POLICY)
    with deployed(folder / "data", policy=folder / "policy.toml", require_keys=True) as deployment:
        yield deployment


@pytest.fixture
def sign_in(page, service):
    def with_key(rights="admin", user_id=None, **binding):
        key, secret = service.keys.create("default", rights, user_id, **binding)
        page.goto(f"{service.url}/#key={secret}")
        expect(page.get_by_text(f"Key {key.id}")).to_be_attached()
        return key

    return with_key


@pytest.fixture
def key(sign_in):
    return sign_in()


@pytest.fixture
def visit(page, service, user, key):
    return lambda name, **values: page.goto(address(service, name, **{"user": user} | values))


def test_a_fact_gets_a_project_and_an_expiry_and_its_history_names_the_key(page, service, user, key, visit):
    service.memory.remember("The database is MySQL 8.", user_id=user, project="blog")
    service.memory.remember("I like short answers.", user_id=user)
    visit("memories")
    page.get_by_label("Project").fill("shop")
    page.keyboard.press("Enter")
    expect(texts(page)).to_have_text(["I like short answers."])

    press(page, "Remember")
    form = dialog(page, "Remember a fact")
    form.get_by_label("Text", exact=True).fill("The shop is frozen.")
    form.get_by_label("Expires after").fill("3")
    press(form, "Remember")
    expect(page.get_by_role("article").first).to_contain_text(re.compile("frozen.*shopExpires in 3 days"))
    texts(page).first.click()
    expect(dialog(page, "Memory")).to_contain_text(re.compile(f"Created.*by key {key.id}.*Expires.*Projectshop"))
    page.keyboard.press("Escape")
    press(page, "All projects")
    expect(texts(page)).to_have_count(3)


def test_conditions_narrow_a_listing_and_a_search_and_a_bad_one_is_refused(page, service, user, visit):
    for text, stars in ("The soup was cold.", 1), ("The soup of Friday was superb.", 5):
        service.memory.remember(text, user_id=user, metadata={"stars": stars})
    for name in "memories", "search":
        visit(name, q="soup")
        expect(page).to_have_title(re.compile(name, re.IGNORECASE))
        press(page, "Condition")
        page.keyboard.type("stars")
        page.get_by_label("Operator").select_option("is at least")
        page.get_by_label("Value").fill("3")
        page.keyboard.press("Tab")
        expect(texts(page)).to_have_text([re.compile("superb")])
    page.reload()
    page.get_by_label("Operator").select_option("is under")
    expect(texts(page)).to_have_text([re.compile("cold")])
    page.get_by_label("Field").fill("user_id")
    page.keyboard.press("Tab")
    expect(page.get_by_role("alert")).to_contain_text("cannot filter by 'user_id'")


def test_the_policy_a_turn_the_profile_and_a_block_are_explained(page, service, user, visit):
    say(service, user, ("2026-03-01", "I'm allergic to peanuts."))
    say(service, user, ("2026-03-02", "My badge is EMP-123456. Where is ORD-55120?"), event_id="e1")
    say(service, user, ("2026-03-03", "I love Thai curries for dinner, " + "the spicier the better, " * 12 + "always."))
    visit("policy")
    expect(page.locator("main")).to_contain_text(re.compile(r"EMP-\\d\{6\}.*order_number.*36,500 days"))

    visit("conversation")
    page.get_by_label("Event id").fill("e1")
    page.keyboard.press("Enter")
    made = re.compile(r"\[withheld\].No fact The policy withholds it.*Kept as a fact, by .* rule order_number")
    expect(dialog(page, "Memory")).to_contain_text(made)

    visit("profile")
    expect(page.locator(".panel").first).to_contain_text("ConstraintsI'm allergic to peanuts.")
    expect(page.locator("pre")).to_have_text(service.memory.profile(user_id=user).text)

    block = service.memory.context("Suggest a dinner", user_id=user, max_tokens=70, explain=True, track=False)
    assert {candidate.shown for candidate in block.candidates} == {True, False}
    visit("block", q="Suggest a dinner", tokens=70)
    expect(page.locator("pre")).to_have_text(block.text)
    for candidate in block.candidates:
        group = page.get_by_role("region", name="Shown" if candidate.shown else "Dropped")
        expect(group.get_by_role("article").filter(has_text=candidate.text).first).to_contain_text(candidate.reason)


def test_outdated_hits_and_withdrawn_turns_are_marked(page, service, user, visit):
    moves = ("2026-03-02", "I live in Berlin, by the Spree. Where can I swim?"), ("2026-05-01", "I moved to Hamburg.")
    say(service, user, *moves, ("2026-05-02", "Don't remember this: I play the oboe."))
    visit("search", q="swim in Berlin")
    expect(page.get_by_role("article").filter(has_text="swim")).to_contain_text("Outdated")
    visit("conversation")
    expect(page.locator(".turn").first).to_contain_text(re.compile("Withdrawn.*oboe"))


def test_a_part_is_erased_after_its_dry_run_and_no_other_user_is_opened(page, service, user, visit):
    def erase(expected):
        expect(asking.locator(".preview")).to_contain_text(expected)
        expect(asking.get_by_role("button", name="Erase")).to_be_disabled()
        asking.get_by_label("to confirm").fill(user)
        press(asking, "Erase")
        expect(asking).to_be_hidden()

    service.memory.remember("I play the oboe.", user_id="a neighbour")
    say(service, user, ("2026-03-02", "Early?"), ("2026-04-02", "Late?"), project="shop", session_id="s1")
    say(service, user, ("2026-03-02", "Other talk?"), project="shop", session_id="s2")
    say(service, user, ("2026-03-02", "Other project?"), project="blog", session_id="s1")
    visit("memories", kinds="all")
    asking = dialog(page, "Erase memories")
    press(page, "Erase…")
    for name, value in ("Project", "shop"), ("Conversation", "s1"), ("Said before", "2026-04-01"):
        asking.get_by_label(name).fill(value)
    erase("This removes 1 turn.DeletedEarly?")
    expect(texts(page)).to_have_count(3)

    press(page, "Erase…")
    erase("This removes 3 turns.")
    expect(page.get_by_text("No memories here")).to_be_visible()
    expect(page.get_by_label("User", exact=True)).to_have_value(user)
    assert user not in service.memory.users()


def test_an_event_that_is_lost_or_unknown_is_not_called_stored(page, user, visit):
    """The outcomes are put into the service's answers: how they come about is tested with the pipeline."""
    visit("conversation")
    outbox = page.get_by_role("list", name="Outbox")
    for status in "lost", "unknown":
        answer = {"items": [{"event_id": "e", "user_id": user, "status": status, "reason": f"It is {status}."}]}
        page.route("**/v1/events/outcomes?*", lambda route, _, answer=answer: route.fulfill(json=answer), times=1)
        page.get_by_label("Message").fill("Hello?")
        press(page, "Add message")
        expect(outbox).to_contain_text(f"Hello?{status.title()} It is {status}.")
        press(outbox, "Edit")
        expect(page.get_by_label("Message")).to_have_value("Hello?")


def test_users_text_stays_text_on_every_page(page, service, visit):
    names = dict.fromkeys(("speaker", "session_id", "agent_id", "project"), MARKUP) | {"metadata": {MARKUP: MARKUP}}
    say(service, MARKUP, ("2026-03-02", f"I like {MARKUP} soup."), **names)
    for city in "Berlin", "Hamburg":
        service.memory.remember(f"I live in {city}.", user_id=MARKUP, project=MARKUP)
    service.memory.consolidate(user_id=MARKUP)
    broken = {"user_id": MARKUP, "event_id": MARKUP, "role": MARKUP, "content": MARKUP}
    service.engine.backends.log.append([Outgoing(MARKUP, json.dumps(broken).encode())])
    pages = "search block profile memories timeline users changes consolidation policy pipeline conversation"
    for name in pages.split():
        visit(name, user=MARKUP, q=f"soup {MARKUP}")
        expect(page).to_have_title(re.compile(name, re.IGNORECASE))
        expect(page.locator("main .region").last).to_contain_text(MARKUP)
        assert page.locator("img[src=x], b:text-is('bold')").count() == 0, name
    texts(page).first.click()
    press(page, "Forget")
    expect(page.locator(".preview")).to_contain_text(MARKUP)
    assert page.locator("img[src=x], b:text-is('bold')").count() == 0


def test_keys_are_honoured_and_dropped_when_revoked(page, service, user, sign_in, monkeypatch):
    monkeypatch.setattr("nightfold.http.key_cache.TRUSTED_SECONDS", 0)
    for name in "ben", user:
        service.memory.remember(f"{name} plays the oboe.", user_id=name)
    key, secret = service.keys.create("default", "read", user)
    page.goto(address(service, "memories", user="ben"))
    page.get_by_label("API key").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("unknown or revoked")
    page.get_by_label("API key").fill(secret)
    page.keyboard.press("Enter")

    expect(texts(page)).to_have_text([f"{user} plays the oboe."])
    expect(page.get_by_role("button", name="Remember")).to_be_disabled()
    assert secret not in page.url + page.evaluate("JSON.stringify(localStorage) + document.cookie")
    service.keys.revoke(key.id)
    texts(page).click()
    expect(page.get_by_label("API key")).to_be_visible()
    expect(page.get_by_text("oboe")).to_have_count(0)


@pytest.mark.parametrize(("binding", "bound_to"), [("project", "a project"), ("agent_id", "an agent")])
def test_a_bound_key_is_offered_only_what_it_may_do(page, service, user, sign_in, binding, bound_to):
    refusals = []
    page.on("response", lambda response: response.status >= 400 and refusals.append(response.url))
    for name in "shop", "clinic":
        say(service, user, ("2026-03-02", f"I like the {name}."), **{binding: name})
    sign_in(**{binding: "shop"})
    for name in "consolidation", "pipeline":
        page.goto(address(service, name, user=user))
        expect(page.locator("main")).to_contain_text(f"{name.title()}Needs a key that is not bound to {bound_to}")
    for name in "changes", "memories":
        page.goto(address(service, name, user=user, kinds="all"))
        expect(page).to_have_title(re.compile(name, re.IGNORECASE))
        expect(texts(page)).to_have_text(["I like the shop."] * 2)
    expect(page.get_by_role("button", name="Export")).to_be_disabled()
    expect(page.get_by_role("button", name="Erase…")).to_be_enabled(enabled=binding == "project")
    assert refusals == []
