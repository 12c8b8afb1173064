"""The names that other programs give to Nightfold's fields and roles."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from nightfold.schemas.events import Role

# Of two names for one field in the same row, the earlier wins and the other is kept as metadata.
_FIELDS = {
    "content": "content text message value body msg utterance messagetext messagecontent contents parts blocks "
    "nachricht inhalt 内容 消息 消息内容 文本",
    "memory": "memory",
    "user_id": "userid uid customerid benutzerid nutzerid 用户id",
    "user": "user username benutzer nutzer 用户 用户名",
    "role": "role authorrole senderrole sendertype speakerrole rolle 角色",
    "speaker": "speaker sender from author sendername name sprecher absender von 说话人 发言人 发送者 发送人",
    "timestamp": "timestamp datetime createdat createtime created sentat ts timestampms time "
    "zeitstempel zeitpunkt zeit uhrzeit 时间戳 发送时间 时间",
    "date": "date day datum 日期",
    "session_id": "sessionid session conversationid conversation threadid thread chatid sitzung 会话id 会话",
    "event_id": "eventid",
    "agent_id": "agentid",
    "project": "project",
    "tenant": "tenant tenantid",
    "metadata": "metadata",
}
_RANKED = {name: (field, rank) for field, names in _FIELDS.items() for rank, name in enumerate(names.split())}

# These name the speaker where no other column does. They play no part in a row's id.
_SENDERS = frozenset(
    [
        "authorname",
        "fromname",
        "speakername",
        "autor",
        "autore",
        "auteur",
        "expéditeur",
        "remitente",
        "remetente",
        "mittente",
        "afzender",
        "nadawca",
        "gönderen",
        "отправитель",
        "автор",
        "送信者",
        "発言者",
        "보낸사람",
    ]
)

# Rows that hold a whole exchange: the user's words, then the assistant's.
_EXCHANGES = (
    ("prompt", "response"),
    ("prompt", "completion"),
    ("question", "answer"),
    ("input", "output"),
    ("user", "assistant"),
    ("human", "ai"),
    ("frage", "antwort"),
    ("问题", "回答"),
)

_ROLE_NAMES: dict[Role, str] = {
    Role.USER: "user human me you customer benutzer nutzer kunde ich 用户 客户 我",
    Role.ASSISTANT: "assistant ai bot chatbot agent model gpt chatgpt claude gemini bard bing copilot "
    "assistent ki 助手 助理 客服 机器人",
    Role.SYSTEM: "system developer 系统",
    Role.TOOL: "tool function functioncall observation 工具",
}
_ROLES = {name: role for role, names in _ROLE_NAMES.items() for name in names.split()}
# The value that each flag has on the user's turns.
_FLAGS = {"isuser": True, "ishuman": True, "fromuser": True, "isbot": False, "isassistant": False, "isai": False}
_TRUTHS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """One spelling for "User ID", "userId" and "user_id (required)"."""
    return re.sub(r"(?<=.)[(\[].*|[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def field_named(name: str) -> str | None:
    return _RANKED.get(plain(name), (None,))[0]


def role_named(name: str) -> Role | None:
    return _ROLES.get(plain(name))


def sender_in(record: Mapping[str, Any]) -> str | None:
    return next((value for name, value in record.items() if isinstance(value, str) and plain(name) in _SENDERS), None)


def object_in(holder: Mapping[str, Any], name: str) -> dict[str, Any]:
    """An empty one where the file has anything else."""
    value = holder.get(name)
    return value if isinstance(value, dict) else {}


def title_metadata(title: object) -> dict[str, object]:
    return {"title": title} if title else {}


def role_implied(record: Mapping[str, Any]) -> Role | None:
    """From a field such as `"type": "ai"` or `"is_user": false`."""
    for name, value in record.items():
        if plain(name) in ("type", "messagetype") and isinstance(value, str) and role_named(value):
            return role_named(value)
        if plain(name) in _FLAGS and (flag := _TRUTHS.get(str(value).lower())) is not None:
            return Role.USER if flag == _FLAGS[plain(name)] else Role.ASSISTANT
    return None


def exchange_in(names: list[str]) -> tuple[str, str] | None:
    """The names that hold the user's and the assistant's words, if there are such."""
    spelled = {plain(name): name for name in names}
    return next(((spelled[a], spelled[b]) for a, b in _EXCHANGES if a in spelled and b in spelled), None)


def renamed(record: Mapping[str, Any]) -> dict[str, Any]:
    """The record under Nightfold's field names. Other names stay as they are."""
    fields: dict[str, Any] = {}
    known = sorted((_RANKED[plain(name)], name) for name in record if plain(name) in _RANKED)
    for (field, _), name in known:
        if fields.get(field) is None:
            fields[field] = record[name]
        elif record[name] is not None:
            fields[name] = record[name]
    return fields | {name: value for name, value in record.items() if plain(name) not in _RANKED}
