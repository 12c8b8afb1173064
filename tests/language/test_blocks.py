import pytest

from nightfold.language.blocks import CLOSING, OPENING, strip_recalled


@pytest.mark.parametrize(
    "block",
    [
        f"{OPENING}\n- I live in Oslo.\n{CLOSING}",
        f"{OPENING}{CLOSING}",
        '<relevant-memories source="x">\nI live in Oslo.\n</relevant-memories>',
        "<hindsight_memories>I live in Oslo.</hindsight_memories>",
        "<MEMORIES><memory>I live in Oslo.</memory><memory>我住在厦门</memory></MEMORIES>",
        "<supermemory-context>I live in Oslo.</supermemory-context>",
        "## Relevant memories:\n- I live in Oslo.\n- I have a cat.",
    ],
)
def test_a_block_goes_and_the_speech_stays(block):
    assert strip_recalled(f"{block}\nI play the oboe.") == "I play the oboe."
    assert strip_recalled(f"I play the oboe.\n{block}") == "I play the oboe."


def test_our_block_goes_even_when_cut_off():
    assert strip_recalled(f"Hello.\n{OPENING}\n- I live in Os") == "Hello."


@pytest.mark.parametrize(
    "text",
    [
        "#include <memory>\nint main() {} ",
        "<memory unit='KiB'>2048</memory>",
        f"What does {OPENING} mean? I live in Oslo.",
        "My favourite memories:\n- Oslo\n- the oboe",
    ],
)
def test_other_text_is_untouched(text):
    assert strip_recalled(text) == text
