"""The console in a real browser, against a real service."""

import json
import os
import re
from urllib.parse import urlencode
from uuid import uuid4

import pytest
from playwright.sync_api import expect

import nightfold
from nightfold.storage.log import Outgoing
from tests.http.media import png, wav
from tests.http.running import deployed, process_of

MARKUP = '<img src=x onerror="alert(1)"><b>bold</b>'
WITH_EXTRAS = os.environ.get("NIGHTFOLD_TEST_REFERENCE_PYTHON")


@pytest.fixture
def user():
    return f"{uuid4().hex[:6]}/ü &#?"


@pytest.fixture
def visit(page, service, user):
    page.goto(service.link)
    page.wait_for_url("**/#/search*")
    return lambda name, **values: page.goto(f"{service.url}/#/{name}?{urlencode({'user': user} | values)}")


def say(service, user, *dated):
    events = [{"user_id": user, "content": text, "timestamp": f"{day}T10:00:00Z"} for day, text in dated]
    service.memory.wait(service.memory.publish(events))


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def attach(page, button, name, data):
    with page.expect_file_chooser() as chooser:
        press(page, button)
    chooser.value.set_files({"name": name, "mimeType": "application/octet-stream", "buffer": data})


def test_an_empty_store_leads_to_a_first_memory(page, tmp_path):
    with deployed(tmp_path) as service:
        page.goto(service.link)
        page.get_by_label("Message").fill("I'm allergic to peanuts.")
        press(page, "Add message")
        expect(page.get_by_role("article").filter(has_text="Constraint")).to_contain_text("peanuts")
        assert service.memory.turns(user_id="emma", session_id="console")
        assert "nf_" not in page.url


def test_without_the_link_the_console_asks_for_a_key(page, service):
    page.goto(service.url)
    expect(page.get_by_label("API key")).to_be_visible()


def test_search_explains_each_score_and_counts_no_recall(page, service, user, visit):
    say(service, user, ("2026-03-02", "I'm allergic to peanuts."), ("2026-03-03", "I play the oboe."))
    best = service.memory.search("peanut allergy", user_id=user, track=False)[0]
    visit("search")
    page.get_by_label("Query").fill("peanut allergy")
    with page.expect_request("**/v1/search*") as request:
        page.keyboard.press("Enter")

    first = page.get_by_role("article").first
    expect(first).to_contain_text(best.text)
    expect(first).to_contain_text(f"{best.score:.2f} score")
    for factor in ("relevance", "decay", "heat"):
        expect(first).to_contain_text(f"{best.explain[factor]:.2f} {factor}")
    assert request.value.post_data_json["track"] is False
    page.reload()
    expect(first).to_contain_text(best.text)


def test_a_memory_shows_its_source_and_can_be_edited_pinned_and_forgotten(page, service, user, visit):
    say(service, user, ("2026-03-02", "Hello 👋👋! I live in Berlin."))
    visit("memories")
    page.get_by_role("button", name="Berlin").click()
    sheet = page.get_by_role("dialog", name="Memory", exact=True)
    expect(sheet.locator("mark")).to_have_text(re.compile(r"^I live in Berlin\.?$"))

    press(sheet, "Edit")
    sheet.get_by_label("Text").fill("I live in Berlin-Mitte.")
    press(sheet, "Save")
    expect(sheet.locator("del")).to_contain_text("Berlin")
    press(sheet, "Pin")
    expect(sheet.get_by_text("Pinned", exact=True)).to_be_visible()
    [fact] = service.memory.memories(user_id=user, kinds=["fact"])
    assert (fact.text, fact.pinned) == ("I live in Berlin-Mitte.", True)

    press(sheet, "Forget")
    press(page.get_by_role("dialog", name="Forget this memory?"), "Forget")
    expect(page.get_by_text("No memories here")).to_be_visible()
    assert not list(service.memory.memories(user_id=user, kinds=["fact"]))


def test_the_timeline_shows_what_replaced_what(page, service, user, visit):
    say(service, user, ("2026-05-01", "I moved to Hamburg."), ("2026-03-02", "I live in Berlin."))
    visit("timeline")
    expected = [re.compile("Hamburg.*Current.*1 May 2026"), re.compile("Berlin.*Superseded.*2 Mar 2026 to 1 May 2026")]
    expect(page.locator(".steps > li")).to_have_text(expected)


