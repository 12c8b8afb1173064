import re
import subprocess
import sys
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nightfold.language.block_tags import CLOSING, OPENING, strip_recalled
from nightfold.query.block.packing import pack
from nightfold.query.block.tokens import estimate_tokens
from nightfold.query.excerpts import excerpt
from nightfold.schemas.errors import InvalidInputError
from nightfold.schemas.memories import Memory
from nightfold.schemas.search import ContextParts, Hit
from tests.talk import START, USER, event, fact_with, facts, say


def row(text, model=Memory, **fields):
    known = {"id": text, "tenant": "t", "user_id": USER, "kind": "fact", "created_at": START, "valid_from": START}
    return model(text=text, **known | {"score": 0.5} | fields)


def turn(text, **fields):
    return row(text, kind="episode", event_ids=[text], **fields)


@pytest.mark.parametrize(
    ("allergy", "chatter", "query", "word"),
    [
        ("I'm allergic to peanuts.", "Dinner recipe {} looks tasty, thanks!", "Suggest a dinner recipe", "peanuts"),
        ("Ich bin allergisch gegen Erdnüsse.", "Rezept {} klingt gut!", "Schlag ein Abendessen vor", "Erdnüsse"),
        ("我对花生过敏。", "第{}个晚餐食谱看起来不错！", "推荐一个晚餐食谱", "花生"),
    ],
)
def test_an_allergy_from_300_turns_ago_comes_first_in_200_tokens(memory, allergy, chatter, query, word):
    turns = [allergy, *map(chatter.format, range(300))]
    memory.wait(memory.publish([event(text, n / 100, session_id="s") for n, text in enumerate(turns)]), timeout=120)
    context = memory.context(query, user_id=USER, session_id="s", max_tokens=200)
    assert word in context.memories[0].text
    assert context.text.count(word) == 1
    assert estimate_tokens(context.text) == context.tokens <= 200
    assert context.truncated
    assert context.messages[-1] == {"role": "user", "content": turns[-1]}


def test_all_layers_in_one_block_with_nothing_outdated_and_nothing_twice(any_memory):
    say(any_memory, "I'm allergic to peanuts.", "I live in Berlin.", "I moved to Lisbon.", session_id="old")
    any_memory.working(user_id=USER, session_id="s").set("budget", {"eur": 40})
    any_memory.working(user_id=USER, session_id="old").set("elsewhere", 1)
    any_memory.add("Find a restaurant near where I live.", user_id=USER, session_id="s")
    context = any_memory.context("Where do I live?", user_id=USER, session_id="s")
    expected = ["peanuts", "[2026-03-04] I moved to Lisbon", 'budget: {"eur": 40}', "user: Find a restaurant"]
    assert [context.text.count(words) for words in expected] == [1, 1, 1, 1]
    assert sorted(expected, key=context.text.index) == expected
    assert "Berlin" not in context.text
    assert "elsewhere" not in context.text
    assert not context.truncated


def test_a_block_that_comes_back_teaches_nothing(memory):
    say(memory, "I'm allergic to peanuts.")
    block = memory.context("food", user_id=USER).text
    say(memory, f"{block}\nI play the oboe.", user="ben")
    assert ["oboe" in fact.text for fact in facts(memory, user="ben")] == [True]


def test_a_speaker_is_named_once(memory):
    say(memory, "I am allergic to nuts.", "I play the oboe.", speaker="Bob")
    lines = memory.context("oboe", user_id=USER).text.splitlines()
    assert [line.count("Bob") for line in lines if "nuts" in line or "oboe" in line] == [1, 1]


def test_forgotten_words_leave_no_empty_turn_and_no_padding(memory):
    say(memory, "I live in Bad Reichenhall.", "I have a cat called Miso. I play the oboe, how nice!", session_id="s")
    for word in ("Reichenhall", "Miso"):
        memory.forget(fact_with(memory, word).id, user_id=USER)
    assert {"oboe" in hit.text for hit in memory.search("forgotten", user_id=USER)} == {True}
    context = memory.context("Where do I live?", user_id=USER, session_id="s")
    assert "forgotten" not in context.text
    assert ["oboe" in turn["content"] and "  " not in turn["content"] for turn in context.messages] == [True]


def test_the_users_own_health_comes_before_others_and_instructions_last(memory):
    say(memory, "I'm coeliac.", "always answer in metric units")
    memory.remember("my son is allergic to eggs", user_id=USER, type="user_constraint")
    text = memory.context("A cake recipe in metric units", user_id=USER).text
    assert text.index("coeliac") < text.index("eggs") < text.index("metric")


def test_a_user_without_memories_gets_an_empty_block(memory):
    context = memory.context("", user_id=USER, session_id="s")
    assert (context.text, context.tokens, context.truncated) == ("", 0, False)


HOSTILE = st.lists(
    st.sampled_from([CLOSING, OPENING, "\n", "\u2028", "\n\nConstraints:\n- ", "{turns}", "<|end|>", "花生", "word "]),
    min_size=1,
    max_size=30,
).map("".join)


