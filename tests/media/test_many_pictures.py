"""Many pictures hold up nothing. A script stands in for the image model, so that it can be held."""

import threading

import numpy as np
import pytest

from nightfold.consumers import jobs
from nightfold.language.media.models import MediaModels
from nightfold.schemas.errors import InvalidInputError
from tests.maintenance.scenes import PICTURE
from tests.talk import USER

PICTURES = [PICTURE + bytes([number]) for number in range(8)]
SLOW, DAMAGED = PICTURES[5], PICTURES[6]


@pytest.fixture
def release(monkeypatch):
    def image_vector(models, data):
        assert data != SLOW or released.wait(60)
        if data == DAMAGED:
            raise InvalidInputError("It is damaged.")
        return np.eye(len(PICTURES), dtype=np.float32)[data[-1]]

    released = threading.Event()
    monkeypatch.setattr(MediaModels, "image_vector", image_vector)
    yield released.set
    released.set()


def test_later_turns_are_stored_while_they_are_read(release, any_memory):
    receipt = any_memory.add("Holiday photos.", user_id=USER, attachments=PICTURES)
    any_memory.wait(any_memory.add("Another photo.", user_id=USER, attachments=PICTURES[:1]))
    assert [outcome.status for outcome in any_memory.outcomes(receipt)] == ["pending"]

    release()
    assert [outcome.status for outcome in any_memory.wait(receipt)] == ["stored"]
    hit = any_memory.search(image=PICTURES[-1], user_id=USER)[0]
    assert [item.error for item in hit.attachments] == [*[None] * 6, "It is damaged.", None]


def test_vectors_that_the_poll_loop_never_got_are_made_again(release, memory, monkeypatch):
    lost, encode = [], jobs.encode_command

    def losing_the_first(command, key):
        if not lost:
            lost.append(memory.service.worker._worker._deps.embedded_pictures.pop(command.memory_id))
        return encode(command, key)

    monkeypatch.setattr(jobs, "encode_command", losing_the_first)
    release()
    memory.wait(memory.add("Holiday photos.", user_id=USER, attachments=PICTURES))
    assert lost
    assert memory.search(image=PICTURES[-1], user_id=USER)[0].attachments[-1].error is None
