"""The console in a real browser, against a real service."""

import json
import os
import re
import sys

import pytest
from playwright.sync_api import expect

import nightfold
from tests.console.steps import address, dialog, press, say, stopped, texts
from tests.http.media import png, wav
from tests.http.running import process_of

WITH_EXTRAS = os.environ.get("NIGHTFOLD_TEST_REFERENCE_PYTHON")


def attach(page, button, name, data):
    with page.expect_file_chooser() as chooser:
        press(page, button)
    chooser.value.set_files({"name": name, "mimeType": "application/octet-stream", "buffer": data})


def test_an_empty_tenant_leads_to_a_first_memory(page, service, visit):
    page.goto(address(service, "search", tenant="newcomer"))
    page.get_by_label("Message").fill("I'm allergic to peanuts.")
    press(page, "Add message")
    expect(page.get_by_role("article").filter(has_text="Constraint")).to_contain_text("peanuts")
    assert service.http.get("/v1/users", params={"tenant": "newcomer"}).json()["items"] == ["emma"]
    assert "nf_" not in page.url


def test_a_memory_shows_its_source_and_can_be_edited_and_pinned(page, service, user, visit):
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


def test_the_timeline_shows_what_replaced_what(page, service, user, visit):
    say(service, user, ("2026-05-01", "I moved to Hamburg."), ("2026-03-02", "I live in Berlin."))
    visit("timeline")
    expected = [re.compile("Hamburg.*Current.*1 May 2026"), re.compile("Berlin.*Superseded.*2 Mar 2026 to 1 May 2026")]
    expect(page.locator(".steps > li")).to_have_text(expected)


def test_it_works_by_keyboard_alone(page, service, user, visit):
    def tab_to(name):
        target = page.get_by_role("button", name=name).first
        expect(target).to_be_visible()
        for _ in range(30):
            page.keyboard.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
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


def test_a_user_is_found_among_all_and_exported(page, service, user, visit):
    service.memory.remember("I play the oboe.", user_id=user)
    visit("users", user="nobody")
    page.get_by_role("link", name=user).click()
    page.get_by_role("link", name="Memories").click()
    expect(texts(page)).to_have_text(["I play the oboe."])
    with page.expect_download() as download:
        press(page, "Export")
    assert json.loads(download.value.path().read_text())["memories"][0]["text"] == "I play the oboe."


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
        page.locator("h1").wait_for()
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


def test_without_a_key_one_is_asked_for_and_the_theme_is_kept(page, service):
    def background():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    response = page.goto(service.url)
    expect(page.get_by_label("API key")).to_be_visible()
    assert "unsafe" not in response.headers["content-security-policy"]

    light = background()
    press(page, "Theme: system")
    press(page, "Theme: light")
    page.reload()
    expect(page.get_by_role("button", name="Theme: dark")).to_be_visible()
    assert background() != light


def test_a_call_can_be_written_and_made_from_the_api_page(page, service, visit):
    service.memory.remember("I'm allergic to peanuts.", user_id="emma")
    page.get_by_role("link", name="HTTP API").click()
    operation = page.locator("#operations-Recall-search")
    operation.get_by_text("/v1/search").click()
    expect(operation).to_contain_text(re.compile('"query": "What can.*"items".*"score".*"retryable"', re.DOTALL))

    press(operation, "Try it out")
    press(operation, "Execute")
    expect(operation.locator(".live-responses-table")).to_contain_text("allergic to peanuts")
    expect(operation.locator(".curl")).to_contain_text("Authorization: Bearer YOUR_KEY")
    assert service.link.partition("key=")[2] not in page.content()


def test_search_gives_reasons_marks_words_and_says_when_nothing_matches(page, service, user, visit):
    for text in "I talked about art at the party.", "I play the oboe.", "我对花生过敏。":
        service.memory.remember(text, user_id=user)
    best = service.memory.search("art", user_id=user, track=False)[0]
    with page.expect_request("**/v1/search*") as request:
        visit("search", q="art")
    first = page.get_by_role("article").first
    expect(first.locator("mark")).to_have_text(["art"])
    first.get_by_text(best.reason).click()
    expect(first).to_contain_text(f"{best.explain['relevance']:.2f} relevance")
    expect(first.get_by_text("Has the query's words")).to_be_visible()
    assert request.value.post_data_json["track"] is False

    visit("search", q="花生")
    expect(first.locator("mark")).to_have_text(["花生"])
    visit("search", q="xqzzy blorf")
    expect(page.get_by_text("Nothing matches", exact=True)).to_be_visible()
    expect(texts(page)).to_have_count(0)


