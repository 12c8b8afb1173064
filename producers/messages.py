"""Turns chat messages, as OpenAI, Anthropic and LangChain give them, into events."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from pydantic_core import to_jsonable_python

from nightfold.schemas.base import DEFAULT_TENANT, digest, parse
from nightfold.schemas.content import read_content
from nightfold.schemas.errors import InvalidInputError
from nightfold.schemas.events import Attachment, Event

_ROLES = {
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "model": "assistant",
    "system": "system",
    "developer": "system",
    "tool": "tool",
    "function": "tool",
    # Items of OpenAI's Responses API, which have a type and no role.
    "function_call": "assistant",
    "function_call_output": "tool",
    "reasoning": "assistant",
}


def to_events(
    messages: object,
    *,
    user_id: str,
    tenant: str = DEFAULT_TENANT,
    session_id: str | None = None,
    agent_id: str | None = None,
    project: str | None = None,
    idempotency_key: str | None = None,
    metadata: Mapping[str, Any] | None = None,
    timestamp: datetime | str | None = None,
    attachments: Sequence[Attachment] = (),
    local_time: bool = False,
) -> list[Event]:
    """Messages with nothing in them are left out."""
    shared = {"tenant": tenant, "user_id": user_id, "session_id": session_id, "agent_id": agent_id, "project": project}
    events = []
    listed = list(_listed(messages))
    for place, message in enumerate(listed):
        fields = _fields(_as_mapping(message, place), place)
        if attachments and place == len(listed) - 1:
            fields["attachments"] = [*(fields["attachments"] or []), *attachments]
        parts = read_content(fields["content"])
        if not fields["attachments"] and not any(map(str.strip, parts.speech + parts.other + parts.inline_media)):
            continue
        if idempotency_key:
            fields["event_id"] = digest(idempotency_key, place)
        fields["timestamp"] = fields["timestamp"] or timestamp
        events.append(parse(Event, shared | fields | {"metadata": metadata}, f"Message {place}", local_time=local_time))
    return events


def _listed(messages: object) -> Iterable[object]:
    if isinstance(messages, str | Mapping) or hasattr(messages, "content"):
        return [messages]
    if not isinstance(messages, Iterable) or isinstance(messages, bytes):
        raise InvalidInputError(f"Expected a string or chat messages, not {type(messages).__name__}.")
    return [messages] if _is_pair(messages) else messages


def _is_pair(message: object) -> bool:
    return isinstance(message, tuple) and len(message) == 2 and isinstance(message[0], str) and message[0] in _ROLES


def _as_mapping(message: Any, place: int) -> Mapping[str, Any]:
    if isinstance(message, str):
        return {"content": message}
    if _is_pair(tuple(message) if isinstance(message, list) else message):
        return {"role": message[0], "content": message[1]}
    if hasattr(message, "model_dump"):
        message = message.model_dump()
    if not isinstance(message, Mapping):
        raise InvalidInputError(f"Message {place} is a {type(message).__name__}. Give a string, or a role and content.")
    # LangChain's two serialised forms keep the fields one level down.
    inner = message.get("kwargs") or message.get("data")
    return {"type": message.get("type"), **inner} if isinstance(inner, Mapping) else message


def _fields(message: Mapping[str, Any], place: int) -> dict[str, Any]:
    named = str(message.get("role") or message.get("type") or "user").lower().removesuffix("messagechunk")
    if named not in _ROLES:
        raise InvalidInputError(f"Message {place} has the role {named!r}. Use user, assistant, system or tool.")
    if not message.keys() & {"content", "tool_calls", "function_call", "refusal", "audio", "type"}:
        raise InvalidInputError(f"Message {place} has no 'content'.")
    content = message.get("content")
    parts = list(content) if isinstance(content, list | tuple) else [content]
    if named in ("function_call", "function_call_output", "reasoning"):
        parts = [message]
    parts = to_jsonable_python([*parts, message.get("refusal")], fallback=str, bytes_mode="base64")
    if not any(isinstance(part, dict) and part.get("type") in ("tool_use", "tool_call") for part in parts):
        calls = [*(message.get("tool_calls") or []), message.get("function_call")]
        parts += [call | {"type": "tool_call"} for call in to_jsonable_python(calls) if isinstance(call, dict)]
    if isinstance(audio := message.get("audio"), Mapping):
        parts.append(audio.get("transcript"))
    role = _ROLES[named]
    return {
        "role": role,
        "speaker": (message.get("speaker") or message.get("name") or None) if role != "tool" else None,
        "content": [part if isinstance(part, dict) else str(part) for part in parts if part is not None],
        "timestamp": message.get("timestamp"),
        "attachments": message.get("attachments"),
    }
