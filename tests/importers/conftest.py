import time

import pytest


@pytest.fixture(autouse=True)
def machine_zone():
    """UTC, until a test sets another."""
    with pytest.MonkeyPatch.context() as patch:

        def set_zone(name):
            patch.setenv("TZ", name)
            time.tzset()

        set_zone("UTC")
        yield set_zone
    time.tzset()