def test_a_run_is_previewed_run_and_undone_and_a_memory_restored(page, service, user, visit):
    def archived():
        return len(list(service.memory.memories(user_id=user, status="archived")))

    say(service, user, ("2026-03-02", "What a day."), ("2026-03-03", "Is it raining?"))
    visit("consolidation")
    page.get_by_label("As if today were").fill("2099-01-01")
    report = page.get_by_role("region", name="Report")

    press(page, "Preview")
    expect(report).to_contain_text(re.compile("Preview.*What a day"))
    assert archived() == 0
    press(page, "Run")
    expect(page.get_by_role("cell", name="2 archived")).to_be_visible()
    assert archived() == 2

    press(report, "What a day.")
    press(page, "Restore")
    expect(page.get_by_role("status")).to_contain_text("Restored.")
    assert archived() == 1
    page.keyboard.press("Escape")
    press(page, "Undo")
    expect(report).to_contain_text("Undone")
    assert archived() == 0


def test_the_pipeline_shows_lag_and_dead_letters(page, service, user, visit):
    record = {"user_id": user, "role": "narrator", "content": MARKUP}
    service.engine.log.append([Outgoing(user, json.dumps(record).encode())])
    say(service, user, ("2026-03-02", "Hello."))
    visit("pipeline")

    expect(page.locator(".tile", has_text="Lag")).to_contain_text("0")
    page.get_by_text("The record").click()
    expect(page.locator("pre")).to_contain_text("<b>bold</b>")
    press(page, "Retry")
    expect(page.get_by_role("status")).to_contain_text(re.compile("Rejected again.*role"))


@pytest.mark.usefixtures("visit")
def test_stored_markup_stays_text_on_every_page(page, service):
    event = {"user_id": MARKUP, "speaker": MARKUP, "session_id": MARKUP, "content": f"I like {MARKUP} soup."}
    service.memory.wait(service.memory.publish([event | {"metadata": {MARKUP: MARKUP}}]))
    for name in ("search", "memories", "conversation"):
        page.goto(f"{service.url}/#/{name}?{urlencode({'user': MARKUP, 'q': f'soup {MARKUP}', 'kinds': 'all'})}")
        expect(page).to_have_title(re.compile(name, re.IGNORECASE))
        page.get_by_role("button", name=MARKUP).first.click()
        expect(page.locator(".statement")).to_contain_text(MARKUP)
        assert page.locator("img[src=x], b:text-is('bold')").count() == 0


def test_it_works_by_keyboard_alone(page, service, user, visit):
    def tab_to(name):
        target = page.get_by_role("button", name=name).first
        expect(target).to_be_visible()
        for _ in range(12):
            page.keyboard.press("Tab")
            if target.and_(page.locator(":focus")).count():
                return target
        return pytest.fail(f"Tab does not reach {name}")

    fact = service.memory.remember("I play the oboe.", user_id=user)
    visit("timeline")
    expect(page.get_by_role("main")).to_be_focused()
    page.keyboard.press("/")
    expect(page.get_by_label("Query")).to_be_focused()
    page.keyboard.type("oboe\n")
    hit = tab_to("oboe")
    page.keyboard.press("Enter")
    tab_to("Pin")
    page.keyboard.press("Space")
    expect(page.get_by_role("button", name="Unpin")).to_be_focused()
    page.keyboard.press("Escape")

    expect(hit).to_be_focused()
    assert service.memory.get(fact.id, user_id=user).pinned


def test_keys_are_asked_for_honoured_and_dropped_when_revoked(page, tmp_path, monkeypatch):
    def sign_in(secret):
        page.get_by_label("API key").fill(secret)
        page.keyboard.press("Enter")

    monkeypatch.setattr("nightfold.http.keyring.TRUSTED_SECONDS", 0)
    with deployed(tmp_path) as service:
        for name in ("ben", "emma"):
            service.memory.remember(f"{name} plays the oboe.", user_id=name)
        key, secret = service.keys.create("default", "read", "emma")
        page.goto(f"{service.url}/#/memories?user=ben")
        sign_in("wrong")
        expect(page.get_by_role("alert")).to_contain_text("unknown or revoked")
        sign_in(secret)

        expect(page.get_by_role("article")).to_have_text([re.compile("emma plays")])
        expect(page.get_by_role("button", name="Remember")).to_be_disabled()
        assert secret not in page.url + page.evaluate("JSON.stringify(localStorage) + document.cookie")
        service.keys.revoke(key.id)
        page.get_by_role("button", name="oboe").click()
        expect(page.get_by_label("API key")).to_be_visible()
        expect(page.get_by_text("oboe")).to_have_count(0)


