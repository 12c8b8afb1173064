"""From rows to validated events and facts, with ids that are the same on every import."""

import json
import re
import sqlite3
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from nightfold.producers.importers.aliases import plain, role_named, sender_in
from nightfold.producers.importers.decoding import DAMAGED
from nightfold.producers.importers.items import Belongings, Imported, ImportedEvent, ImportedFact, ImportedPart, Row
from nightfold.producers.importers.options import ImportOptions
from nightfold.producers.importers.text import canonical, tidied
from nightfold.producers.importers.times import CLOCK_ONLY, TimeReader
from nightfold.schemas.base import Scope, digest, parse
from nightfold.schemas.errors import InvalidInputError
from nightfold.schemas.events import Event, Role
from nightfold.schemas.reports import ExportedMemory

NO_USER = "user_id is missing: add it, or pass --user"

_MIDNIGHT = re.compile(r"[T ]00:00(:00)?$")
_FACT_FIELDS = ("tenant", "user_id", "project", "content", "timestamp", "metadata")
_FACT_PLUMBING = ("hash", "score", "updated_at")
_OWNERSHIP = ("tenant", "user_id", "user", "agent_id", "project", "session_id")
_IDENTITY = (*_OWNERSHIP, "event_id", "role", "speaker", "timestamp", "date", "content")


class Occurrences:
    """Counts rows that are alike. SQLite moves the counts to a temporary file when they outgrow its cache."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.execute("CREATE TABLE seen (row BLOB PRIMARY KEY, times INTEGER) WITHOUT ROWID")

    def count(self, identity: str) -> int:
        statement = "INSERT INTO seen VALUES (?, 1) ON CONFLICT (row) DO UPDATE SET times = times + 1 RETURNING times"
        return int(self._database.execute(statement, [bytes.fromhex(identity)]).fetchone()[0])

    def close(self) -> None:
        self._database.close()


def written_time(fields: dict[str, Any]) -> object:
    """A row's time as the file spells it, which may take a date column and a time column."""
    time, date = fields.get("timestamp"), fields.get("date")
    if date and isinstance(time, str) and CLOCK_ONLY.match(time.strip()):
        return f"{_MIDNIGHT.sub('', str(date))} {time}"
    return date if time in (None, "") else time


class Builder:
    """Builds the items of one file, in order."""

    def __init__(self, options: ImportOptions, times: TimeReader, occurrences: Occurrences) -> None:
        self._options = options
        self._times = times
        self._occurrences = occurrences
        self._assistants = {plain(name) for name in options.assistants}

    def build(self, row: Row) -> Imported | None:
        """None for a notice. Raises InvalidInputError for a row that cannot be used."""
        if row.meant is not None:
            return self._app_message(row, row.meant)
        return self._plain(row) if row.exported is None else self._exported(row, row.exported)

    def _plain(self, row: Row) -> ImportedEvent | ImportedFact:
        if row.is_fact:
            return _fact(row, self._settled(row.fields | _last_change(row.fields))[0])
        event = self._event(row.fields)
        return ImportedEvent(row.place, event, id_is_given=row.fields.get("event_id") is not None)

    def _exported(self, row: Row, exported: dict[str, Any]) -> Imported:
        owner = _present({name: row.fields.get(name) for name in Scope._fields})
        self._settle_scope(owner)
        scope = parse(Event, owner | {"content": ""}).scope
        if "kind" not in exported:
            return ImportedPart(row.place, scope, parse(Belongings, exported))
        memory = parse(ExportedMemory, exported | scope._asdict())
        if "content" in row.fields:
            return replace(self._plain(row), exported=memory)
        return ImportedPart(row.place, scope, memory)

    def _app_message(self, row: Row, meant: dict[str, Any]) -> ImportedEvent | None:
        if not tidied(str(meant.get("content") or "")):
            return None
        spelled = None
        with suppress(InvalidInputError):
            spelled = self._event({name: row.fields.get(name) for name in _IDENTITY})
        fields = {name: row.fields.get(name) for name in _OWNERSHIP} | _present(meant)
        event = self._event({"event_id": spelled and spelled.event_id} | fields)
        event.metadata.pop("user", None)
        if spelled and (spelled.event_id, spelled.content) != (event.event_id, event.content):
            return ImportedEvent(row.place, event, stored_as=spelled.event_id)
        return ImportedEvent(row.place, event)

    def _event(self, given: dict[str, Any]) -> Event:
        fields, written = self._settled(given)
        who = self._settle_speaker(fields)
        event = parse(Event, fields)
        event.undated |= event.timestamp is None
        if event.event_id is None:
            # Not the line number: that moves when a title is added or a bad row is taken out.
            identity = digest(event.scope, event.session_id, who, written, canonical(event.content))
            event.event_id = digest(identity, self._occurrences.count(identity))
        return event

    def _settled(self, given: dict[str, Any]) -> tuple[dict[str, Any], datetime | str | None]:
        """The fields that turns and facts share, and the time as it goes into an id."""
        if _is_damaged(given):
            raise InvalidInputError("some bytes are not in the file's encoding: repair them, or pass --encoding")
        fields = _present(given)
        fields["metadata"] = _metadata(fields)
        fields["content"] = _content(fields)
        written = self._settle_time(fields)
        self._settle_scope(fields)
        return fields, written

    def _settle_scope(self, fields: dict[str, Any]) -> None:
        fields.setdefault("tenant", self._options.tenant)
        if "user_id" not in fields:
            fields["user_id"] = self._options.user_id or fields.pop("user", None)
            if fields["user_id"] is None:
                raise InvalidInputError(NO_USER)
            if "speaker" not in fields and isinstance(fields.get("user"), str):
                fields["speaker"] = fields.pop("user")

    def _settle_time(self, fields: dict[str, Any]) -> datetime | str | None:
        """Returns the time in a form that depends on neither its spelling nor the time zone option."""
        value = written_time(fields)
        if value != fields.pop("timestamp", None):
            fields.pop("date", None)
        if value is None or value == "":
            return None
        if isinstance(value, str) and CLOCK_ONLY.fullmatch(value):
            fields["metadata"].setdefault("time", value)
            return value
        moment = self._times.read(value)
        try:
            fields["timestamp"] = self._times.localised(moment)
            return moment.astimezone(UTC) if moment.tzinfo else moment
        except OverflowError:
            raise InvalidInputError("the year is out of range") from None

    def _settle_speaker(self, fields: dict[str, Any]) -> str:
        """Returns who spoke, in a form that does not depend on the options."""
        role, speaker = fields.pop("role", None), fields.pop("speaker", None)
        if isinstance(speaker, dict):
            role, speaker = role or speaker.get("role"), speaker.get("name")
        name = tidied(str(speaker)) if speaker is not None else ""
        who = role_named(name) or name or role_named(str(role or Role.USER)) or str(role)
        name = name or tidied(sender_in(fields) or "")
        is_me = bool(self._options.me) and plain(name) == plain(self._options.me or "")
        if is_me:
            fields["role"] = Role.USER
        elif {plain(name), plain(str(role))} & self._assistants:
            fields["role"] = Role.ASSISTANT
        elif role:
            fields["role"] = role_named(str(role)) or role
        else:
            fields["role"] = role_named(name) or Role.USER
        if name and not is_me and role_named(name) != fields["role"]:
            fields["speaker"] = name
        return who


