"""The JSON download of Messenger and Instagram, and that of encrypted chats, whose fields are in camel case."""

import re
from typing import Any

from nightfold.producers.importers.aliases import title_metadata
from nightfold.producers.importers.text import canonical
from nightfold.schemas.base import digest
from nightfold.schemas.events import Role

_NOTICE_TYPES = ("Call", "Subscribe", "Unsubscribe", "Payment", "Plan", "placeholder")
_NOTICE_FIELDS = ("is_unsent", "isUnsent", "missed", "users")
# Of a notice about the account's owner, or about no one, only the wording tells.
_NOTICE = re.compile(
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


def is_messengers(message: dict[str, Any], chat: dict[str, Any]) -> bool:
    return "participants" in chat and ("sender_name" in message or "isUnsent" in message) and bool(_sent_at(message))


def read(message: dict[str, Any], chat: dict[str, Any]) -> dict[str, Any]:
    speaker = _mended(message.get("sender_name") or message.get("senderName"))
    text = _mended(message.get("content") or message.get("text")).strip().removesuffix(" (edited)")
    is_marked = message.get("type") in _NOTICE_TYPES or any(map(message.get, _NOTICE_FIELDS))
    if is_marked or "call_duration" in message or _NOTICE.fullmatch(text) or _tells_of(speaker, text):
        return {}
    thread = _mended(chat.get("thread_path") or chat.get("threadName")).rpartition("/")[2]
    return {
        "content": text,
        "role": Role.ASSISTANT if speaker == "Meta AI" else Role.USER,
        "speaker": speaker,
        "timestamp": _sent_at(message),
        "session_id": thread or digest(chat["participants"]),
        # The newest message comes first, so nothing in a file's opening is the same in the next export.
        "event_id": digest("messenger", speaker, _sent_at(message), canonical(text)),
        "metadata": title_metadata(_mended(chat.get("title"))),
    }


def _sent_at(message: dict[str, Any]) -> object:
    return message.get("timestamp_ms") or message.get("timestamp")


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
