import pytest
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, messages_to_dict

import nightfold
from nightfold.producers.episode import episode_of
from nightfold.producers.messages import to_events
from tests.talk import START, USER, facts, texts

CALL = {"id": "c1", "type": "function", "function": {"name": "weather", "arguments": '{"city": "Graz"}'}}
LANGCHAIN = [
    HumanMessage("Hi"),
    AIMessage("", tool_calls=[{"id": "c1", "name": "weather", "args": {"city": "Graz"}}]),
    ToolMessage("sunny", tool_call_id="c1", name="weather"),
]
SHAPES = {
    "openai": [
        {"role": "user", "content": [{"type": "text", "text": "Hi"}]},
        {"role": "assistant", "content": None, "tool_calls": [CALL]},
        {"role": "tool", "tool_call_id": "c1", "content": "sunny"},
        {"role": "assistant", "content": None},
    ],
    "responses": [
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Hi"}]},
        {"type": "reasoning", "summary": []},
        {"type": "function_call", "name": "weather", "arguments": '{"city": "Graz"}'},
        {"type": "function_call_output", "call_id": "c1", "output": "sunny"},
    ],
    "anthropic": [
        {"role": "user", "content": "Hi"},
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "Hmm"},
                {"type": "tool_use", "id": "c1", "name": "weather", "input": {"city": "Graz"}},
            ],
        },
        {"role": "user", "content": [{"type": "tool_result", "content": [{"type": "text", "text": "sunny"}]}]},
    ],
    "langchain": LANGCHAIN,
    "langchain dicts": messages_to_dict(LANGCHAIN),
    "langchain dumps": dumpd(LANGCHAIN),
}


def read(messages):
    events = to_events(messages, user_id=USER, idempotency_key="k")
    return [(turn.role, turn.text) for turn in (episode_of(event, START) for event in events)]


@pytest.mark.parametrize("shape", SHAPES)
def test_every_framework_gives_the_same_turns(shape):
    assert read(SHAPES[shape]) == [
        ("user", "Hi"),
        ("assistant", '[tool call: weather {"city": "Graz"}]'),
        ("tool", "sunny"),
    ]


@pytest.mark.parametrize("one", ["Hi", {"content": "Hi"}, ("human", "Hi"), [("user", "Hi")], HumanMessage("Hi")])
def test_one_message_needs_no_list(one):
    assert read(one) == [("user", "Hi")]


def test_a_url_is_kept_and_is_not_speech():
    parts = [
        {"type": "text", "text": "Look"},
        {"type": "image_url", "image_url": {"url": "https://example.invalid/a.png"}},
    ]
    (event,) = to_events({"content": parts}, user_id=USER, idempotency_key="k")
    turn = episode_of(event, START)
    assert (turn.text, turn.spoken) == ("Look\n[image: https://example.invalid/a.png]", 4)


@pytest.mark.parametrize(
    ("messages", "message"),
    [(5, "not int"), ([{"role": "boss", "content": "x"}], "boss"), ([{"text": "x"}], "content")],
)
def test_what_is_no_message_is_named(messages, message):
    with pytest.raises(nightfold.InvalidInputError, match=message):
        to_events(messages, user_id=USER)


def test_a_tool_result_beside_speech_makes_no_fact(memory):
    content = [{"type": "tool_result", "content": "I live in Grimvale."}, {"type": "text", "text": "I play the oboe."}]
    memory.wait(memory.add([{"role": "user", "content": content}], user_id=USER))
    assert texts(facts(memory)) == ["I play the oboe."]


def test_a_resent_transcript_adds_only_what_is_new(memory):
    chat = [("system", "It is 10:00."), ("user", "yes"), ("assistant", "Sure?"), ("user", "yes")]
    memory.wait(memory.add(chat[:3], user_id=USER, session_id="s", transcript=True))
    outcomes = memory.wait(
        memory.add([("system", "It is 10:01."), *chat[1:]], user_id=USER, session_id="s", transcript=True)
    )
    assert [outcome.status for outcome in outcomes] == ["stored", "duplicate", "duplicate", "stored"]


def test_an_idempotency_key_makes_a_retry_harmless(memory):
    for _ in range(2):
        memory.add(["one", "two"], user_id=USER, idempotency_key="request-7")
    assert [outcome.status for outcome in memory.wait()] == ["stored", "stored", "duplicate", "duplicate"]