def _present(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _last_change(fact: dict[str, Any]) -> dict[str, Any]:
    return {"timestamp": fact["updated_at"]} if fact.get("updated_at") else {}


def _is_damaged(fields: dict[str, Any]) -> bool:
    pending: list[object] = [fields]
    while pending:
        value = pending.pop()
        if isinstance(value, str) and DAMAGED in value:
            return True
        if isinstance(value, dict | list):
            pending.extend(value.values() if isinstance(value, dict) else value)
    return False


def _metadata(fields: dict[str, Any]) -> dict[str, Any]:
    metadata = fields.get("metadata", {})
    if isinstance(metadata, str):
        with suppress(ValueError, RecursionError):
            metadata = json.loads(metadata, parse_constant=lambda _: None)
    if not isinstance(metadata, dict):
        raise InvalidInputError("metadata: must be a JSON object")
    cited = fields.get("attachments", [])
    if not (isinstance(cited, list) and all(isinstance(one, dict) and "digest" in one for one in cited)):
        # Another program's attachments are not in Nightfold's blob store.
        return {"attachments": fields.pop("attachments")} | metadata
    return dict(metadata)


def _content(fields: dict[str, Any]) -> object:
    content = fields.get("content", "")
    if isinstance(content, int | float) and not isinstance(content, bool):
        content = str(content)
    if isinstance(content, str):
        content = tidied(content)
    if content in ("", []) and not fields.get("attachments"):
        raise InvalidInputError("content is missing or empty")
    if not isinstance(content, str | list):
        raise InvalidInputError("content: must be a text or a list of content parts")
    return content


def _fact(row: Row, fields: dict[str, Any]) -> ImportedFact:
    """Checked as an event, whose scope, time and metadata follow the same rules."""
    checked = {name: fields.pop(name, None) for name in _FACT_FIELDS}
    if not isinstance(text := checked["content"], str):
        raise InvalidInputError("memory: must be a text")
    source_id = fields.pop("id", None)
    checked["metadata"] = {name: v for name, v in fields.items() if name not in _FACT_PLUMBING} | checked["metadata"]
    event = parse(Event, checked)
    fact_id = digest("imported", str(source_id), canonical(text))
    return ImportedFact(
        row.place, event.scope, fact_id, str(event.content), event.timestamp, event.metadata, event.project
    )
