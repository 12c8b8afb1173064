"""Pictures and sound from the client to the answer, on both back ends, with real models."""

import base64

import pytest

from nightfold.engine.rebuild import rebuild
from nightfold.language.media.models import MediaModels
from nightfold.schemas.base import Scope
from nightfold.schemas.errors import missing_extra
from tests.encoders.models import needs_extras
from tests.media.samples import WHISPER, cropped, recording, saved, scene, speech
from tests.talk import USER, event, fact_with, facts, say

pytestmark = needs_extras("torch", "torchvision", "transformers", "piper")


@pytest.fixture(autouse=True)
def _smallest_whisper(monkeypatch):
    monkeypatch.setenv("NIGHTFOLD_AUDIO_MODEL", WHISPER)


def test_a_spoken_allergy_is_a_constraint_in_the_context(any_memory):
    data = base64.b64encode(recording(speech("I am allergic to peanuts."), "mp3")).decode()
    message = {"role": "user", "content": [{"type": "input_audio", "input_audio": {"data": data, "format": "mp3"}}]}
    any_memory.wait(any_memory.add([message], user_id=USER, session_id="call"), timeout=300)
    say(any_memory, "I cooked a mushroom risotto for dinner.", "I love Thai recipes.", session_id="chat")

    context = any_memory.context("Suggest a dinner recipe", user_id=USER, session_id="later", max_tokens=200)
    assert "allergic to peanuts" in context.text
    assert (context.memories[0].type, "peanuts" in context.memories[0].text) == ("user_constraint", True)
    assert "peanuts" in any_memory.search("What am I allergic to?", user_id=USER)[0].text


def test_a_cropped_copy_finds_its_picture_among_fifty_others(any_memory):
    uploads = [any_memory.attach(saved(scene(seed)), user_id=USER) for seed in range(51)]
    events = [event("Look at this.", seed, attachments=[upload]) for seed, upload in enumerate(uploads)]
    any_memory.wait(any_memory.publish(events), timeout=300)

    for seed in (0, 25, 50):
        best = any_memory.search("", image=cropped(scene(seed)), user_id=USER)[0]
        assert [item.digest for item in best.attachments] == [uploads[seed].digest]
    assert any_memory.search("", image=cropped(scene(0)), user_id="someone else") == []


def test_a_remembered_picture_is_found_by_caption_and_example_until_it_is_forgotten(any_memory):
    upload = any_memory.attach(saved(scene(1)), user_id=USER, caption="Wallpaper pattern with circles")
    fact = any_memory.remember("We chose this for the hallway.", user_id=USER, attachments=[upload])
    other = any_memory.remember("This is our new logo.", user_id=USER, attachments=[saved(scene(2))])

    assert any_memory.search("wallpaper", user_id=USER)[0].id == fact.id
    assert any_memory.search("", image=cropped(scene(1)), user_id=USER)[0].id == fact.id
    any_memory.forget(fact.id, user_id=USER)
    assert fact.id not in [hit.id for hit in any_memory.search("", image=cropped(scene(1)), user_id=USER)]
    assert [row.id for row in facts(any_memory)] == [other.id]
    assert any_memory.service.backends.blobs.digests(Scope("default", USER)) == [other.attachments[0].digest]


def test_rebuild_reads_what_a_missing_extra_left_and_forget_needs_none(memory, monkeypatch):
    def missing(*_):
        raise missing_extra("This", "images")

    def without_extras(patch):
        patch.setattr(MediaModels, "transcribe", missing)
        patch.setattr(MediaModels, "image_vector", missing)

    files = [recording(speech("I am allergic to peanuts."), "mp3"), saved(scene(1))]
    with monkeypatch.context() as patch:
        without_extras(patch)
        memory.wait(memory.add("Hello.", user_id=USER, attachments=files))
    assert facts(memory) == []

    rebuild(memory.service, None)
    with monkeypatch.context() as patch:
        without_extras(patch)
        memory.forget(fact_with(memory, "peanuts").id, user_id=USER)
    (hit,) = memory.search("", image=cropped(scene(1)), user_id=USER)
    assert [(item.media_type, item.error) for item in hit.attachments] == [("image/png", None)]