def test_a_user_can_be_exported_and_erased(page, service, user, visit):
    service.memory.remember("I play the oboe.", user_id=user)
    visit("memories")
    with page.expect_download() as download:
        press(page, "Export")
    assert json.loads(download.value.path().read_text())["memories"][0]["text"] == "I play the oboe."

    press(page, "Erase user")
    expect(page.get_by_role("button", name="Erase", exact=True)).to_be_disabled()
    page.get_by_label("to confirm").fill(user)
    press(page, "Erase")
    expect(page.locator("#toasts")).to_contain_text("Removed 1 fact")
    assert not list(service.memory.memories(user_id=user))


def send_picture(page, shade, text):
    attach(page, "Attach", f"{shade}.png", png(shade=shade))
    page.get_by_label("Message").fill(text)
    press(page, "Add message")
    expect(page.get_by_role("img", name=f"{shade}.png")).to_have_js_property("naturalWidth", 96, timeout=240_000)


def test_a_picture_is_uploaded_and_shown(page, service, user, visit):
    visit("conversation")
    send_picture(page, 0, "My quilt.")
    [turn] = service.memory.turns(user_id=user, session_id="console")
    assert service.memory.download(turn.attachments[0].digest, user_id=user) == png()


@pytest.mark.skipif(
    not WITH_EXTRAS,
    reason="SEARCH BY PICTURE WAS NOT TESTED: set NIGHTFOLD_TEST_REFERENCE_PYTHON to a Python with '.[images]'",
)
def test_a_picture_finds_its_like_in_the_console_and_the_python_client(page, tmp_path):
    with process_of(WITH_EXTRAS, tmp_path) as service, nightfold.connect(service.url) as remote:
        page.goto(service.link)
        page.wait_for_url("**/#/search*")
        page.goto(f"{service.url}/#/conversation?user=emma")
        send_picture(page, 0, "My first quilt.")
        send_picture(page, 40, "My second quilt.")
        page.get_by_role("link", name="Search").click()
        attach(page, "By picture", "example.png", png(width=90, height=60))

        expect(page.get_by_role("article").first).to_contain_text("My first quilt")
        assert remote.search(user_id="emma", image=png(90, 60, shade=40))[0].text.startswith("My second quilt")


def test_sound_plays_and_a_bad_file_keeps_the_draft(page, service, user, visit):
    visit("memories")
    press(page, "Remember")
    page.get_by_role("dialog").get_by_label("Text", exact=True).fill("My oboe's A.")
    attach(page, "Attach", "notes.txt", b"not a recording")
    press(page.get_by_role("dialog"), "Remember")
    expect(page.locator("#toasts")).to_contain_text("not a picture or recording")

    press(page, "Remove notes.txt")
    attach(page, "Attach", "a.wav", wav(seconds=0.5))
    press(page.get_by_role("dialog"), "Remember")
    audio = page.get_by_role("article").locator("audio")
    expect(audio).to_have_js_property("duration", 0.5, timeout=120_000)
    audio.evaluate("element => element.play()")
    expect(audio).to_have_js_property("ended", True)


def test_the_reference_needs_no_cdn_and_the_theme_is_kept(page, service):
    def background():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    response = page.goto(f"{service.url}/docs")
    page.get_by_text("/v1/search", exact=True).click()
    expect(page.get_by_role("cell", name="min_score").first).to_be_visible()
    assert "unsafe" not in response.headers["content-security-policy"]

    light = background()
    press(page, "Theme: system")
    press(page, "Theme: light")
    page.reload()
    expect(page.get_by_role("button", name="Theme: dark")).to_be_visible()
    assert background() != light
