"""Real chains and agents. Only the chat model is scripted: the tests read what it was sent."""

import asyncio
import json

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain_core.language_models.fake_chat_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage, SystemMessage
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import ConfigurableField, RunnablePassthrough
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import Field, ValidationError

from nightfold.integrations.langchain import NightfoldMiddleware, NightfoldRetriever, memory_tools
from nightfold.schemas.errors import SetupError


class Scripted(FakeMessagesListChatModel):
    prompts: list = Field(default_factory=list)

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, *arguments, **options):
        self.prompts.append(messages)
        return super()._generate(messages, *arguments, **options)


def answering(*replies):
    return Scripted(responses=[AIMessage(reply) if isinstance(reply, str) else reply for reply in replies])


def calling(tool, **arguments):
    return AIMessage("", tool_calls=[{"name": tool, "args": arguments, "id": tool}])


def asking(text):
    return {"messages": [{"role": "user", "content": text}]}


def config(user_id, thread_id="t1"):
    return {"configurable": {"user_id": user_id, "thread_id": thread_id}}


def turns(memory, session_id="t1"):
    memory.wait()
    return [(turn.role, turn.text) for turn in memory.turns(user_id="emma", session_id=session_id)]


@pytest.fixture(params=["sync", "async"])
def run(request):
    if request.param == "sync":
        return lambda runnable, *arguments: runnable.invoke(*arguments)
    return lambda runnable, *arguments: asyncio.run(runnable.ainvoke(*arguments))


class TestMiddleware:
    def test_an_agent_remembers_each_user_in_their_next_conversation(self, memory, run):
        model = answering("Noted.", "Try dal.", "Try satay.")
        agent = create_agent(model, system_prompt="You plan meals.", middleware=[NightfoldMiddleware(memory)])
        run(agent, asking("I'm allergic to peanuts."), config("emma"))
        memory.wait()
        result = run(agent, asking("What shall I cook?"), config("emma", "t2"))
        run(agent, asking("What shall I cook?"), config("jonas", "t3"))

        first, emmas, jonases = (prompt[0].text for prompt in model.prompts)
        assert first == jonases == "You plan meals."
        assert emmas.startswith("You plan meals.\n\n")
        assert "allergic to peanuts" in emmas
        assert [message.text for message in result["messages"]] == ["What shall I cook?", "Try dal."]

    def test_each_turn_of_a_thread_is_recorded_once_and_without_tool_results(self, memory):
        model = answering("Hello.", calling("memory_search", query="home"), "Graz.")
        middleware = [NightfoldMiddleware(memory)]
        agent = create_agent(model, memory_tools(memory), middleware=middleware, checkpointer=InMemorySaver())
        agent.invoke(asking("I live in Graz."), config("emma"))
        agent.invoke(asking("Where do I live?"), config("emma"))
        assert [text for _, text in turns(memory)] == ["I live in Graz.", "Hello.", "Where do I live?", "Graz."]

    @pytest.mark.parametrize("keep", [1, 2])
    def test_a_summary_is_not_taken_for_the_users_turn(self, memory, run, keep):
        model = answering("Hello.", calling("memory_search", query="home"), "Noted.")
        summarizer = answering("I live in Grimvale.")
        summary = SummarizationMiddleware(summarizer, trigger=("messages", 3), keep=("messages", keep))
        middleware = [summary, NightfoldMiddleware(memory)]
        agent = create_agent(model, memory_tools(memory), middleware=middleware, checkpointer=InMemorySaver())
        run(agent, asking("Hi"), config("emma"))
        result = run(agent, asking("I live in Graz."), config("emma"))
        assert list(result) == ["messages"]
        assert "I live in Graz." not in [message.text for message in result["messages"]]
        assert [text for _, text in turns(memory)] == ["Hi", "Hello.", "I live in Graz.", "Noted."]

    def test_a_system_message_keeps_its_parts_and_a_long_request_is_no_error(self, memory):
        memory.remember("I'm allergic to peanuts.", user_id="emma")
        cached = {"type": "text", "text": "You plan meals.", "cache_control": {"type": "ephemeral"}}
        model = answering("Fine.")
        middleware = [NightfoldMiddleware(memory, "emma")]
        create_agent(model, system_prompt=SystemMessage([cached]), middleware=middleware).invoke(asking("菜谱" * 3000))
        kept, added = model.prompts[0][0].content
        assert kept == cached
        assert "peanuts" in added["text"]

    def test_a_run_without_a_user_says_how_to_name_one(self, memory):
        with pytest.raises(SetupError, match="configurable"):
            create_agent(answering("Hi"), middleware=[NightfoldMiddleware(memory)]).invoke(asking("Hi"))


class TestTools:
    def results(self, run, memory, user_id, *calls):
        agent = create_agent(answering(*calls, "Done."), memory_tools(memory))
        return [message for message in run(agent, asking("Go"), config(user_id))["messages"] if message.type == "tool"]

    def test_an_agent_remembers_finds_and_forgets(self, memory, run):
        saved, found, briefing = self.results(
            run,
            memory,
            "emma",
            calling("memory_remember", text="The deploy failed on a full disk.", type="task_result"),
            calling("memory_search", query="Why did the deploy fail?"),
            calling("memory_context", query="deploy"),
        )
        fact_id = json.loads(saved.text)["id"]
        assert json.loads(found.text)["memories"][0]["id"] == fact_id
        assert "full disk" in briefing.text
        assert memory.get(fact_id, user_id="emma").type == "task_result"

        (refused,) = self.results(run, memory, "jonas", calling("memory_forget", memory_id=fact_id))
        (done,) = self.results(run, memory, "emma", calling("memory_forget", memory_id=fact_id))
        assert (refused.status, done.status) == ("error", "success")
        assert list(memory.memories(user_id="emma")) == []

    def test_the_model_is_told_the_arguments_and_cannot_name_a_user(self, memory):
        tools = {tool.name: tool for tool in memory_tools(memory, "emma")}
        assert {name: list(tool.args) for name, tool in tools.items()} == {
            "memory_remember": ["text", "type", "key", "all_projects"],
            "memory_search": ["query", "limit"],
            "memory_context": ["query", "max_tokens"],
            "memory_forget": ["memory_id"],
        }
        assert tools["memory_search"].args["query"]["description"] == "A question or some keywords."
        with pytest.raises(ValidationError, match="user_id"):
            tools["memory_remember"].invoke({"text": "I live in Oslo.", "user_id": "jonas"})


def test_the_retriever_in_a_chain_with_a_user_for_each_run(memory, run):
    fact = memory.remember("I live in Graz.", user_id="emma", metadata={"source": "form"})
    memory.remember("I play the cello.", user_id="emma")
    memory.remember("I live in Oslo.", user_id="jonas")
    retriever = NightfoldRetriever(memory=memory, user_id="emma", k=1)
    model = answering("Oslo.")
    found = retriever.configurable_fields(user_id=ConfigurableField("user_id")) | (lambda found: found[0].page_content)
    chain = {"known": found, "question": RunnablePassthrough()} | ChatPromptTemplate(["{known} {question}"]) | model

    run(chain, "Where do I live?", config("jonas"))
    (document,) = run(retriever, "Where do I live?")

    assert model.prompts[0][0].text == "I live in Oslo. Where do I live?"
    assert (document.id, document.metadata["source"], document.metadata["kind"]) == (fact.id, "form", "fact")
    assert 0 < document.metadata["score"] <= 1
