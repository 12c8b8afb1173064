import base64
import json
from enum import Enum
from typing import get_args, get_type_hints

import pytest
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, messages_to_dict
from openai.types.chat import ChatCompletion
from openai.types.responses import Response, ResponseInputItemParam
from pydantic_ai import messages as ai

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
PYDANTIC_AI = [
    ai.ModelRequest([ai.UserPromptPart(["Hi", ai.CachePoint()])]),
    ai.ModelResponse([ai.CompactionPart("The user is a vegan.")]),
    ai.ModelResponse([ai.ThinkingPart("Hmm"), ai.ToolCallPart("weather", {"city": "Graz"})]),
    ai.ModelRequest([ai.ToolReturnPart("weather", "sunny")]),
]
Speaker = Enum("Speaker", {"USER": "user"}, type=str)
SHAPES = {
    "pydantic-ai": PYDANTIC_AI,
    "pydantic-ai as JSON": json.loads(ai.ModelMessagesTypeAdapter.dump_json(PYDANTIC_AI)),
    "gemini": [
        {"role": "user", "parts": ["Hi"]},
        {
            "role": "model",
            "parts": [
                {"text": "Hmm", "thought": True},
                {"functionCall": {"name": "weather", "args": {"city": "Graz"}}},
            ],
        },
        {"role": "user", "parts": [{"text": None, "function_response": {"name": "weather", "response": "sunny"}}]},
    ],
    "llamaindex": [
        {"role": Speaker.USER, "additional_kwargs": {}, "blocks": [{"block_type": "text", "text": "Hi"}]},
        {
            "message": {
                "role": "chatbot",
                "blocks": [
                    {"block_type": "thinking", "content": "Hmm"},
                    {"block_type": "tool_call", "tool_name": "weather", "tool_kwargs": {"city": "Graz"}},
                ],
            },
            "delta": None,
        },
        {"role": "tool", "blocks": [{"block_type": "text", "text": "sunny"}]},
    ],
    "vercel": [
        {"id": "m1", "role": "user", "parts": [{"type": "text", "text": "Hi"}, {"type": "data-mood", "data": 1}]},
        {"role": "assistant", "content": [{"type": "tool-call", "toolName": "weather", "input": {"city": "Graz"}}]},
        {"role": "tool", "content": [{"type": "tool-result", "output": {"type": "text", "value": "sunny"}}]},
    ],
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
    "bedrock": [
        {"role": "user", "content": [{"text": "Hi"}]},
        {
            "stopReason": "tool_use",
            "output": {
                "message": {
                    "role": "assistant",
                    "content": [
                        {"reasoningContent": {"reasoningText": {"text": "Hmm"}}},
                        {"toolUse": {"toolUseId": "c1", "name": "weather", "input": {"city": "Graz"}}},
                    ],
                }
            },
        },
        {"role": "user", "content": [{"toolResult": {"toolUseId": "c1", "content": [{"text": "sunny"}]}}]},
    ],
    "langchain": LANGCHAIN,
    "langchain dicts": messages_to_dict(LANGCHAIN),
    "langchain dumps": dumpd(LANGCHAIN),
}


def read(messages):
    events, _ = to_events(messages, user_id=USER, idempotency_key="k")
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
    (event,), _ = to_events({"content": parts}, user_id=USER, idempotency_key="k")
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


def test_every_item_of_the_responses_api_is_kept_or_counted():
    hints = [get_type_hints(shape) for shape in get_args(ResponseInputItemParam)]
    kinds = {kind for hint in hints for kind in get_args(hint["type"]) if isinstance(kind, str)} - {"message"}
    assert len(kinds) > 20
    events, skipped = to_events(["Hi", *({"type": kind, "id": "i1"} for kind in kinds)], user_id=USER)
    assert [event.role for event in events] == ["user", "assistant", "assistant", "assistant"]
    assert skipped == len(kinds) - 3


