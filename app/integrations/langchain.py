"""Nightfold in LangChain: middleware for agents, tools and a retriever."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import wraps
from itertools import dropwhile, takewhile
from typing import Annotated, Any, NotRequired

from pydantic import BaseModel, Field, create_model

from nightfold.integrations.briefing import briefing
from nightfold.integrations.clients import AnyClient, synchronous
from nightfold.integrations.tools import Tools
from nightfold.schemas.errors import InvalidInputError, NotFoundError, SetupError, missing_extra

try:
    from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
    from langchain.agents.middleware.types import PrivateStateAttr
    from langchain_core.callbacks import CallbackManagerForRetrieverRun
    from langchain_core.documents import Document
    from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
    from langchain_core.retrievers import BaseRetriever
    from langchain_core.runnables import ensure_config
    from langchain_core.tools import BaseTool, StructuredTool, ToolException, create_schema_from_function
    from langgraph.runtime import Runtime
except ImportError:
    raise missing_extra("The LangChain integration", "langchain") from None

_DOCUMENT_FIELDS = {"kind", "type", "user_id", "session_id", "role", "speaker", "valid_from", "score", "outdated"}


class _State(AgentState[Any]):
    nightfold_asked: NotRequired[Annotated[list[BaseMessage], PrivateStateAttr]]
    """The user's latest messages, which a summary may take out of `messages` before the run ends."""


class NightfoldMiddleware(AgentMiddleware[_State, Any, Any]):
    """Adds what is remembered to an agent's system message, and records each exchange when the run ends.

    Without `user_id`, each run names its user in `config["configurable"]["user_id"]`.
    """

    state_schema = _State

    def __init__(
        self, memory: AnyClient, user_id: str | None = None, *, project: str | None = None, max_tokens: int = 800
    ) -> None:
        self._memory = synchronous(memory)
        self._user_id = user_id
        self._project = project
        self._max_tokens = max_tokens

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return handler(self._briefed(request))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        return await handler(await asyncio.to_thread(self._briefed, request))

    def after_model(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any] | None:
        asked = _asked(state)
        return None if asked == state.get("nightfold_asked") else {"nightfold_asked": asked}

    def after_agent(self, state: _State, runtime: Runtime[Any]) -> None:
        if asked := _asked(state):
            thread = ensure_config()["configurable"].get("thread_id")
            self._memory.add(
                [*asked, *_replies(state["messages"])],
                user_id=_user(self._user_id),
                session_id=None if thread is None else str(thread),
                project=self._project,
                idempotency_key=f"{thread}:{asked[0].id}",
            )

    async def aafter_agent(self, state: _State, runtime: Runtime[Any]) -> None:
        await asyncio.to_thread(self.after_agent, state, runtime)

    def _briefed(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        block = briefing(
            self._memory,
            " ".join(message.text for message in _asked({**request.state, "messages": request.messages})),
            user_id=_user(self._user_id),
            project=self._project,
            max_tokens=self._max_tokens,
            # The calls that follow tool results recall the same memories: they are counted once.
            track=not _replies(request.messages),
        )
        if not block:
            return request
        system = request.system_message or SystemMessage("")
        content = (
            f"{system.content}\n\n{block}".lstrip()
            if isinstance(system.content, str)
            else [*system.content, {"type": "text", "text": block}]
        )
        return request.override(system_message=system.model_copy(update={"content": content}))


def memory_tools(memory: AnyClient, user_id: str | None = None, *, project: str | None = None) -> list[BaseTool]:
    """`memory_remember`, `memory_search`, `memory_context` and `memory_forget`.

    Without `user_id`, each run names its user in `config["configurable"]["user_id"]`.
    """
    tools = Tools(synchronous(memory), lambda: _user(user_id), project)
    return [_as_langchain_tool(tool) for tool in (tools.remember, tools.search, tools.context, tools.forget)]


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


def _user(fixed: str | None) -> str:
    user_id = fixed if fixed is not None else ensure_config()["configurable"].get("user_id")
    if user_id is None:
        raise SetupError('No user is named. Pass user_id=, or invoke with {"configurable": {"user_id": ...}}.')
    return str(user_id)


def _asked(state: Mapping[str, Any]) -> list[BaseMessage]:
    """The user's latest messages. What came before belongs to earlier runs."""
    from_the_last = dropwhile(lambda message: not _is_users(message), reversed(state["messages"]))
    present = list(takewhile(_is_users, from_the_last))[::-1]
    noted: list[BaseMessage] = state.get("nightfold_asked", [])
    return noted if not present or (noted and noted[-1].id == present[-1].id) else present


def _is_users(message: BaseMessage) -> bool:
    return isinstance(message, HumanMessage) and message.additional_kwargs.get("lc_source") != "summarization"


def _replies(messages: Sequence[BaseMessage]) -> list[AIMessage]:
    """Without tool calls and results, which would bring each recalled memory back in as a new turn."""
    since = list(takewhile(lambda message: not _is_users(message), reversed(messages)))[::-1]
    return [AIMessage(message.text, name=message.name) for message in since if isinstance(message, AIMessage)]


def _as_langchain_tool(tool: Callable[..., BaseModel | str]) -> BaseTool:
    @wraps(tool)
    def call(**arguments: object) -> str:
        try:
            result = tool(**arguments)
        except (InvalidInputError, NotFoundError) as error:
            # The model can mend these. An outage or a wrong set-up is the developer's to see.
            raise ToolException(str(error)) from None
        return result if isinstance(result, str) else result.model_dump_json()

    name = f"memory_{tool.__name__}"
    arguments: Any = create_schema_from_function(name, call)
    return StructuredTool.from_function(
        call,
        name=name,
        description=inspect.getdoc(tool),
        args_schema=create_model(name, __base__=arguments, __cls_kwargs__={"extra": "forbid"}),
        handle_tool_error=True,
    )
