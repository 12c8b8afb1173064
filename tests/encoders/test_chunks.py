import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nightfold.language.encoders.chunking import split_to_fit
from tests.encoders.models import encoder


@settings(derandomize=True, deadline=None)
@given(st.text(st.sampled_from("ab .!,\n。，花é"), max_size=300), st.integers(3, 40))
def test_chunks_fit_and_lose_nothing(text, room):
    def count(part):
        return len(part.encode())

    chunks = split_to_fit(text, room, count)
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