@pytest.mark.parametrize(
    ("message", "kept"),
    [
        ({"type": "custom_tool_call_output", "output": "sunny"}, "sunny"),
        ({"type": "shell_call_output", "output": [{"stdout": "sunny"}]}, '[{"stdout": "sunny"}]'),
        ({"type": "mcp_call", "name": "weather", "arguments": "{}", "output": "sunny"}, "sunny"),
        ({"role": "user", "parts": [{"functionResponse": {"response": {"sky": "grün"}}}]}, '{"sky": "grün"}'),
        ({"role": "tool", "content": [{"type": "tool-result", "result": {"type": "sun"}}]}, '{"type": "sun"}'),
        ({"role": "tool", "content": {"sky": "clear"}}, '{"sky": "clear"}'),
        (ai.ModelRequest([ai.ToolReturnPart("count", 0)]), "0"),
    ],
)
def test_a_tools_result_is_kept_whatever_its_shape(message, kept):
    assert read(message)[-1] == ("tool", kept)


@pytest.mark.parametrize(
    "use",
    [
        {"type": "tool-weather", "state": "output-available", "input": "Graz", "output": "sunny"},
        {"type": "dynamic-tool", "toolName": "weather", "input": "Graz", "output": "sunny"},
        {"type": "tool-invocation", "toolInvocation": {"toolName": "weather", "args": "Graz", "result": "sunny"}},
    ],
)
def test_a_vercel_reply_holds_its_tools(use):
    parts = [{"type": "step-start"}, use, {"type": "text", "text": "Fine."}]
    assert read({"role": "assistant", "parts": parts}) == [("assistant", "Fine.\n[tool call: weather Graz]\nsunny")]


@pytest.mark.parametrize(
    "response",
    [
        Response.model_construct(object="response", output=[{"type": "message", "role": "assistant", "content": "Hi"}]),
        ChatCompletion.model_construct(choices=[{"message": {"role": "assistant", "content": "Hi"}}]),
        {"candidates": [{"content": {"role": "model", "parts": [{"text": "Hi"}]}}]},
    ],
)
@pytest.mark.filterwarnings("ignore:Pydantic serializer warnings")
def test_a_whole_response_gives_its_answer(response):
    assert read(response) == [("assistant", "Hi")]


def test_a_request_of_several_roles_gives_a_turn_for_each():
    request = ai.ModelRequest([ai.SystemPromptPart("Be brief."), ai.UserPromptPart("Hi")])
    events, _ = to_events(request, user_id=USER, idempotency_key="k")
    assert [event.role for event in events] == ["system", "user"]
    assert events[0].event_id != events[1].event_id


def test_pictures_in_other_dialects_are_attached(memory):
    picture = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
    encoded = base64.b64encode(picture).decode()
    messages = [
        {"role": "user", "parts": [{"inline_data": {"mime_type": "image/png", "data": picture}}]},
        {"role": "user", "parts": [{"type": "file", "mediaType": "image/png", "url": f"data:;base64,{encoded}"}]},
        ai.ModelRequest([ai.UserPromptPart([ai.BinaryContent(picture, media_type="image/png")])]),
    ]
    memory.wait(memory.add(messages, user_id=USER))
    digests = [turn.attachments[0].digest for turn in memory.memories(user_id=USER)]
    assert [memory.download(digest, user_id=USER) for digest in digests] == [picture] * 3


def test_the_receipt_counts_what_was_skipped(memory):
    summary = HumanMessage("Summary: I live in Grimvale.", additional_kwargs={"lc_source": "summarization"})
    receipt = memory.add([summary, *dumpd([summary]), {"type": "web_search_call"}, "I play the oboe."], user_id=USER)
    memory.wait(receipt)
    assert (receipt.skipped, texts(memory.turns(user_id=USER))) == (3, ["I play the oboe."])
    assert memory.add({"type": "reasoning"}, user_id=USER).skipped == 1
