"""Nightfold in the OpenAI Agents SDK."""

import asyncio
import weakref
from collections.abc import Callable, Iterable
from itertools import dropwhile, takewhile
from typing import Any

from nightfold.integrations.briefing import briefing
from nightfold.integrations.clients import AnyClient, synchronous
from nightfold.schemas.content import read_content
from nightfold.schemas.errors import missing_extra
from nightfold.schemas.events import Role

try:
    from agents import Agent, AgentHookContext, RunHooks
    from agents.run_config import CallModelData, ModelInputData
except ImportError:
    raise missing_extra("The OpenAI Agents SDK integration", "openai-agents") from None

FromContext = str | Callable[[Any], str]


class NightfoldHooks(RunHooks[Any]):
    """Records each exchange when its run ends. As the run's `call_model_input_filter`, `recall` briefs the model.

    `user_id` and `session_id` may be functions of the run's `context`.
    """

    def __init__(
        self,
        memory: AnyClient,
        user_id: FromContext,
        *,
        session_id: FromContext | None = None,
        project: str | None = None,
        max_tokens: int = 800,
    ) -> None:
        self._memory = synchronous(memory)
        self._user_id, self._session_id = user_id, session_id
        self._project, self._max_tokens = project, max_tokens
        self._asked_in_run: dict[int, list[Any]] = {}

    async def recall(self, call: CallModelData[Any]) -> ModelInputData:
        items, asked = call.model_data.input, _asked(call.model_data.input)
        block = await asyncio.to_thread(
            briefing,
            self._memory,
            " ".join(words for item in asked or items[-1:] for words in read_content(item.get("content")).speech),
            user_id=_resolved(self._user_id, call.context),
            project=self._project,
            max_tokens=self._max_tokens,
            # The calls that follow tool results recall the same memories: they are counted once.
            track=asked[-1:] == items[-1:],
        )
        return ModelInputData(items, "\n\n".join(filter(None, [call.model_data.instructions, block])) or None)

    async def on_agent_start(self, context: AgentHookContext[Any], agent: Agent[Any]) -> None:
        """A handoff may fold the user's words into a summary. A run has no id, but its agents share one `usage`."""
        if (run := id(context.usage)) not in self._asked_in_run:
            self._asked_in_run[run] = _asked(context.turn_input)
            weakref.finalize(context.usage, self._asked_in_run.pop, run)

    async def on_agent_end(self, context: AgentHookContext[Any], agent: Agent[Any], output: Any) -> None:
        """Without tool calls and results, which could bring each recalled memory back in as a new turn."""
        answer = [(Role.ASSISTANT, output)] if isinstance(output, str) else []
        await asyncio.to_thread(
            self._memory.add,
            [*(self._asked_in_run.get(id(context.usage)) or _asked(context.turn_input)), *answer],
            user_id=_resolved(self._user_id, context.context),
            session_id=self._session_id and _resolved(self._session_id, context.context),
            project=self._project,
        )


def _resolved(given: FromContext, context: object) -> str:
    return given if isinstance(given, str) else given(context)


def _asked(items: Iterable[Any]) -> list[Any]:
    """The user's latest messages. What came before belongs to earlier runs."""
    from_the_last = dropwhile(lambda item: item.get("role") != "user", reversed(list(items)))
    return list(takewhile(lambda item: item.get("role") == "user", from_the_last))[::-1]
