"""Turns chat messages, as models' APIs and agent frameworks give them, into events."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import is_dataclass
from datetime import datetime
from typing import Any

from nightfold.producers.frameworks import ROLES, Turn, turns_of
from nightfold.schemas.base import DEFAULT_TENANT, digest, parse
from nightfold.schemas.content import read_content
from nightfold.schemas.errors import InvalidInputError
from nightfold.schemas.events import Attachment, Event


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
) -> tuple[list[Event], int]:
    """The events, and how many items were skipped because they held nothing to keep."""
    shared = {"tenant": tenant, "user_id": user_id, "session_id": session_id, "agent_id": agent_id, "project": project}
    items = [turns_of(item, place) for place, item in enumerate(_items(messages))]
    if attachments and (last := next((turns[-1] for turns in reversed(items) if turns), None)):
        last.attachments = [*(last.attachments or []), *attachments]
    items = [[turn for turn in turns if not _is_empty(turn)] for turns in items]
    events = []
    for place, turns in enumerate(items):
        for step, turn in enumerate(turns):
            fields = shared | vars(turn) | {"timestamp": turn.timestamp or timestamp, "metadata": metadata}
            if idempotency_key:
                fields["event_id"] = digest(idempotency_key, place, step) if step else digest(idempotency_key, place)
            events.append(parse(Event, fields, f"Message {place}", local_time=local_time))
    return events, items.count([])


def _is_empty(turn: Turn) -> bool:
    parts = read_content(turn.content)
    return not turn.attachments and not any(map(str.strip, parts.speech + parts.other + parts.inline_media))


def _items(messages: object) -> Iterator[Mapping[str, Any]]:
    for place, message in enumerate(_listed(messages)):
        fields = _as_mapping(message, place)
        for item in _answer_in(fields) if "content" not in fields else [fields]:
            yield _as_mapping(item, place)


def _listed(messages: object) -> Iterable[object]:
    is_one = isinstance(messages, str | Mapping) or _is_pair(messages) or is_dataclass(messages)
    if is_one or hasattr(messages, "content") or hasattr(messages, "model_dump"):
        return [messages]
    if not isinstance(messages, Iterable) or isinstance(messages, bytes):
        raise InvalidInputError(f"Expected a string or chat messages, not {type(messages).__name__}.")
    return messages


def _is_pair(message: object) -> bool:
    return isinstance(message, tuple) and len(message) == 2 and isinstance(message[0], str) and message[0] in ROLES


def _as_mapping(message: Any, place: int) -> Mapping[str, Any]:
    if isinstance(message, str):
        return {"content": message}
    if _is_pair(tuple(message) if isinstance(message, list) else message):
        return {"role": message[0], "content": message[1]}
    # The OpenAI Agents SDK wraps each item of a run.
    message = getattr(message, "raw_item", message)
    if hasattr(message, "model_dump"):
        message = message.model_dump()
    elif is_dataclass(message):
        message = getattr(message, "__dict__", message)
    if not isinstance(message, Mapping):
        raise InvalidInputError(f"Message {place} is a {type(message).__name__}. Give a string, or a role and content.")
    # LangChain's two serialised forms keep the fields one level down.
    inner = message.get("kwargs") or message.get("data")
    is_wrapped = isinstance(inner, Mapping) and "role" not in message
    return {"type": message.get("type"), **(inner or {})} if is_wrapped else message


def _answer_in(response: Mapping[str, Any]) -> Sequence[object]:
    """The items of a whole response of OpenAI, Gemini, Bedrock or LlamaIndex. Anything else is an item itself."""
    match response:
        case {"object": "response", "output": [*items]}:
            return items
        case {"choices": [{"message": answer}, *_]} | {"candidates": [{"content": answer}, *_]}:
            return [answer]
        case {"response": {"blocks": _} as answer}:
            return [answer]
        case {"output": {"message": answer}, "stopReason": _} | {"message": {"blocks": _} as answer}:
            return [answer]
    return [response]
