"""A message of Discord, Telegram or Messenger as its sender meant it. A notice has no fields."""

import re
from typing import Any

from nightfold.producers.importers.names import object_in
from nightfold.producers.importers.wording import quoted, with_quotations, wording
from nightfold.schemas.base import digest
from nightfold.schemas.events import Role

# DiscordChatExporter writes a kind that it has no name for as its number. These two are answers to commands.
_DISCORD_SPOKEN = ("Default", "Reply", "20", "23")
_TELEGRAM_PARTS = ("title", "text", "blocks", "items", "rows", "cells", "caption")
_TELEGRAM_LINES = ("heading", "paragraph", "footer", "list", "table", "details", "photo", "video")
# Stands where a line must end, whether or not the text has a line end there already.
_BREAK = "\0"
_MESSENGER_NOTICE_TYPES = ("Call", "Subscribe", "Unsubscribe", "Payment", "Plan", "placeholder")
_MESSENGER_NOTICE_FIELDS = ("is_unsent", "isUnsent", "missed", "users")
# Of a notice about the account's owner, or about no one, only the wording tells.
_MESSENGER_NOTICE = re.compile(
    r"You (?:sent (?:an attachment|a (?:link|photo|video|GIF|sticker|voice message|(?:live )?location))|"
    r"unsent a message|missed a (?:video )?(?:call|chat) (?:from|with) .*|named the group .*|"
    r"(?:set|cleared|changed) (?:the|your) (?:group photo|(?:chat )?theme|emoji|quick reaction|(?:own )?nickname).*|"
    r"(?:added .* to|removed .* from|left|created) the group|(?:started|joined) (?:a|the) (?:video )?(?:call|chat))\.|"
    r"You are now connected on Messenger\.?|The (?:video )?(?:call|chat) ended\.|Liked a message|"
    r"(?:.* r|R)eacted \S+ to your message|"
    r"Du hast einen (?:Anhang|Link) gesendet\.|Enviaste un (?:archivo adjunto|enlace)\.|"
    r"Você enviou um (?:anexo|link)\.|"
    r"Vous avez envoyé (?:une pièce jointe|un lien)\.|Hai inviato un (?:allegato|link)\.|"
    r"Je hebt een (?:bijlage|link) verzonden\.|Wysłał[ae]ś (?:załącznik|link)\.|Вы отправили (?:вложение|ссылку)\."
)
# "Will you come." is no notice about Will.
_NO_VERB = r"(?:I|you|we|he|she|it|they|the|an?|my|this|that|here|and|is)\b"


def read_chat_message(message: dict[str, Any], chat: dict[str, Any]) -> dict[str, Any] | None:
    """None if it is of none of these apps."""
    if "isBot" in object_in(message, "author") and "timestamp" in message and "type" in message:
        return _discord(message, chat)
    if message.get("type") in ("message", "service") and "date" in message and _is_telegrams(message):
        return _telegram(message, chat)
    if message.keys() == {"id", "type"} and message["type"] == "unsupported":
        return {}
    if "participants" in chat and ("sender_name" in message or "isUnsent" in message) and _sent_at(message):
        return _messenger(message, chat)
    return None


def _discord(message: dict[str, Any], chat: dict[str, Any]) -> dict[str, Any]:
    if str(message["type"]) not in _DISCORD_SPOKEN:
        return {}
    author, channel = message["author"], object_in(chat, "channel")
    return {
        # A forward does not name its author.
        "content": with_quotations(message.get("content"), [object_in(message, "forwardedMessage").get("content")]),
        "role": Role.ASSISTANT if author["isBot"] else Role.USER,
        "speaker": author.get("nickname") or author.get("name"),
        "timestamp": message["timestamp"],
        "session_id": channel.get("id"),
        "metadata": _titled(channel.get("name")),
    }


def _is_telegrams(message: dict[str, Any]) -> bool:
    return not message.keys().isdisjoint(("date_unixtime", "from_id", "actor_id", "action"))