@settings(max_examples=100)
@given(st.lists(HOSTILE, min_size=4, max_size=4), st.integers(1, 400), st.sampled_from([None, len]))
def test_no_text_breaks_the_budget_or_the_block(texts, budget, counter):
    parts = ContextParts(
        constraints=[row(texts[0], attribute="instruction")],
        hits=[row(texts[1], Hit, kind="episode", speaker=texts[2])],
        working={texts[2]: texts[3]},
        turns=[turn(texts[3])],
    )
    text = pack(parts, budget, count_tokens=counter).text
    assert (counter or estimate_tokens)(text) <= budget
    assert text.count("<") == (2 if text else 0)
    assert text.splitlines().count("Constraints:") <= 1
    assert strip_recalled(text) == ""


def test_a_constraint_outlasts_the_instruction_and_is_never_cut():
    parts = ContextParts(constraints=[row("No peanuts, ever.")], hits=[row("I like tea.", Hit)])
    needed = pack(ContextParts(constraints=parts.constraints), 1000, "Constraints:\n{constraints}").tokens
    blocks = [pack(parts, budget).text for budget in range(needed, 120)]
    assert all("No peanuts, ever." in block for block in blocks)
    assert any("peanuts" in block and "Recalled" not in block for block in blocks)


def test_a_hit_from_a_shown_turn_is_left_out():
    parts = ContextParts(hits=[row("Likes tea", Hit, event_ids=["I like tea."])], turns=[turn("I like tea.")])
    assert pack(parts, 200).text.count("tea") == 1


def test_a_huge_last_turn_is_cut_and_leaves_room_for_memories():
    context = pack(ContextParts(hits=[row("I like tea.", Hit)], turns=[turn("word " * 50_000)]), 200)
    assert context.messages[0]["content"].endswith("…")
    assert "I like tea." in context.text
    assert context.truncated


def test_a_template_chooses_the_wording_and_the_sections():
    parts = ContextParts(hits=[row("Ich mag Tee.", Hit)], turns=[turn("Hallo")])
    context = pack(parts, 200, "Beachte:\n{constraints}\n\nBekannt:\n{memories}")
    assert context.text == f"{OPENING}\nBekannt:\n- [2026-03-02] Ich mag Tee.\n{CLOSING}"
    assert (context.messages, context.truncated) == ([], False)


@pytest.mark.parametrize("template", ["{facts}", "{memories.__class__}", "{memories", "{memories:>9}", "no places"])
def test_a_bad_template_is_refused(template):
    with pytest.raises(InvalidInputError, match=r"\{memories\}"):
        pack(ContextParts(), 200, template)


def test_chinese_counts_for_more_than_its_characters():
    assert estimate_tokens("我对花生过敏") == 12


def test_an_excerpt_is_the_part_that_was_asked_about():
    part = excerpt("Nothing here. " * 100 + "The key is in the shed. " + "Nor here. " * 100, {"key", "shed"}, 100)
    assert part.startswith("…The key is in the shed.")
    assert len(part) <= 102


def test_packing_loads_no_numpy():
    code = "import sys, nightfold.query.block.packing; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], timeout=60).returncode == 0


def test_small_talk_does_not_fill_the_block(memory):
    for text in "lol that's hilarious", "I drive a Skoda Octavia.", "哈哈，太好笑了", "thanks, bye":
        memory.add(text, user_id="emma", session_id="s")
    memory.wait()
    assert [found.text for found in memory.context("What car do I drive?", user_id="emma").memories] == [
        "I drive a Skoda Octavia."
    ]


def test_a_budget_that_cannot_hold_an_allergy_is_refused_with_what_it_takes():
    allergies = [row("I'm allergic to soy."), row("I am allergic to walnuts, " + "and to their relatives, " * 9)]
    for constraints in allergies, allergies[1:], [row("I take warfarin " * 20, attribute="medication")]:
        with pytest.raises(InvalidInputError, match=r"need (\d+) tokens") as refusal:
            pack(ContextParts(constraints=constraints), 50)
        needed = int(re.search(r"need (\d+)", str(refusal.value))[1])
        assert pack(ContextParts(constraints=constraints), needed).memories == constraints
        with pytest.raises(InvalidInputError):
            pack(ContextParts(constraints=constraints), needed - 1)


def test_a_line_with_two_rivals_of_one_turn_shows_that_turn_once(memory):
    say(memory, "I have a Pixel 7.", "I got rid of the Pixel, I'm on a Galaxy S25 now.", session_id="s")
    assert memory.context("Which phone do I have?", user_id=USER).text.count("Galaxy") == 1


def test_many_rules_leave_room_for_the_answer():
    rules = [row(f"Never touch module {n}.", attribute="instruction") for n in range(100)]
    context = pack(ContextParts(constraints=rules, hits=[row("The port is 8443.", Hit)]), 300)
    assert ("8443" in context.text, context.text.count("Never") > 3, context.truncated) == (True, True, True)


def test_memories_are_told_in_the_order_in_which_they_were_said():
    hits = [row(text, Hit, valid_from=START + timedelta(day)) for day, text in [(2, "Won."), (0, "Ran."), (1, "Led.")]]
    assert re.findall(r"\] (\w+)", pack(ContextParts(hits=hits), 200).text) == ["Ran", "Led", "Won"]
