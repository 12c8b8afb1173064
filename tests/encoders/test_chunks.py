import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nightfold.language.encoders.chunking import Chunker
from tests.encoders.models import encoder


@settings(derandomize=True, deadline=None)
@given(st.text(st.sampled_from("ab .!,\n。，花é"), max_size=300), st.integers(3, 40))
def test_chunks_fit_and_lose_nothing(text, room):
    def count(part):
        return len(part.encode())

    placed = Chunker(room, count).split(text, 10, 300)
    assert all(text.startswith(chunk, start) for start, chunk in placed)
    chunks = [chunk for _, chunk in placed]
    assert all(count(chunk) <= room for chunk in chunks)
    assert "".join("".join(chunks).split()) == "".join(text.split())


def test_a_short_text_is_left_alone():
    assert encoder().chunks(" I live in Köln. ") == [" I live in Köln. "]


@pytest.mark.parametrize(
    ("sentence", "last"),
    [
        ("We talked about the weather again. ", "My locker code is 4821."),
        ("我们又聊了聊天气。", "我的密码是四八二一。"),
    ],
)
def test_the_end_of_a_long_turn_is_read(sentence, last):
    chunks = encoder().chunks(sentence * 60 + last)
    assert 1 < len(chunks) < 8
    assert all(chunk[-1] == last[-1] for chunk in chunks)
    # A chunk fits if the model notices a change at its very end.
    whole, changed = encoder().passages(chunks), encoder().passages([chunk[:-1] + "?" for chunk in chunks])
    assert (whole != changed).any(axis=1).all()


@pytest.mark.parametrize("unit", ["-", "a", "I like X. ", "\n", " ", "花", "😀", "a, ", "-" * 900 + " "])
def test_the_tokenizer_sees_no_more_of_a_text_ten_times_as_long(unit):
    def counted(length):
        seen = []
        text = "It begins. " + unit * (length // len(unit)) + " It ends."
        chunks = Chunker(126, lambda part: seen.append(len(part)) or len(part) // 4).split(text, 40, 8)
        assert chunks[0][1].startswith("It begins.")
        assert chunks[-1][1].endswith("It ends.")
        assert len(chunks) <= 48
        return sum(seen)

    assert counted(500_000) < 2 * counted(50_000) < 500_000
