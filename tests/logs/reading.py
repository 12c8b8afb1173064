"""Helpers for reading a log to its end."""

import time

from nightfold.schemas.errors import UnavailableError
from nightfold.storage.log import Outgoing

PATIENCE = 60


def records(*payloads, user="emma"):
    return [Outgoing(user, payload) for payload in payloads]


def payloads(deliveries):
    return [delivery.payload for delivery in deliveries]


def take(subscription, count):
    """Exactly the next `count` records, without committing them."""
    taken, deadline = [], time.monotonic() + PATIENCE
    while len(taken) < count:
        assert time.monotonic() < deadline, f"only {len(taken)} of {count} records came"
        taken += subscription.poll(count - len(taken))
    return taken


def eventually(check, what="it comes true", patience=PATIENCE):
    """The first true result. An outage counts as not yet."""
    deadline, outage = time.monotonic() + patience, None
    while time.monotonic() < deadline:
        try:
            if result := check():
                return result
        except UnavailableError as error:
            outage = error
        time.sleep(0.02)
    raise AssertionError(f"Gave up waiting until {what}. Last outage: {outage}")
