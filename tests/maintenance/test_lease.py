"""Two maintenance jobs at once, on a real Weaviate."""

import subprocess
import sys
from contextlib import closing
from datetime import timedelta

import pytest

import nightfold
from nightfold.connection import settings_for
from nightfold.engine.backends import Backends
from nightfold.engine.local import Engine
from nightfold.engine.maintenance import lease
from nightfold.engine.maintenance.reindex import reindex
from nightfold.schemas.base import utc_now
from tests.encoders.models import MINI
from tests.talk import say

pytestmark = pytest.mark.servers


@pytest.fixture
def settings(kafka_settings, weaviate_settings):
    settings = kafka_settings | weaviate_settings
    with nightfold.connect(**settings, inline_worker=True) as memory:
        say(memory, "I play the oboe.")
    return settings


def run(settings, progress=None, **overrides):
    with closing(Engine(settings_for(None, **settings, **overrides))) as engine:
        return reindex(engine, progress=progress)


def test_a_second_job_is_refused_while_the_first_is_paused(settings):
    refusals = []

    def second_job(done, total):
        with pytest.raises(nightfold.SetupError, match="Another reindex or restore") as raised:
            run(settings)
        refusals.append(raised.value)

    assert run(settings, second_job, embedding_model=MINI).memories == 2
    assert refusals


def test_a_job_that_was_paused_past_its_lease_writes_no_more(settings, monkeypatch):
    def long_pause(done, total):
        monkeypatch.setattr(lease, "utc_now", lambda: utc_now() + timedelta(minutes=10))
        run(settings)

    with pytest.raises(nightfold.UnavailableError, match="paused"):
        run(settings, long_pause, embedding_model=MINI)
    with nightfold.connect(**settings) as memory:
        assert len(list(memory.memories(user_id="emma"))) == 2


def test_the_lease_of_a_process_that_died_here_is_free_at_once(weaviate_settings, monkeypatch):
    with (
        subprocess.Popen([sys.executable, "-c", ""]) as gone,
        closing(Backends(settings_for(None, **weaviate_settings))) as b,
    ):
        gone.wait()
        with monkeypatch.context() as patch:
            patch.setattr(lease.os, "getpid", lambda: gone.pid)
            dead = lease.Lease(b.base_store.ledger)
        with dead.held(), lease.Lease(b.base_store.ledger).held():
            assert b.base_store.ledger.count(lease.TABLE) == 1
