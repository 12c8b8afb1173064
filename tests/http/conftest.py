from uuid import uuid4

import pytest

from tests.http.running import deployed


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """Shared by a module's tests, which keep apart by their users."""
    with deployed(tmp_path_factory.mktemp("service")) as deployment:
        yield deployment


@pytest.fixture
def user():
    """An id that would break any route that carried it in its path."""
    return f"../{uuid4().hex[:8]}/ü 用户?a=b&c#%2F+."
