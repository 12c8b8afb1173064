"""Real runs, with pydantic-ai's own test model."""

import asyncio

from pydantic_ai import Agent
from pydantic_ai.models.test import TestModel

from nightfold.integrations.pydantic_ai import NightfoldMemory


def pantry() -> str:
    return "I live in Grimvale."


def cook(memory):
    remembering = NightfoldMemory(memory, lambda deps: deps)
    return Agent(TestModel(custom_output_text="Dal."), deps_type=str, tools=[pantry], capabilities=[remembering])


def turns(memory, result):
    memory.wait()
    return [turn.text for turn in memory.turns(user_id="emma", session_id=result.conversation_id)]


def test_an_agent_remembers_each_user_and_records_each_turn_once(memory):
    agent = cook(memory)
    first = asyncio.run(agent.run("I'm allergic to peanuts.", deps="emma"))
    asyncio.run(agent.run("Thanks.", deps="emma", message_history=first.all_messages()))
    assert turns(memory, first) == ["I'm allergic to peanuts.", "Dal.", "Thanks.", "Dal."]

    emmas, jonases = (asyncio.run(agent.run("What shall I cook?", deps=user)) for user in ("emma", "jonas"))
    assert "allergic to peanuts" in emmas.all_messages()[0].instructions
    assert not jonases.all_messages()[0].instructions


def test_a_streamed_run_is_recorded(memory):
    async def stream():
        async with cook(memory).run_stream("I'm a vegan.", deps="emma") as result:
            await result.get_output()
        return result

    assert turns(memory, asyncio.run(stream())) == ["I'm a vegan.", "Dal."]
