"""The console's pages that follow the service, on a folder and on Kafka + Weaviate."""

import json
import re

import pytest
from playwright.sync_api import expect

from nightfold.schemas.base import utc_now
from nightfold.schemas.reports import Incident
from nightfold.storage.log import Outgoing
from tests.console.steps import dialog, press, stopped, texts
from tests.http.running import deployed


@pytest.fixture(params=["embedded", pytest.param("servers", marks=pytest.mark.servers)])
def service(request, tmp_path):
    settings = {}
    if request.param == "servers":
        settings = request.getfixturevalue("kafka_settings") | request.getfixturevalue("weaviate_settings")
    with deployed(tmp_path, inline_worker=True, **settings) as deployment:
        yield deployment


def test_the_feed_dead_letters_and_incidents_show_on_pages_left_open(page, service, user, visit):
    visit("conversation")
    page.get_by_label("Message").fill("I live in Berlin.")
    press(page, "Add message")
    expect(texts(page)).to_have_text(["I live in Berlin."], timeout=120_000)
    visit("changes")
    expect(page.get_by_text("Live", exact=True)).to_be_visible()
    service.memory.add("I moved to Hamburg.", user_id=user)
    replaced = page.get_by_role("row").filter(has_text="Superseded")
    replaced.get_by_role("button", name="I live in Berlin.").click()
    press(page, "Restore")
    expect(dialog(page, "Restore this memory?")).to_contain_text(re.compile("Hamburg.*Will be in conflict"))

    visit("pipeline")
    expect(page.get_by_text("No dead letters")).to_be_visible()
    expect(page.get_by_text("Healthy")).to_be_visible()
    nameless, named = b"not JSON", json.dumps({"user_id": user, "role": "narrator", "content": "Hi."}).encode()
    service.engine.backends.log.append([Outgoing(user, nameless), Outgoing(user, named)])
    counted, letters = page.locator(".tile", has_text="Dead letters"), page.get_by_role("article")
    expect(counted).to_contain_text("2")
    assert letters.count() == 2
    for cause in "not JSON", "role":
        letter = letters.filter(has_text=cause)
        press(letter, "Retry")
        expect(page.locator("#toasts")).to_contain_text(re.compile(f"Rejected again[^R]*{cause}"))
        expect(letter).to_contain_text("Rejected again")
        press(letter, "Discard")
        press(dialog(page, "Discard"), "Discard")
        expect(letter).to_be_hidden()
    expect(counted).to_contain_text("0")
    assert service.engine.dead_letters.latest(None, 10) == []

    service.engine.backends.tables.incidents.put(
        Incident(id="i", kind="records_lost", partition=0, at=utc_now(), records=7)
    )
    expect(page.get_by_role("region", name="Incidents")).to_contain_text(re.compile("left the log unread.*7$"))
    expect(page.locator("main")).to_contain_text(re.compile("Needs attention.*nightfold acknowledge"))


@pytest.mark.servers
@pytest.mark.parametrize("service", ["servers"], indirect=True)
def test_nothing_is_called_healthy_while_the_store_hangs(page, service, weaviate, user, visit):
    visit("pipeline")
    healthy = page.get_by_text("Healthy")
    expect(healthy).to_be_visible()
    with stopped(weaviate.signal):
        expect(page.get_by_text("Still waiting for the service").first).to_be_visible()
        expect(healthy).to_be_hidden()
    expect(healthy).to_be_visible()
