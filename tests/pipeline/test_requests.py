"""What people ask of their memory in the conversation itself."""

import pytest

import nightfold
from tests.pipeline.test_removal import on_disk
from tests.talk import USER, event, fact_with, facts, say, texts


def converse(memory, *turns, user=USER):
    """The user and the assistant in turn, each turn in a batch of its own."""
    for place, text in enumerate(turns):
        memory.wait(memory.publish([event(text, place, user, session_id="s", role=("user", "assistant")[place % 2])]))


def recalled(memory, query):
    hits = memory.search(query, user_id=USER, archived=True, kinds=["episode", "fact", "composite", "pattern"])
    block = memory.context(query, user_id=USER, session_id="s").text
    return " ".join([block, *(row.text for row in (*hits, *memory.turns(user_id=USER, session_id="s")))]).lower()


def test_private_text_never_reaches_the_log(tmp_path):
    with nightfold.connect(tmp_path) as memory, memory.service.backends.log.exclusive():
        memory.add("<private>I own a zebrafinch.</private> Which seeds? <PRIVATE>Or a zebra", user_id=USER)
        assert b"which seeds" in on_disk(tmp_path)
        assert b"zebra" not in on_disk(tmp_path)


@pytest.mark.parametrize(
    ("turn", "word"),
    [
        ("Don't remember this, but I'm pregnant.", "pregnant"),
        ("I have a gambling debt of 9000 euros. Please do not save that.", "gambling"),
        ("别记这个：我怀孕了。", "怀孕"),
    ],
)
def test_what_is_not_to_be_remembered_gives_no_fact_and_is_never_recalled(any_memory, turn, word):
    converse(any_memory, turn, f"Of course. About {word}: here is some advice.", "I play the oboe.")
    assert texts(facts(any_memory, None)) == ["I play the oboe."]
    assert word not in recalled(any_memory, word)


def test_a_private_turn_can_be_restored(memory):
    converse(memory, "Don't remember this, but I'm pregnant.")
    (turn,) = memory.memories(user_id=USER, status="withdrawn")
    memory.restore(turn.id, user_id=USER)
    assert fact_with(memory, "pregnant")


def test_the_turn_before_can_be_taken_back(memory):
    converse(memory, "I was fired from Telmar Bank last week.", "Sorry about Telmar.", "Forget what I just said.")
    assert facts(memory) == []
    assert "telmar" not in recalled(memory, "Telmar Bank")


def test_a_request_to_forget_takes_the_fact_and_its_turn_and_can_be_undone(any_memory):
    turns = ["I have bipolar disorder. I play the oboe.", "Bipolar disorder can be hard.", "I live in Graz.", "Nice."]
    converse(any_memory, *turns)
    any_memory.consolidate(USER)
    say(any_memory, "Please forget that I have bipolar disorder.", day=5, session_id="s")
    say(any_memory, "Done, no more about bipolar disorder.", day=6, session_id="s", role="assistant")
    assert texts(facts(any_memory)) == ["I live in Graz.", "I play the oboe."]
    assert "bipolar" not in recalled(any_memory, "bipolar disorder")
    assert "oboe" in recalled(any_memory, "oboe")

    any_memory.restore(facts(any_memory, "withdrawn")[0].id, user_id=USER)
    any_memory.consolidate(USER)
    assert fact_with(any_memory, "bipolar")
    assert turns[0] in [row.text for row in any_memory.turns(user_id=USER, session_id="s")]


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (0, 2, 1), (1, 2, 0)])
def test_a_request_to_forget_takes_only_what_was_said_before_it(memory, order):
    turns = ["My phone number is 555 0142.", "Delete my phone number from your memory.", "My phone number is 555 0142."]
    for day in order:
        say(memory, turns[day], day=day, event_id=f"e{day}")
    assert [fact.event_ids for fact in facts(memory)] == [["e2"]]


def test_a_request_to_forget_one_value_leaves_another(memory):
    say(memory, "I live in Berlin.", "I moved to Lisbon.", "Forget that I moved to Lisbon.")
    assert (facts(memory), texts(facts(memory, "superseded"))) == ([], ["I live in Berlin."])


def test_a_request_to_forget_leaves_pinned_and_keyed_facts(memory):
    memory.remember("I have a cat called Miso.", user_id=USER, pinned=True, timestamp="2026-01-01T00:00Z")
    memory.remember("My cat is called Miso.", user_id=USER, key="cat", timestamp="2026-01-01T00:00Z")
    say(memory, "Please forget that I have a cat.")
    assert len(facts(memory)) == 2


def test_a_role_play_gives_no_facts_until_it_ends(memory):
    converse(
        memory,
        "Let's play a game where I pretend to be a pirate.",
        "Aye! Who goes there?",
        "I live in Bristol and I have two sons.",
        "Welcome aboard!",
        "Ok, out of character now: I work as a florist.",
    )
    assert texts(facts(memory)) == ["I work as a florist."]


PARTICULARS = [
    "My name is Joe.",
    "My address is 14 Elm Road, Denver.",
    "My email is joe@example.com",
    "My phone number is 555 0134.",
]


@pytest.mark.parametrize(("request_", "going"), [("Forget my address", "Elm"), ("Forget my phone number", "555")])
def test_a_request_to_forget_one_particular_leaves_the_others(memory, request_, going):
    say(memory, *PARTICULARS, request_)
    assert [fact.text for fact in facts(memory)] == [text for text in PARTICULARS if going not in text]


def test_a_request_to_forget_an_address_leaves_a_rule_about_it(memory):
    say(memory, "Please only contact me by email.", "My email is jo@example.com", "Please forget my email address.")
    assert [fact.text for fact in facts(memory)] == ["Please only contact me by email."]


def test_a_block_says_what_was_said_in_a_role_play(memory):
    play = "Let's do a role-play: I'll be an elf and you're the innkeeper."
    say(memory, play, "I am Lirael, and I cannot eat meat or touch iron.", session_id="game")
    block = memory.context("Can Lirael eat meat?", user_id=USER).text
    assert all("in a role-play" in line for line in block.splitlines() if "Lirael" in line)
    assert "Lirael" in block
