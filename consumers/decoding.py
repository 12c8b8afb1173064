"""Decodes a log record into an event, a command or a dead letter. Only a command of a newer release raises."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter, ValidationError

from nightfold.language.redaction import redact
from nightfold.producers import wire
from nightfold.producers.prepare import clean_event, clean_json, clean_text
from nightfold.producers.signing import CommandKeys
from nightfold.schemas.base import DEFAULT_TENANT, Id, Scope, digest, parse
from nightfold.schemas.commands import COMMAND_VERSION, Command, Remember
from nightfold.schemas.errors import IncompatibleError, InvalidInputError, invalid_input
from nightfold.schemas.events import Event
from nightfold.schemas.policy import Policy
from nightfold.schemas.reports import DeadLetter
from nightfold.schemas.settings.combined import Settings
from nightfold.storage.log import Delivery, Outgoing

if TYPE_CHECKING:
    from nightfold.storage.blobs import Blobs

_NAMED = re.compile(r'"(tenant|user_id|event_id)"\s*:\s*("(?:[^"\\]|\\.){1,1024}"|\d{1,40})')
_ID = TypeAdapter(Id)
_LONGEST_ACTOR = 200
_CLOCK_SKEW = timedelta(minutes=5)


class NewerCommandError(IncompatibleError):
    """Skipping it could lose an erasure, so its partition waits for a newer worker."""


@dataclass(slots=True)
class Item:
    delivery: Delivery
    body: Event | Command | DeadLetter
    scope: Scope | None
    origin: str
    """Where it first entered the log, which differs from its position if it was forwarded."""
    at: datetime
    """When it did."""

    @property
    def position(self) -> str:
        return str(self.delivery.position)

    @property
    def name(self) -> str:
        return (self.body.event_id or "") if isinstance(self.body, Event) else self.body.id

    @property
    def actor(self) -> str | None:
        """The API key that sent it, and the agent."""
        if isinstance(self.body, DeadLetter):
            return None
        if isinstance(self.body, Event):
            key, agent = self.delivery.headers.get(wire.ACTOR_HEADER, "")[:_LONGEST_ACTOR], self.body.agent_id
        else:
            key, agent = self.body.actor or "", self.body.fact.agent_id if isinstance(self.body, Remember) else None
        return ", ".join(filter(None, [key, agent and f"agent {agent}"])) or None

    def forwarded(self) -> Outgoing:
        assert self.scope
        headers = {
            **self.delivery.headers,
            wire.ORIGIN_HEADER: self.origin,
            wire.ORIGIN_TIME_HEADER: self.at.isoformat(),
        }
        return Outgoing(self.scope.user_id, self.delivery.payload, headers)


def read_record(delivery: Delivery, settings: Settings, keys: CommandKeys, blobs: Callable[[], "Blobs"]) -> Item:
    origin, at = _origin(delivery)
    body: Event | Command
    try:
        if wire.COMMAND_HEADER in delivery.headers:
            body = _command(delivery, keys)
        else:
            body = clean_event(parse(Event, _json(delivery.payload)), settings, blobs)
            body.event_id = body.event_id or digest(origin)
            # The broker counts milliseconds; the offset keeps apart the records of one.
            body.timestamp = no_later(body.timestamp, at + timedelta(microseconds=delivery.position.offset % 1000))
    except InvalidInputError as error:
        return reject(delivery, str(error), settings)
    return Item(delivery, body, body.scope, origin, at)


def no_later(said_at: datetime | None, received_at: datetime) -> datetime:
    """Nothing was said after it arrived, and a time in the future would outrank every later update."""
    if said_at is None:
        return received_at
    return said_at if said_at <= received_at + _CLOCK_SKEW else received_at.astimezone(said_at.tzinfo)


def reject(delivery: Delivery, reason: str, settings: Settings) -> Item:
    letter = dead_letter(delivery, reason, settings)
    scope = Scope(letter.tenant, letter.user_id) if letter.tenant and letter.user_id else None
    return Item(delivery, letter, scope, *_origin(delivery))


def dead_letter(delivery: Delivery, reason: str, settings: Settings) -> DeadLetter:
    """Even a broken record is filed under the user whom it names, so that erasing them takes it too."""
    origin, at = _origin(delivery)
    text = _unframed(delivery.payload).decode(errors="replace")
    names: dict[str, str] = {}
    for name, value in _NAMED.findall(text):
        with suppress(ValueError):
            names.setdefault(name, _ID.validate_python(json.loads(value)))
    scope = Scope(names.get("tenant", DEFAULT_TENANT), names["user_id"]) if "user_id" in names else None
    return DeadLetter(
        id=digest(origin),
        at=at,
        reason=redact(reason),
        payload=_cleaned(text, settings.policies.of(names.get("tenant", DEFAULT_TENANT))),
        headers={k: v for k, v in delivery.headers.items() if k in (wire.COMMAND_HEADER, wire.SIGNATURE_HEADER)},
        tenant=scope and scope.tenant,
        user_id=scope and scope.user_id,
        event_id=names.get("event_id"),
    )


def _cleaned(text: str, policy: Policy) -> str:
    """JSON is cleaned value by value, so that it is still JSON when it is retried."""
    try:
        data = json.loads(text)
        cleaned = clean_json(data, policy)
    except (ValueError, RecursionError):
        return clean_text(text, policy)
    return text if cleaned == data else json.dumps(cleaned)


def _origin(delivery: Delivery) -> tuple[str, datetime]:
    try:
        at = datetime.fromisoformat(delivery.headers[wire.ORIGIN_TIME_HEADER])
        return delivery.headers[wire.ORIGIN_HEADER], min(at, delivery.appended_at)
    except (KeyError, ValueError, TypeError):
        return str(delivery.position), delivery.appended_at


def _unframed(payload: bytes) -> bytes:
    """A Schema Registry's serializer puts a zero byte and the schema's id in front."""
    return payload[5:] if payload[:1] == b"\0" and payload[5:6] == b"{" else payload


def _json(payload: bytes) -> dict[str, Any]:
    try:
        data = json.loads(_unframed(payload), parse_constant=lambda _: None)
    except (ValueError, RecursionError) as error:
        cause = error.msg if isinstance(error, json.JSONDecodeError) else "not UTF-8 text, or nested too deeply"
        raise InvalidInputError(f"The record is not JSON ({cause}). Send one JSON object a record.") from None
    if not isinstance(data, dict):
        raise InvalidInputError("The record is not a JSON object. Send one event a record.")
    return data


@cache
def _commands() -> TypeAdapter[Command]:
    return TypeAdapter(Command)


def _command(delivery: Delivery, keys: CommandKeys) -> Command:
    version = delivery.headers[wire.COMMAND_HEADER]
    # The signature comes first, or anyone who may publish could stop a partition with a made-up version.
    if not keys.accept(version, delivery.payload, delivery.headers.get(wire.SIGNATURE_HEADER, "")):
        raise InvalidInputError(
            "The command is not signed with the workers' key. Send it through Nightfold, with the workers' store and "
            "their NIGHTFOLD_COMMAND_KEY if they have one."
        )
    if not re.fullmatch("[0-9]{1,6}", version):
        raise InvalidInputError("The command's version is not a number.")
    if int(version) > COMMAND_VERSION:
        raise NewerCommandError(
            f"The command at {delivery.position} is of version {version}, and this worker reads {COMMAND_VERSION}. "
            "Its partition is stopped. Upgrade the workers."
        )
    try:
        return _commands().validate_json(delivery.payload)
    except ValidationError as error:
        raise invalid_input(error, "The command is malformed") from None
