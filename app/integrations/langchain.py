"""Nightfold in LangChain: middleware for agents, tools, a retriever and a chat history."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Sequence
from functools import wraps
from itertools import dropwhile, takewhile
from typing import Any

from pydantic import BaseModel, Field

from nightfold.integrations.actions import Actions
from nightfold.integrations.clients import AnyClient, synchronous
from nightfold.schemas.errors import InvalidInputError, NotFoundError, SetupError, missing_extra

try:
    from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
    from langchain_core.callbacks import CallbackManagerForRetrieverRun
    from langchain_core.chat_history import BaseChatMessageHistory
    from langchain_core.documents import Document
    from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
    from langchain_core.retrievers import BaseRetriever
    from langchain_core.runnables import ensure_config
    from langchain_core.tools import BaseTool, StructuredTool, ToolException
    from langgraph.runtime import Runtime
except ImportError:
    raise missing_extra("The LangChain integration", "langchain") from None

_DOCUMENT_FIELDS = {"kind", "type", "user_id", "session_id", "role", "speaker", "valid_from", "score", "outdated"}
# At four bytes a character, this is the default limit of a query.
_LONGEST_QUERY = 2048


class NightfoldMiddleware(AgentMiddleware[AgentState[Any], Any, Any]):
    """Adds what is remembered to an agent's system message, and records each exchange when the run ends.

    Without `user_id`, each run names its user in `config["configurable"]["user_id"]`.
    """

    def __init__(self, memory: AnyClient, user_id: str | None = None, *, max_tokens: int = 800) -> None:
        self._memory = synchronous(memory)
        self._user_id = user_id
        self._max_tokens = max_tokens

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return handler(self._briefed(request))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        return await handler(await asyncio.to_thread(self._briefed, request))

    def after_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        if exchange := _last_exchange(state["messages"]):
            thread = ensure_config()["configurable"].get("thread_id")
            self._memory.add(
                _speech(exchange),
                user_id=_user(self._user_id),
                session_id=None if thread is None else str(thread),
                idempotency_key=f"{thread}:{exchange[0].id}",
            )

    async def aafter_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        await asyncio.to_thread(self.after_agent, state, runtime)

    def _briefed(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        exchange = _last_exchange(request.messages)
        asked = " ".join(message.text for message in exchange if message.type == "human").strip()
        # The calls that follow tool results recall the same memories: they are counted once.
        first_call = all(message.type == "human" for message in exchange)
        query = _shortened(asked) or "the user"
        block = self._memory.context(query, user_id=_user(self._user_id), max_tokens=self._max_tokens, track=first_call)
        if not block.text:
            return request
        system = request.system_message or SystemMessage("")
        content = (
            f"{system.content}\n\n{block.text}".lstrip()
            if isinstance(system.content, str)
            else [*system.content, {"type": "text", "text": block.text}]
        )
        return request.override(system_message=system.model_copy(update={"content": content}))


def memory_tools(memory: AnyClient, user_id: str | None = None) -> list[BaseTool]:
    """`memory_remember`, `memory_search`, `memory_context` and `memory_forget`.

    Without `user_id`, each run names its user in `config["configurable"]["user_id"]`.
    """
    actions = Actions(synchronous(memory), lambda: _user(user_id))
    return [_tool(actions.remember), _tool(actions.search), _tool(actions.context), _tool(actions.forget)]


class NightfoldRetriever(BaseRetriever):
    memory: AnyClient
    user_id: str | list[str]
    k: int = 10
    search_kwargs: dict[str, Any] = Field(default_factory=dict)
    """Further arguments of `memory.search`, such as `kinds`, `where` or `min_score`."""

    def _get_relevant_documents(self, query: str, *, run_manager: CallbackManagerForRetrieverRun) -> list[Document]:
        options: dict[str, Any] = {"limit": self.k, **self.search_kwargs}
        return [
            Document(
                hit.text,
                id=hit.id,
                metadata=hit.metadata | hit.model_dump(mode="json", include=_DOCUMENT_FIELDS, exclude_none=True),
            )
            for hit in synchronous(self.memory).search(query, user_id=self.user_id, **options)
        ]


class NightfoldChatHistory(BaseChatMessageHistory):
    """The last turns of one conversation. All that is added also feeds the user's long-term memory."""

    def __init__(self, memory: AnyClient, user_id: str, session_id: str, *, last: int = 50) -> None:
        self._memory = synchronous(memory)
        self._user_id = user_id
        self._session_id = session_id
        self._last = last

    @property
    def messages(self) -> list[BaseMessage]:  # type: ignore[override]
        turns = self._memory.turns(user_id=self._user_id, session_id=self._session_id, last=self._last)
        return [
            (HumanMessage if turn.role == "user" else AIMessage)(turn.text, name=turn.speaker)
            for turn in turns
            if turn.role in ("user", "assistant")
        ]

    def add_messages(self, messages: Sequence[BaseMessage]) -> None:
        self._memory.wait(self._memory.add(_speech(messages), user_id=self._user_id, session_id=self._session_id))

    def clear(self) -> None:
        """Forget every turn of this conversation."""
        episodes = self._memory.memories(user_id=self._user_id, kinds=["episode"], status=None)
        for episode_id in [episode.id for episode in episodes if episode.session_id == self._session_id]:
            self._memory.forget(episode_id, user_id=self._user_id)


def _user(fixed: str | None) -> str:
    user_id = fixed if fixed is not None else ensure_config()["configurable"].get("user_id")
    if user_id is None:
        raise SetupError('No user is named. Pass user_id=, or invoke with {"configurable": {"user_id": ...}}.')
    return str(user_id)


def _last_exchange(messages: Sequence[BaseMessage]) -> Sequence[BaseMessage]:
    """The user's latest messages and all that followed. What came before belongs to earlier runs."""
    places = dropwhile(lambda place: messages[place].type != "human", reversed(range(len(messages))))
    asked = list(takewhile(lambda place: messages[place].type == "human", places))
    return messages[asked[-1] :] if asked else []


def _speech(messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    """Without tool calls and results, which would bring each recalled memory back in as a new turn."""
    return [
        message if isinstance(message, HumanMessage) else AIMessage(message.text, name=message.name)
        for message in messages
        if isinstance(message, HumanMessage | AIMessage)
    ]


def _shortened(request: str) -> str:
    """Around a pasted document, the question stands at the start or the end."""
    half = _LONGEST_QUERY // 2 - 1
    return request if len(request) <= _LONGEST_QUERY else f"{request[:half]} {request[-half:]}"


def _tool(action: Callable[..., BaseModel | str]) -> BaseTool:
    @wraps(action)
    def call(**arguments: object) -> str:
        try:
            result = action(**arguments)
        except (InvalidInputError, NotFoundError) as error:
            # The model can mend these. An outage or a wrong set-up is the developer's to see.
            raise ToolException(str(error)) from None
        return result if isinstance(result, str) else result.model_dump_json()

    name = f"memory_{action.__name__}"
    return StructuredTool.from_function(call, name=name, description=inspect.getdoc(action), handle_tool_error=True)
