import shutil
from uuid import uuid4

import pytest

from tests.console.steps import address
from tests.http.running import deployed

QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
# Without a graphics card, its stand-in takes more time than the tests do.
FRUGAL = ["--disable-gpu", "--disable-software-rasterizer"]


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("THE CONSOLE WAS NOT TESTED: no Chromium on PATH. On Debian: apt-get install chromium")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET + FRUGAL)


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with deployed(tmp_path_factory.mktemp("console")) as deployment:
        yield deployment


@pytest.fixture
def page(browser):
    """Fails the test on a script error, a breach of the content policy, or a request to another origin."""
    faults = []
    with browser.new_context(locale="en-GB", timezone_id="Europe/Berlin", reduced_motion="reduce") as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("console", lambda message: "Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: "//127.0.0.1:" in request.url or faults.append(request.url))
        yield page
    assert faults == []


@pytest.fixture
def user():
    return f"{uuid4().hex[:6]}/ü &#?"


@pytest.fixture
def visit(page, service, user):
    """Signs in, and gives the function that opens a page of the test's user."""
    page.goto(service.link)
    # The console rewrites the address as it starts, which would race with the test's own navigation.
    page.locator("h1").wait_for()
    return lambda name, **values: page.goto(address(service, name, **{"user": user} | values))
