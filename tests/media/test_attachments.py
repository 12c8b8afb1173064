"""What happens to attachments with or without the extras, on both back ends."""

import pytest

from nightfold.schemas.errors import InvalidInputError, LimitError, NotFoundError
from tests.media.samples import recording, saved, scene, tone
from tests.talk import USER, fact_with

DAMAGED_PICTURE = saved(scene(1), "JPEG")[:3000]


def test_a_bad_file_is_reported_and_the_text_is_still_stored(any_memory):
    files = [DAMAGED_PICTURE, recording(tone(1), "mp4")[:3000], b"%PDF-1.7"]
    any_memory.wait(any_memory.add("I live in Lisbon.", user_id=USER, attachments=files), timeout=120)

    [episode] = any_memory.memories(user_id=USER, kinds=["episode"])
    assert episode.text == "I live in Lisbon."
    for item, reason in zip(episode.attachments, ["damaged", "damaged", "not a picture or recording"], strict=True):
        assert reason in item.error
    assert fact_with(any_memory, "Lisbon")


def test_erasing_a_user_removes_the_bytes(any_memory, tmp_path):
    cited = any_memory.attach(DAMAGED_PICTURE, user_id=USER)
    any_memory.attach(recording(tone(1)), user_id=USER)  # Uploaded, and never cited.
    any_memory.wait(any_memory.add("Look at this.", user_id=USER, attachments=[cited]), timeout=120)
    kept = any_memory.attach(DAMAGED_PICTURE, user_id="noah")

    any_memory.erase(user_id=USER)
    assert [path.name for path in (tmp_path / "data" / "blobs").rglob("*") if path.is_file()] == [kept.digest]
    assert any_memory.download(kept.digest, user_id="noah") == DAMAGED_PICTURE
    with pytest.raises(NotFoundError):
        any_memory.download(cited.digest, user_id=USER)


def test_a_bad_upload_or_example_is_refused_at_once(memory):
    with pytest.raises(InvalidInputError, match="PNG"):
        memory.attach(b"%PDF-1.7", user_id=USER)
    with pytest.raises(LimitError, match="max_attachment_bytes"):
        memory.attach(DAMAGED_PICTURE + bytes(25 * 2**20), user_id=USER)
    with pytest.raises(InvalidInputError, match="damaged"):
        memory.search("", image=DAMAGED_PICTURE, user_id=USER)
