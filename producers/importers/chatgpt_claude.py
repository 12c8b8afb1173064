"""The exports of ChatGPT and Claude, read along the branch that the person last saw."""

import re
from collections.abc import Iterator
from typing import Any

from nightfold.producers.importers.aliases import object_in, title_metadata
from nightfold.producers.importers.items import BadRow, Place, Row
from nightfold.schemas.base import digest

_SPOKEN_ROLES = ("user", "assistant", "human")
_SPOKEN_CONTENT = ("text", "multimodal_text")
_SPOKEN_PARTS = ("text", "audio_transcription")
# ChatGPT's widgets stand between characters for private use. An entity holds its name; the others hold no words.
_ENTITY = re.compile(r'\ue200entity\ue202\["[^"]*", ?"([^"]*)"[^\ue200\ue201]*\ue201')
_CITATION = re.compile(r" ?\ue200[^\ue200\ue201]*\ue201|[\ue200-\ue206]| ?【\d+(?::\d+)?†[^【】]*】")


def chatgpt_rows(place: Place, conversation: dict[str, Any]) -> Iterator[Row | BadRow]:
    nodes = {key: node for key, node in conversation["mapping"].items() if isinstance(node, dict)}
    parents = {key: node.get("parent") for key, node in nodes.items()}
    last = str(conversation.get("current_node"))
    if nodes and last not in nodes:
        last = _newest_leaf(nodes, parents)
    branch = _branch(parents, last)
    session = conversation.get("conversation_id") or conversation.get("id") or digest(branch[:2])
    at = conversation.get("create_time")
    for number, key in enumerate(branch, 1):
        message = object_in(nodes[key], "message")
        at = message.get("create_time") or at
        role, content = object_in(message, "author").get("role"), object_in(message, "content")
        if message and not (role and content):
            yield BadRow(place.at(f"message {number}"), "the message lacks its author or content")
        elif _is_shown(message) and content.get("content_type", "text") in _SPOKEN_CONTENT:
            fields = {"role": role, "content": _words(content.get("parts")), "timestamp": at, "session_id": session}
            yield from _turn(place.at(f"message {number}"), fields, key, conversation.get("title"))


def claude_rows(place: Place, conversation: dict[str, Any]) -> Iterator[Row | BadRow]:
    messages = conversation["chat_messages"]
    abandoned = _abandoned(messages, conversation.get("current_leaf_message_uuid"))
    session = conversation.get("uuid") or digest(conversation.get("created_at"), conversation.get("name"))
    at = conversation.get("created_at")
    for number, message in enumerate(messages, 1):
        if not isinstance(message, dict) or not message.get("sender"):
            yield BadRow(place.at(f"message {number}"), "the message lacks its sender")
        elif str(message.get("uuid")) not in abandoned:
            at = message.get("created_at") or at
            # Where there are blocks, `text` repeats them with the thinking and the tool calls mixed in.
            words = _words(message.get("content") or message.get("text"))
            fields = {"role": message["sender"], "content": words, "timestamp": at, "session_id": session}
            yield from _turn(place.at(f"message {number}"), fields, message.get("uuid"), conversation.get("name"))


def _turn(place: Place, fields: dict[str, Any], message_id: object, title: object) -> Iterator[Row]:
    if fields["content"].strip():
        event_id = digest(fields["session_id"], message_id) if message_id else None
        fields |= {"event_id": event_id, "metadata": title_metadata(title)}
        yield Row(place, fields, meant=fields | {"content": _CITATION.sub("", _ENTITY.sub(r"\1", fields["content"]))})


def _branch(parents: dict[str, Any], last: str) -> list[str]:
    """From the root to `last`. Edits and retries leave other branches behind."""
    path: dict[str, None] = {}
    while last in parents and last not in path:
        path[last] = None
        last = str(parents[last])
    return list(reversed(path))


def _newest_leaf(nodes: dict[str, dict[str, Any]], parents: dict[str, Any]) -> str:
    def latest_time(leaf: str) -> float:
        times = (object_in(nodes[key], "message").get("create_time") for key in _branch(parents, leaf))
        return max((time for time in times if isinstance(time, int | float)), default=0)

    answered = set(map(str, parents.values()))
    return max([key for key in reversed(nodes) if key not in answered] or nodes, key=latest_time)


def _abandoned(messages: list[Any], leaf: object) -> set[str]:
    """Only newer Claude exports link their messages. Where the links do not reach the first one, all are kept."""
    parents = {str(m.get("uuid")): m.get("parent_message_uuid") for m in messages if isinstance(m, dict)}
    if not parents:
        return set()
    branch = _branch(parents, str(leaf) if str(leaf) in parents else next(reversed(parents)))
    root = next(iter(parents.values()))
    whole = len(branch) > 1 and parents[branch[0]] == root
    return parents.keys() - set(branch) if whole else set()


def _is_shown(message: dict[str, Any]) -> bool:
    return (
        str(object_in(message, "author").get("role")).strip().lower() in _SPOKEN_ROLES
        and message.get("recipient") in (None, "all")
        and not object_in(message, "metadata").get("is_visually_hidden_from_conversation")
    )


def _words(parts: object) -> str:
    """Pictures, thinking and tool calls are left out."""
    texts = [
        part.get("text") if isinstance(part, dict) and _is_speech(part) else part
        for part in (parts if isinstance(parts, list) else [parts])
    ]
    return "\n".join(text for text in texts if isinstance(text, str) and text)


def _is_speech(part: dict[str, Any]) -> bool:
    return part.get("type", part.get("content_type", "text")) in _SPOKEN_PARTS
