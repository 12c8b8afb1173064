"""Telegram Desktop's JSON export."""

import re
from typing import Any

from nightfold.producers.importers.aliases import title_metadata
from nightfold.producers.importers.text import quoted
from nightfold.schemas.events import Role

_PARTS = ("title", "text", "blocks", "items", "rows", "cells", "caption")
_LINES = ("heading", "paragraph", "footer", "list", "table", "details", "photo", "video")
# Stands where a line must end, whether or not the text has a line end there already.
_BREAK = "\0"
_OWN_FIELDS = {"date_unixtime", "from_id", "actor_id", "action"}


def is_telegrams(message: dict[str, Any]) -> bool:
    if message.get("type") == "unsupported":
        return message.keys() == {"id", "type"}
    return message.get("type") in ("message", "service") and "date" in message and bool(message.keys() & _OWN_FIELDS)


def read(message: dict[str, Any], chat: dict[str, Any]) -> dict[str, Any]:
    if message["type"] != "message":
        return {}
    speaker = message.get("from") or message.get("from_id")
    is_bot = chat.get("type") == "bot_chat" and str(message.get("from_id")).removeprefix("user") == str(chat.get("id"))
    if "forwarded_from" in message:
        speaker = message["forwarded_from"] or "Deleted Account"
    return {
        "content": _in_lines(_text(message.get("rich_message") or message.get("text"))),
        "role": Role.ASSISTANT if is_bot or message.get("via_bot") else Role.USER,
        "speaker": speaker,
        # `date` is in the zone of the machine that exported it.
        "timestamp": message.get("date_unixtime") or message["date"],
        "metadata": title_metadata(chat.get("name")),
    }


def _text(node: object) -> str:
    """Of a message's runs, or of the nested blocks of a rich one."""
    if isinstance(node, str):
        return node
    if isinstance(node, list):
        return "".join(map(_text, node))
    if not isinstance(node, dict) or (kind := node.get("type")) == "thinking":
        return ""
    text = _text([node.get(name) for name in _PARTS])
    if kind in ("blockquote", "quote"):
        return f"{_BREAK}{quoted(_in_lines(text))}{_BREAK}"
    if kind == "text_link" and node.get("href") not in (None, text):
        return f"{text} ({node['href']})"
    is_line = kind in _LINES or "cells" in node or "task_state" in node
    return text + (_BREAK if is_line else " " if "align" in node else "")


def _in_lines(text: str) -> str:
    return re.sub(rf"[ \n]?{_BREAK}+\n?", "\n", text).strip()
