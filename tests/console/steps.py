"""What the browser tests do again and again."""

import signal
from contextlib import contextmanager
from urllib.parse import urlencode

MARKUP = '<img src=x onerror="alert(1)"><b>bold</b>'


def address(service, name, **values):
    return f"{service.url}/#/{name}?{urlencode(values)}"


def say(service, user, *dated, **fields):
    events = [{"user_id": user, "content": text, "timestamp": f"{day}T10:00:00Z", **fields} for day, text in dated]
    service.memory.wait(service.memory.publish(events))


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def dialog(page, name):
    return page.get_by_role("dialog", name=name, exact=name == "Memory")


def texts(page):
    """Of the memories that the page lists."""
    return page.locator("main .opener:visible")


@contextmanager
def stopped(send_signal):
    """The process keeps its connections open, and answers nothing."""
    send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        send_signal(signal.SIGCONT)
