"""The JSON of DiscordChatExporter."""

from typing import Any

from nightfold.producers.importers.aliases import object_in, title_metadata
from nightfold.producers.importers.text import with_quotations
from nightfold.schemas.events import Role

# DiscordChatExporter writes a kind that it has no name for as its number. These two are answers to commands.
_SPOKEN = ("Default", "Reply", "20", "23")


def is_discords(message: dict[str, Any]) -> bool:
    return "isBot" in object_in(message, "author") and "timestamp" in message and "type" in message


def read(message: dict[str, Any], chat: dict[str, Any]) -> dict[str, Any]:
    if str(message["type"]) not in _SPOKEN:
        return {}
    author, channel = message["author"], object_in(chat, "channel")
    return {
        # A forward does not name its author.
        "content": with_quotations(message.get("content"), [object_in(message, "forwardedMessage").get("content")]),
        "role": Role.ASSISTANT if author["isBot"] else Role.USER,
        "speaker": author.get("nickname") or author.get("name"),
        "timestamp": message["timestamp"],
        "session_id": channel.get("id"),
        "metadata": title_metadata(channel.get("name")),
    }
