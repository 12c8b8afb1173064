"""What a JSON value or a table's row is: a message, an exchange, a conversation or a fact."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from nightfold.producers.importers import discord, messenger, telegram
from nightfold.producers.importers.aliases import exchange_in, plain, renamed, role_implied, role_named
from nightfold.producers.importers.chatgpt_claude import chatgpt_rows, claude_rows
from nightfold.producers.importers.items import BadRow, Place, Row
from nightfold.producers.importers.json_stream import Value
from nightfold.producers.importers.own_export import own_rows
from nightfold.producers.importers.slack import Channel, is_slacks
from nightfold.producers.importers.text import canonical
from nightfold.producers.importers.transcripts import Transcript, Turn
from nightfold.schemas.base import digest
from nightfold.schemas.events import Role

_LIST_NAMES = {"messages", "conversations", "conversation", "results", "memories", "events", "data", "chats", "history"}
_INHERITED = ("tenant", "user_id", "user", "agent_id", "project", "session_id", "timestamp", "date")
_CALLS = ("tool_calls", "function_call")
# Where LangChain's two serialisations keep a message's fields.
_ENVELOPES = ("data", "kwargs")
_LANGCHAIN_PLUMBING = ("additional_kwargs", "response_metadata", "usage_metadata", "invalid_tool_calls", "example")
_DEEPEST = 4


def is_list_name(name: str) -> bool:
    return plain(name) in _LIST_NAMES


class Records:
    """Reads the records of one file, each by its own shape."""

    def __init__(self, channel: Channel) -> None:
        self._channel, self._transcript = channel, Transcript()
        self._openings: Counter[str] = Counter()

    def rows(self, place: Place, record: object, around: dict[str, Any] | None = None) -> Iterator[Row | BadRow]:
        if isinstance(record, list):
            record = {"messages": record}
        if not isinstance(record, dict):
            yield BadRow(place, "expected an object with a message in it")
        elif isinstance(record.get("mapping"), dict):
            yield from chatgpt_rows(place, record)
        elif isinstance(record.get("chat_messages"), list):
            yield from claude_rows(place, record)
        elif record.keys() >= {"kind", "valid_from", "event_ids"}:
            yield from own_rows(place, record)
        elif self._transcript.takes(record):
            if turn := self._transcript.turn(record):
                yield _transcript_row(place, turn)
        elif name := _list_in(record):
            if place.within.count(",") >= _DEEPEST:
                yield BadRow(place, "the lists are nested too deeply")
                return
            header = {key: value for key, value in record.items() if key != name}
            yield from self.listed(header, (Value(place.at(f"item {n}"), v) for n, v in enumerate(record[name], 1)))
        else:
            yield from self._message_rows(place, record, around or {})

    def _message_rows(self, place: Place, record: dict[str, Any], chat: dict[str, Any]) -> Iterator[Row | BadRow]:
        try:
            meant = self._as_meant(record, chat)
        except RecursionError:
            yield BadRow(place, "the text is nested too deeply")
        else:
            yield from (replace(row, meant=meant) for row in flat_rows(place, _unwrapped(record)))

    def _as_meant(self, message: dict[str, Any], chat: dict[str, Any]) -> dict[str, Any] | None:
        """See `Row.meant`. None for a message of no chat app."""
        if is_slacks(message):
            return self._channel.read(message)
        if discord.is_discords(message):
            return discord.read(message, chat)
        if telegram.is_telegrams(message):
            return telegram.read(message, chat)
        return messenger.read(message, chat) if messenger.is_messengers(message, chat) else None

    def listed(self, header: dict[str, Any], values: Iterable[Value | BadRow]) -> Iterator[Row | BadRow]:
        """The rows of a list, which take what they lack from the object around it."""
        around = renamed(header)
        shared = {name: around[name] for name in _INHERITED if around.get(name) is not None}
        if isinstance(own_id := around.get("id") or around.get("uuid"), str | int):
            shared.setdefault("session_id", own_id)
        rows = chain.from_iterable([v] if isinstance(v, BadRow) else self.rows(*v, header) for v in values)
        for row in rows:
            if isinstance(row, Row):
                if "session_id" not in shared and _opens_conversation(row):
                    shared["session_id"] = self._session_opened_by(row)
                dated = row.fields.get("timestamp") is not None or row.fields.get("date") is not None
                for name, value in shared.items():
                    if row.fields.get(name) is None and not (dated and name in ("timestamp", "date")):
                        row.fields[name] = value
            yield row

    def _session_opened_by(self, row: Row) -> str:
        """A conversation without an id is known by its first words, which stay when it grows or moves."""
        opening = digest(canonical(row.fields.get("content")))
        self._openings[opening] += 1
        return digest(opening, self._openings[opening])


def _transcript_row(place: Place, turn: Turn) -> Row:
    """A resumed session repeats the earlier one's messages, under their own ids."""
    fields = turn._asdict()
    fields["content"], own_id = fields.pop("text"), fields.pop("id")
    fields["event_id"] = digest("transcript", own_id) if own_id else None
    return Row(place, fields, meant=fields)


def _opens_conversation(row: Row) -> bool:
    """Not a system prompt, which many conversations share, nor an event that stands by itself."""
    who = row.fields.get("role") or row.fields.get("speaker")
    alone = row.is_fact or row.fields.get("user_id") or row.fields.get("session_id")
    return not alone and role_named(str(who)) != Role.SYSTEM


def wraps_records(header: dict[str, Any], elements: Iterable[object]) -> bool:
    """Whether an object's list is what matters, or just one more field of a message."""
    if "content" in header:
        return False
    return "content" not in renamed(header) or any(isinstance(element, dict) for element in elements)


def _list_in(record: dict[str, Any]) -> str | None:
    lists = [name for name, value in record.items() if isinstance(value, list) and is_list_name(name)]
    wrapped = [name for name in lists if wraps_records(record, record[name])]
    return max(wrapped, key=lambda name: len(record[name]), default=None)


def _unwrapped(record: dict[str, Any]) -> dict[str, Any]:
    """A serialised LangChain message as a plain one."""
    for name in _ENVELOPES:
        if isinstance(inner := record.get(name), dict) and "content" in inner and "content" not in record:
            record = {"type": record.get("type")} | inner
    return {name: value for name, value in record.items() if name not in _LANGCHAIN_PLUMBING}


def flat_rows(place: Place, record: dict[str, Any]) -> Iterator[Row]:
    """A message, an exchange of two, or one of mem0's memories."""
    fields = renamed(record)
    calls = [fields.pop(name, None) for name in _CALLS]
    if "content" in fields:
        fields["role"] = fields.get("role") or role_implied(fields)
        # A table lists a picture that was sent without words as a row with only its address.
        is_file = any(plain(name) == "attachments" and isinstance(value, str) for name, value in fields.items())
        if fields["content"] or not (any(calls) or is_file):
            yield Row(place, fields)
    elif "memory" in fields:
        fields["content"] = fields.pop("memory")
        yield Row(place, fields, is_fact=True)
    elif exchange := exchange_in(list(record)):
        rest = renamed({name: value for name, value in record.items() if name not in exchange})
        for role, name in zip((Role.USER, Role.ASSISTANT), exchange, strict=True):
            own = {"role": role, "content": record[name]}
            if role == Role.USER:
                yield Row(place, rest | own)
            elif record[name]:
                reply_id = rest.get("event_id") and f"{rest['event_id']}:reply"
                yield Row(place, rest | own | {"event_id": reply_id, "speaker": None})
    elif not any(calls):
        yield Row(place, fields)
