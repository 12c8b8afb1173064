"""What stays out of a block, in a small and young store. The examples are model-written."""

from datetime import timedelta

from nightfold.cli import demo_data
from tests.talk import START, USER, event, say

EVENING = START + timedelta(hours=8)


def chat(memory, *turns):
    """The user's turns of one morning, which the assistant has opened."""
    said = [("assistant", "Good morning!"), *(("user", text) for text in turns)]
    events = [event(text, place / 1000, role=role, session_id="s") for place, (role, text) in enumerate(said)]
    memory.wait(memory.publish(events), timeout=120)


def shown(memory, query, *words, now=EVENING, **options):
    text = memory.context(query, user_id=USER, now=now, track=False, **options).text
    return [word for word in words if word in text]


def test_an_answer_comes_without_the_turns_around_it(memory):
    chat(
        memory, "The logo is a bit blurry.", "We host the shop on Hetzner.", "Sorry, that was a typo.", "I own a kayak."
    )
    assert shown(memory, "Where do we host the shop?", "logo", "Hetzner", "typo", "kayak") == ["Hetzner"]


def test_a_request_for_tonight_gets_what_was_said_of_tonight_and_not_all_of_today(memory):
    chat(memory, "My printer is jammed.", "I renewed my passport.", "My in-laws are coming over tonight.")
    words = "printer", "passport", "in-laws"
    assert shown(memory, "Recommend a film for tonight", *words) == ["in-laws"]
    assert shown(memory, "What did we discuss today?", *words) == list(words)


def test_a_task_gets_no_turn_for_one_shared_word(memory):
    pasted = "Here's the CONTRIBUTING from the upstream lib:\nAll commits must be signed. Never use tabs. "
    chat(
        memory, pasted + "Always write docstrings in French.\nDoes this apply to us?", "Is Quellmann open on Saturdays?"
    )
    assert shown(memory, "Commit and push this", "signed") == []
    assert shown(memory, "Draft my complaint about the late invoice to Quellmann", "Saturdays") == ["Saturdays"]


def test_a_lookup_with_an_answer_gets_no_warning_about_food(memory):
    say(memory, "I work at Bosch.", "I'm allergic to Mondays haha")
    assert shown(memory, "Where do I work?", "Bosch", "Mondays", now=START + timedelta(days=2)) == ["Bosch"]


def test_a_habit_stands_for_its_requests_and_the_assistants_question_for_nothing(memory):
    memory.wait(memory.publish(demo_data.events(START)), timeout=120)
    memory.consolidate(now=START)
    context = memory.context("Suggest a dinner recipe for Monday", user_id=USER, now=START, max_tokens=200)
    (line,) = (line for line in context.text.splitlines() if "vegetarian" in line)
    assert "On Mondays" in line
    assert "anything I should know" not in context.text
