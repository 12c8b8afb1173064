"""Real runs, with the SDK's own scripted model."""

import asyncio

import pytest
from agents import Agent, RunConfig, Runner, SQLiteSession, function_tool
from agents.testing import ScriptedModel, assistant_message, function_call

from nightfold.integrations.openai_agents import NightfoldHooks


@function_tool
def pantry() -> str:
    return "I live in Grimvale."


def run(memory, agent, asked, user_id, *, session=None, **config):
    hooks = NightfoldHooks(memory, lambda context: context, session_id="s1")
    config = RunConfig(call_model_input_filter=hooks.recall, tracing_disabled=True, **config)
    result = asyncio.run(Runner.run(agent, asked, context=user_id, session=session, hooks=hooks, run_config=config))
    memory.wait()
    return result


def turns(memory):
    return [(turn.role, turn.text) for turn in memory.turns(user_id="emma", session_id="s1")]


def test_an_agent_remembers_each_user_and_records_each_turn_once(memory):
    replies = [assistant_message("Noted.")], [function_call("pantry", {}, call_id="c1")], [assistant_message("Dal.")]
    model = ScriptedModel([*replies, [assistant_message("Satay.")]])
    agent, session = Agent("Cook", instructions="You plan meals.", tools=[pantry], model=model), SQLiteSession("s1")
    run(memory, agent, "I'm allergic to peanuts.", "emma", session=session)
    result = run(memory, agent, "What shall I cook?", "emma", session=session)
    run(memory, agent, "What shall I cook?", "jonas")
    session.close()

    briefed = ["allergic to peanuts" in call.system_instructions for call in model.calls]
    assert briefed == [False, True, True, False]
    assert model.calls[1].system_instructions.startswith("You plan meals.\n\n")
    assert [text for _, text in turns(memory)] == ["I'm allergic to peanuts.", "Noted.", "What shall I cook?", "Dal."]
    assert len(memory.add(result.new_items, user_id="other").tickets) == 3
    assert len(memory.add(result.to_input_list(), user_id="another").tickets) == 6


@pytest.mark.parametrize("nested", [False, True])
def test_a_handoff_loses_no_turn(memory, nested):
    model = ScriptedModel([[function_call("transfer_to_cook", {}, call_id="c1")], [assistant_message("Dal.")]])
    desk = Agent("Desk", handoffs=[Agent("Cook", model=model)], model=model)
    memory.remember("My oven is broken.", user_id="emma")
    run(memory, desk, "Can I use my oven?", "emma", nest_handoff_history=nested)
    assert turns(memory) == [("user", "Can I use my oven?"), ("assistant", "Dal.")]
    assert "oven is broken" in model.calls[-1].system_instructions