def test_search_and_memories_are_narrowed_by_day_and_type(page, service, user, visit):
    # In the browser's Berlin, the second was said on the 3rd.
    for text, kind, said in (
        ("Tea is served at five.", "domain_knowledge", "2026-03-02T12:00Z"),
        ("I love green tea.", "user_preference", "2026-03-02T23:30Z"),
        ("Tea grows in Assam.", "domain_knowledge", "2026-03-03T20:00Z"),
    ):
        service.http.post("/v1/memories", json={"user_id": user, "text": text, "type": kind, "timestamp": said})
    for name in "search", "memories":
        visit(name, q="tea")
        expect(page).to_have_title(re.compile(name, re.IGNORECASE))
        page.get_by_label("From").fill("2026-03-03")
        page.get_by_label("To", exact=True).fill("2026-03-03")
        expect(texts(page)).to_have_count(2)
        page.get_by_label("Type").select_option("Preference")
        expect(texts(page)).to_have_text(["I love green tea."])
    page.get_by_label("From").press("Backspace")
    expect(page.get_by_role("alert")).to_contain_text("“From” is not a whole date")


def test_nothing_typed_is_lost_while_a_message_is_sent(page, service, user, visit):
    held = []
    page.route("**/v1/events?*", lambda route: held.append(route), times=1)
    visit("conversation")
    box = page.get_by_label("Message")
    box.press_sequentially("One.\nTwo.\nHalf a")
    outbox = page.get_by_role("list", name="Outbox")
    expect(outbox.get_by_text("Sending")).to_have_count(2)
    held[0].abort()
    expect(texts(page)).to_have_text(["Two."])
    expect(box).to_have_value("Half a")

    page.reload()
    expect(box).to_have_value("Half a")
    expect(outbox).to_contain_text(re.compile("One.*Failed"))
    press(outbox, "Send again")
    expect(texts(page)).to_have_text(["Two.", "One."])
    expect(outbox).to_be_hidden()


def test_an_edit_outlasts_a_click_outside_and_a_reload(page, service, user, visit):
    fact = service.memory.remember("I play the oboe.", user_id=user)
    visit("memories", open=fact.id)
    press(page, "Edit")
    box = dialog(page, "Memory").get_by_label("Text")
    box.fill("I play the bassoon.")
    page.mouse.click(300, 300)
    expect(box).to_have_value("I play the bassoon.")
    page.reload()
    expect(box).to_have_value("I play the bassoon.")
    press(page, "Cancel")
    expect(page.locator(".statement")).to_have_text(fact.text)
    page.mouse.click(300, 300)
    expect(dialog(page, "Memory")).to_be_hidden()


def test_forget_and_restore_show_their_effects_first(page, service, user, visit):
    def statuses():
        return [fact.status for fact in service.memory.memories(user_id=user, kinds=["fact"], status="any")]

    say(service, user, ("2026-03-02", "I live in Berlin."), ("2026-05-01", "Hello! I moved to Hamburg."))
    visit("memories", status="any")
    page.get_by_role("button", name="Hamburg").click()
    press(page, "Forget")
    forgetting = dialog(page, "Forget this memory?")
    expect(forgetting).to_contain_text(re.compile(r"1 fact and words from 1 turn.*Hello! \[forgotten.*again.*Berlin"))
    press(forgetting, "Cancel")

    page.keyboard.press("Escape")
    page.get_by_role("button", name="Berlin").click()
    press(page, "Restore")
    restoring = dialog(page, "Restore this memory?")
    expect(restoring).to_contain_text(re.compile("Berlin.*Superseded → Active.*Hamburg.*Will be in conflict"))
    assert statuses() == ["superseded", "active"]
    press(restoring, "Restore")
    expect(dialog(page, "Memory").get_by_text("In conflict", exact=True)).to_be_visible()

    press(page, "Forget")
    press(forgetting, "Forget")
    expect(texts(page)).to_have_text([re.compile("Hamburg")])
    assert statuses() == ["active"]


