"""A long recording holds up nothing. Decoding is real; a script stands in for Whisper, so that it can be held."""

import threading

import pytest

from nightfold.language.media.models import MediaModels
from tests.logs.reading import eventually
from tests.media.samples import recording, tone
from tests.talk import USER, fact_with, say

LONG = recording(tone(31))


@pytest.fixture
def release(monkeypatch):
    def transcribe(media_models, data):
        assert data != LONG or released.wait(60)
        return "I am allergic to peanuts. My password is Otter77x." if data == LONG else f"{len(data)} bytes."

    released = threading.Event()
    monkeypatch.setattr(MediaModels, "transcribe", transcribe)
    yield released.set
    released.set()


def test_later_turns_are_stored_while_it_is_heard(release, any_memory):
    receipt = any_memory.add("A voice note.", user_id=USER, attachments=[LONG])
    say(any_memory, "I live in Lisbon.")
    assert [outcome.status for outcome in any_memory.outcomes(receipt)] == ["pending"]

    release()
    assert [outcome.status for outcome in any_memory.wait(receipt)] == ["stored"]
    assert fact_with(any_memory, "peanuts")
    (turn,) = (row for row in any_memory.memories(user_id=USER, kinds=["episode"]) if row.attachments)
    assert turn.text == "A voice note.\nI am allergic to peanuts. My password is [REDACTED]."
    assert turn.attachments[0].error is None


def test_many_short_recordings_are_all_heard_in_order(release, memory):
    files = [recording(tone(seconds)) for seconds in range(1, 6)]
    memory.wait(memory.add("Notes.", user_id=USER, attachments=files))
    (turn,) = memory.memories(user_id=USER, kinds=["episode"])
    assert turn.text.split("\n") == ["Notes.", *(f"{len(file)} bytes." for file in files)]


def test_a_remembered_fact_gets_its_words_later(release, memory):
    fact = memory.remember("From the doctor:", user_id=USER, attachments=[LONG])
    release()
    assert eventually(lambda: "peanuts" in memory.get(fact.id, user_id=USER).text)


def test_it_brings_back_no_erased_user(release, memory):
    memory.add("A voice note.", user_id=USER, attachments=[LONG])
    memory.erase(user_id=USER)
    release()
    memory.wait(memory.add("Hello.", user_id="noah", attachments=[LONG]))
    assert list(memory.users()) == ["noah"]
