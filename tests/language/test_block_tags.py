import pytest

from nightfold.extraction.masking import without_envelopes
from nightfold.language.block_tags import CLOSING, OPENING, strip_recalled

SPEECH = "I play the oboe."
OTHERS = [
    '<relevant-memories source="x">\nI live in Oslo.\n</relevant-memories>',
    "<hindsight_memories>I live in Oslo.</hindsight_memories>",
    "<MEMORIES><memory>I live in Oslo.</memory><memory>我住在厦门</memory></MEMORIES>",
    "<supermemory-context>I live in Oslo.</supermemory-context>",
    "## Relevant memories:\n- I live in Oslo.\n- I have a cat.",
    "**Retrieved long-term memories**\n1. I live in Oslo,\n   by the fjord.\n2. I have a cat.",
]


@pytest.mark.parametrize("block", [f"{OPENING}\n- I live in Oslo.\n{CLOSING}", f"{OPENING}{CLOSING}"])
def test_our_block_goes_and_the_speech_stays(block):
    assert strip_recalled(f"{block}\n{SPEECH}") == SPEECH
    assert strip_recalled(f"{SPEECH}\n{block}") == SPEECH
    assert strip_recalled(f"What is {OPENING}?\n{block}") == f"What is {OPENING}?"


def test_our_block_goes_even_when_cut_off():
    assert strip_recalled(f"Hello.\n{OPENING}\n- I live in Os") == "Hello."


@pytest.mark.parametrize(
    "text",
    [
        *OTHERS,
        "#include <memory>\nint main() {} ",
        "<memory unit='KiB'>2048</memory>",
        f"What does {OPENING} mean? I live in Oslo.",
        "My favourite memories:\n- Oslo\n- the oboe",
        "Saved memories:\n- our wedding in Oslo\n- the first concert",
        "<childhood_memories>We spent every summer at the lake.</childhood_memories>",
    ],
)
def test_other_text_is_untouched(text):
    assert strip_recalled(text) == text


@pytest.mark.parametrize("block", OTHERS)
def test_another_products_block_is_hidden_from_the_reader(block):
    assert without_envelopes(f"{block}\n{SPEECH}").strip() == SPEECH
    assert without_envelopes(f"{SPEECH}\n{block}").strip() == SPEECH


def test_it_is_hidden_even_when_cut_off():
    assert without_envelopes(f"{SPEECH}\n<relevant-memories>\nI live in Os").strip() == SPEECH