def _telegram(message: dict[str, Any], chat: dict[str, Any]) -> dict[str, Any]:
    if message["type"] == "service":
        return {}
    speaker = message.get("from") or message.get("from_id")
    is_bot = chat.get("type") == "bot_chat" and str(message.get("from_id")).removeprefix("user") == str(chat.get("id"))
    if "forwarded_from" in message:
        speaker = message["forwarded_from"] or "Deleted Account"
    return {
        "content": _in_lines(_telegram_text(message.get("rich_message") or message.get("text"))),
        "role": Role.ASSISTANT if is_bot or message.get("via_bot") else Role.USER,
        "speaker": speaker,
        # `date` is in the zone of the machine that exported it.
        "timestamp": message.get("date_unixtime") or message["date"],
        "metadata": _titled(chat.get("name")),
    }


def _telegram_text(node: object) -> str:
    """Of a message's runs, or of the nested blocks of a rich one."""
    if isinstance(node, str):
        return node
    if isinstance(node, list):
        return "".join(map(_telegram_text, node))
    if not isinstance(node, dict) or (kind := node.get("type")) == "thinking":
        return ""
    text = _telegram_text([node.get(name) for name in _TELEGRAM_PARTS])
    if kind in ("blockquote", "quote"):
        return f"{_BREAK}{quoted(_in_lines(text))}{_BREAK}"
    if kind == "text_link" and node.get("href") not in (None, text):
        return f"{text} ({node['href']})"
    is_line = kind in _TELEGRAM_LINES or "cells" in node or "task_state" in node
    return text + (_BREAK if is_line else " " if "align" in node else "")


def _in_lines(text: str) -> str:
    return re.sub(rf"[ \n]?{_BREAK}+\n?", "\n", text).strip()


def _sent_at(message: dict[str, Any]) -> object:
    return message.get("timestamp_ms") or message.get("timestamp")


def _messenger(message: dict[str, Any], chat: dict[str, Any]) -> dict[str, Any]:
    """Also Instagram's, and the export of end-to-end encrypted chats, which names its fields in camel case."""
    speaker = _mended(message.get("sender_name") or message.get("senderName"))
    text = _mended(message.get("content") or message.get("text")).strip().removesuffix(" (edited)")
    is_marked = message.get("type") in _MESSENGER_NOTICE_TYPES or any(map(message.get, _MESSENGER_NOTICE_FIELDS))
    if is_marked or "call_duration" in message or _MESSENGER_NOTICE.fullmatch(text) or _tells_of(speaker, text):
        return {}
    thread = _mended(chat.get("thread_path") or chat.get("threadName")).rpartition("/")[2]
    return {
        "content": text,
        "role": Role.ASSISTANT if speaker == "Meta AI" else Role.USER,
        "speaker": speaker,
        "timestamp": _sent_at(message),
        "session_id": thread or digest(chat["participants"]),
        # The newest message comes first, so nothing in a file's opening is the same in the next export.
        "event_id": digest("messenger", speaker, _sent_at(message), wording(text)),
        "metadata": _titled(_mended(chat.get("title"))),
    }


def _tells_of(sender: str, text: str) -> bool:
    """In any language, a notice is one short sentence that begins with its sender's name."""
    names = "|".join(map(re.escape, (sender, sender.partition(" ")[0])))
    return bool(
        sender and re.fullmatch(rf"(?:{names})(?: (?!{_NO_VERB})|さんが|님이|发送)[^.!?\n]{{1,100}}[.。]", text)
    )


def _mended(text: object) -> str:
    """Facebook writes each byte of UTF-8 as a character of its own."""
    spelled = str(text or "")
    try:
        return spelled.encode("latin-1").decode()
    except UnicodeError:
        return spelled


def _titled(title: object) -> dict[str, object]:
    return {"title": title} if title else {}
