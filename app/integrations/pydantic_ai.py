"""Nightfold in pydantic-ai."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

from nightfold.integrations.briefing import briefing
from nightfold.integrations.clients import AnyClient, synchronous
from nightfold.schemas.errors import missing_extra

try:
    from pydantic_ai import AgentRunResult, RunContext
    from pydantic_ai.capabilities import AbstractCapability
    from pydantic_ai.messages import ModelMessage, ModelRequest, TextContent, TextPart, UserPromptPart
except ImportError:
    raise missing_extra("The pydantic-ai integration", "pydantic-ai") from None


@dataclass
class NightfoldMemory(AbstractCapability[Any]):
    """Adds what is remembered to an agent's instructions, and records each exchange when the run ends.

    `user_id` may be a function of the run's `deps`.
    """

    memory: AnyClient
    user_id: str | Callable[[Any], str]
    _: KW_ONLY
    project: str | None = None
    max_tokens: int = 800

    @classmethod
    def get_serialization_name(cls) -> None:
        """It holds a connection, which no spec file can."""

    def get_instructions(self) -> Callable[[RunContext[Any]], Awaitable[str]]:
        return self._recall

    async def after_run(self, ctx: RunContext[Any], *, result: AgentRunResult[Any]) -> AgentRunResult[Any]:
        await asyncio.to_thread(
            synchronous(self.memory).add,
            [_speech(message) for message in result.new_messages()],
            user_id=self._user(ctx),
            session_id=ctx.conversation_id,
            project=self.project,
            idempotency_key=ctx.run_id,
        )
        return result

    async def _recall(self, ctx: RunContext[Any]) -> str:
        parts = [ctx.prompt] if isinstance(ctx.prompt, str) else ctx.prompt or []
        texts = (part.content if isinstance(part, TextContent) else part for part in parts)
        return await asyncio.to_thread(
            briefing,
            synchronous(self.memory),
            " ".join(text for text in texts if isinstance(text, str)),
            user_id=self._user(ctx),
            project=self.project,
            max_tokens=self.max_tokens,
            # The calls that follow tool results recall the same memories: they are counted once.
            track=ctx.run_step <= 1,
        )

    def _user(self, ctx: RunContext[Any]) -> str:
        return self.user_id if isinstance(self.user_id, str) else self.user_id(ctx.deps)


def _speech(message: ModelMessage) -> ModelMessage:
    """Without tool calls and results, which could bring each recalled memory back in as a new turn."""
    if isinstance(message, ModelRequest):
        return replace(message, parts=[part for part in message.parts if isinstance(part, UserPromptPart)])
    return replace(message, parts=[part for part in message.parts if isinstance(part, TextPart)])
