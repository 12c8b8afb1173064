"""Slack's export: a folder for each channel, a file for each day, and the people's names in a file of their own."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from nightfold.producers.importers.aliases import object_in
from nightfold.producers.importers.text import with_quotations
from nightfold.schemas.events import Role

_TIME = re.compile(r"\d{10}\.\d{6}")
# Every other subtype is a notice: a join, a new topic, a pin, a deleted message.
_SPOKEN = (None, "bot_message", "file_share", "me_message", "thread_broadcast")
_MARKUP = re.compile(r"<(?P<sign>[@#!]?)(?P<target>[^<>|]+)(?:\|(?P<label>[^<>]*))?>")


@dataclass
class Channel:
    """What the archive tells about one of its files. A file on its own has neither."""

    name: str | None = None
    people: dict[str, dict[str, Any]] = field(default_factory=dict)

    def read(self, message: dict[str, Any]) -> dict[str, Any]:
        if message.get("subtype") not in _SPOKEN:
            return {}
        user = str(message.get("user"))
        person = self.people.get(user) or object_in(message, "user_profile")
        is_bot = message.get("bot_id") or person.get("is_bot") or user == "USLACKBOT"
        bot_name = message.get("username") or object_in(message, "bot_profile").get("name")
        text = _MARKUP.sub(self._spelled_out, with_quotations(message.get("text"), _forwarded(message)))
        return {
            "content": text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"),
            "role": Role.ASSISTANT if is_bot or message.get("subtype") == "bot_message" else Role.USER,
            "speaker": _name(person) or bot_name or ("Slackbot" if user == "USLACKBOT" else message.get("user")),
            "timestamp": message["ts"],
            "session_id": self.name,
        }

    def _spelled_out(self, markup: re.Match[str]) -> str:
        sign, target, label = markup["sign"], markup["target"], markup["label"]
        if sign == "@":
            return f"@{_name(self.people.get(target, {})) or label or target}"
        if sign == "#":
            return f"#{label or target}"
        if sign == "!":
            return label or f"@{target}"
        return target if not label else label if label in target else f"{label} ({target})"


def is_slacks(message: dict[str, Any]) -> bool:
    return message.get("type") == "message" and bool(_TIME.fullmatch(str(message.get("ts"))))


def people_in(users: Iterable[object]) -> dict[str, dict[str, Any]]:
    people = (user for user in users if isinstance(user, dict))
    return {str(user.get("id")): {"name": _name(user), "is_bot": user.get("is_bot")} for user in people}


def _forwarded(message: dict[str, Any]) -> Iterator[str]:
    """Any other attachment is a link's preview or an app's card."""
    attachments = message.get("attachments")
    for one in attachments if isinstance(attachments, list) else ():
        if isinstance(one, dict) and (one.get("is_share") or one.get("is_msg_unfurl")) and one.get("text"):
            yield f"{one['author_name']}: {one['text']}" if one.get("author_name") else one["text"]


def _name(person: dict[str, Any]) -> object:
    profile = object_in(person, "profile") | person
    return profile.get("real_name") or profile.get("display_name") or profile.get("name")
