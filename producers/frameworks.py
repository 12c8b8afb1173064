"""Finds who said what in one item of a framework's conversation."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_jsonable_python

from nightfold.producers.parts import Part, common_parts, tool_call, tool_result
from nightfold.schemas.errors import InvalidInputError
from nightfold.schemas.events import Role
from nightfold.schemas.times import time_among

ROLES = {
    "user": Role.USER,
    "human": Role.USER,
    "assistant": Role.ASSISTANT,
    "ai": Role.ASSISTANT,
    "model": Role.ASSISTANT,
    "chatbot": Role.ASSISTANT,
    "system": Role.SYSTEM,
    "developer": Role.SYSTEM,
    "tool": Role.TOOL,
    "function": Role.TOOL,
}
_BODIES = {"content", "parts", "blocks", "tool_calls", "function_call", "refusal", "audio", "type"}


@dataclass
class Turn:
    role: str
    content: list[str | Part]
    speaker: object = None
    timestamp: object = None
    attachments: Any = None


def turns_of(item: Mapping[str, Any], place: int) -> list[Turn]:
    """No turn for an item that holds no one's words and no tool's call or result."""
    if item.get("kind") in ("request", "response") and "parts" in item:
        return list(_pydantic_ai(_plain(item)))
    named = str(_plain(item.get("role") or item.get("type") or "user")).lower().removesuffix("messagechunk")
    if named in ROLES:
        return [] if _is_summary(item) else [_message(item, ROLES[named], place)]
    # Words of an unknown speaker are a mistake to tell of. New kinds of bookkeeping come with every release.
    words = item.get("content") or item.get("text")
    if item.get("role") or (words and isinstance(words, str)):
        raise InvalidInputError(f"Message {place} has the role {named!r}. Use user, assistant, system or tool.")
    return list(_responses_item(_plain(item), named))


def _message(message: Mapping[str, Any], role: str, place: int) -> Turn:
    if not message.keys() & _BODIES:
        raise InvalidInputError(f"Message {place} has no 'content'.")
    content = _plain(message.get("parts") or message.get("content"))
    if not content and "blocks" in message:
        # LlamaIndex's bytes are Base64 already.
        content = to_jsonable_python(message["blocks"], fallback=str, bytes_mode="utf8")
    parts = common_parts(
        [tool_result(content)] if role == Role.TOOL and isinstance(content, dict) else _listed(content)
    )
    if not any(isinstance(part, dict) and part.get("type") in ("tool_use", "tool_call") for part in parts):
        calls = _plain([*(message.get("tool_calls") or []), message.get("function_call")])
        parts += [call | {"type": "tool_call"} for call in calls if isinstance(call, dict)]
    audio = message.get("audio")
    parts += common_parts([message.get("refusal"), audio.get("transcript") if isinstance(audio, Mapping) else None])
    speaker = (message.get("speaker") or message.get("name") or None) if role != Role.TOOL else None
    said_at = message.get("timestamp") or message.get("createdAt") or time_among(message)
    return Turn(role, parts, speaker, said_at, message.get("attachments"))


def _is_summary(message: Mapping[str, Any]) -> bool:
    """LangChain puts a model's summary of the earlier turns under the user's role."""
    notes = message.get("additional_kwargs")
    return isinstance(notes, Mapping) and notes.get("lc_source") == "summarization"


def _responses_item(item: Mapping[str, Any], kind: str) -> Iterator[Turn]:
    """An item of OpenAI's Responses API that has a type and no role."""
    if kind in ("function_call", "custom_tool_call", "mcp_call"):
        yield Turn(Role.ASSISTANT, [tool_call(item.get("name"), item.get("arguments") or item.get("input"))])
    output = item.get("result" if kind == "program_output" else "output")
    # A computer's output is a screenshot.
    if output and kind != "computer_call_output":
        yield Turn(Role.TOOL, [tool_result(output)])


def _pydantic_ai(message: Mapping[str, Any]) -> Iterator[Turn]:
    """A request holds parts of several roles. Its retry prompts and summaries are the framework's words."""
    reply: list[str | Part] = []
    for part in (part for part in _listed(message["parts"]) if isinstance(part, dict)):
        kind, content, said_at = part.get("part_kind"), part.get("content"), part.get("timestamp")
        if kind in ("user-prompt", "system-prompt"):
            yield Turn(kind.removesuffix("-prompt"), common_parts(_listed(content)), timestamp=said_at)
        elif kind == "speech":
            role = Role.USER if part.get("speaker") == "user" else Role.ASSISTANT
            yield Turn(role, common_parts([part.get("transcript")]), timestamp=message.get("timestamp"))
        elif kind == "tool-return":
            yield Turn(Role.TOOL, [tool_result(content)], timestamp=said_at)
        elif kind == "builtin-tool-return":
            reply.append(tool_result(content))
        elif kind in ("tool-call", "builtin-tool-call"):
            reply.append(tool_call(part.get("tool_name"), part.get("args")))
        elif kind in ("text", "file"):
            reply += common_parts([content])
    if reply:
        yield Turn(Role.ASSISTANT, reply, timestamp=message.get("timestamp"))


def _listed(content: object) -> list[Any]:
    return content if isinstance(content, list) else [content]


def _plain(value: object) -> Any:
    return to_jsonable_python(value, fallback=str, bytes_mode="base64")