def test_a_run_refuses_half_a_date_names_its_user_and_day_and_previews_its_undo(page, service, user, visit):
    def archived():
        return len(list(service.memory.memories(user_id=user, status="archived")))

    say(service, user, ("2026-03-02", "What a day."), ("2026-03-03", "Is it raining?"))
    visit("consolidation")
    date, report = page.get_by_label("As if today were"), page.get_by_role("region", name="Report")
    date.press_sequentially("0101")
    press(page, "Run")
    expect(page.locator("#toasts")).to_contain_text("not a whole date")
    assert user not in [run.user_id for run in service.memory.runs()]

    date.fill("2099-01-01")
    press(page, "Preview")
    expect(report).to_contain_text(re.compile("Preview.*as of 1 Jan 2099.*What a day"))
    assert archived() == 0
    press(page, "Run")
    row = page.get_by_role("row").filter(has_text="2 archived")
    expect(row).to_contain_text(f"{user}1 Jan 2099")
    page.reload()
    expect(date).to_have_value("2099-01-01")
    expect(report).to_contain_text(f"Run{user} · as of 1 Jan 2099")

    press(row, "Undo")
    undoing = dialog(page, "Undo this run?")
    expect(undoing).to_contain_text(re.compile("2 memories change.*What a day.*Archived → Active"))
    assert archived() == 2
    press(undoing, "Undo")
    expect(report).to_contain_text("Undone")
    assert archived() == 0


def test_lists_are_paged_and_keep_their_filter_and_place(page, service, user, visit):
    service.memory.wait(service.memory.add([{"role": "tool", "content": f"{n}"} for n in range(1010)], user_id=user))
    visit("memories", kinds="episode")
    for shown in 100, 200:
        expect(page.get_by_text(f"The newest {shown} memories")).to_be_visible()
        page.get_by_text("Show more").click()
    row = page.locator(".opener").nth(250)
    row.click()
    page.get_by_text("Pin", exact=True).click()
    expect(page.locator(".card").nth(250)).to_contain_text("Pinned")
    page.keyboard.press("Escape")
    expect(row).to_be_in_viewport()
    page.locator("nav").get_by_text("Policy").click()
    expect(page).to_have_title(re.compile("Policy"))
    for back in page.go_back, page.reload:
        back()
        expect(row).to_be_in_viewport()

    page.locator("[name=text]").fill("7")
    expect(page.locator(".opener")).to_have_count(100)
    page.get_by_text("Show more").click()
    page.get_by_text("The newest 200").wait_for()
    page.get_by_text("Show more").click()
    # The oldest of them is past the thousandth row.
    expect(page.locator(".opener").last).to_have_text("7")
    page.reload()
    expect(page.get_by_text("272 memories, newest first")).to_be_visible()


def test_runs_are_paged_and_only_the_tenants_own_count(page, service, visit):
    for _ in range(21):
        service.http.post("/v1/consolidations", params={"tenant": "busy", "wait": True}).raise_for_status()
    visit("consolidation", tenant="busy")
    expect(page.locator("tbody tr")).to_have_count(20)
    press(page, "Show more")
    expect(page.locator("tbody tr")).to_have_count(21)

    consolidated = page.locator("dt:text-is('Consolidated') + dd")
    visit("pipeline", tenant="busy")
    expect(consolidated).to_contain_text(re.compile(r"\d:\d"))
    visit("pipeline", tenant="idle")
    expect(consolidated).to_have_text("Never")


def test_a_hang_is_told_and_recovered_from_and_sign_out_does_not_wait_for_it(page, tmp_path):
    with process_of(sys.executable, tmp_path) as service, nightfold.connect(service.url) as remote:
        remote.remember("I play the oboe.", user_id="emma")
        page.goto(service.link)
        page.get_by_role("link", name="Pipeline").click()
        healthy, outage = page.get_by_text("Healthy"), page.get_by_text("The service does not answer")
        expect(healthy).to_be_visible()
        with stopped(service.send_signal):
            expect(outage).to_be_visible()
            expect(healthy).to_be_hidden()
            page.get_by_role("link", name="Memories").click()
        expect(texts(page)).to_have_text(["I play the oboe."])
        expect(outage).to_be_hidden()

        page.route("**/v1/memories?*", lambda route: route.abort(), times=1)
        page.reload()
        expect(page.get_by_text("cannot be reached")).to_be_visible()
        expect(texts(page)).to_have_text(["I play the oboe."])
        with stopped(service.send_signal):
            press(page, "Sign out")
            expect(page.get_by_label("API key")).to_be_visible()
            assert not re.search("oboe|emma", page.content() + page.url)
            assert page.evaluate("sessionStorage.length") == 0
