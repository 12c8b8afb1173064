"""Makes input fit to be stored: within the limits, free of secrets, with its media in the blob store."""

import binascii
import threading
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from pydantic import JsonValue

from nightfold.language.media.sniff import media_type
from nightfold.language.redaction import REDACTED, redact
from nightfold.language.secret_labels import is_secret_field
from nightfold.schemas.base import Scope
from nightfold.schemas.content import Parts, read_content
from nightfold.schemas.edits import NewFact
from nightfold.schemas.errors import InvalidInputError
from nightfold.schemas.events import Attachment, Event
from nightfold.schemas.settings.limits import Limits

if TYPE_CHECKING:
    from nightfold.storage.blobs import Blobs


class Stamps:
    """The local time, strictly rising, so that turns published together keep their order."""

    def __init__(self, clock: Callable[[], datetime]) -> None:
        self._clock, self._lock = clock, threading.Lock()
        self._last: datetime | None = None

    def next(self) -> datetime:
        with self._lock:
            now = self._clock().astimezone()
            self._last = now if self._last is None else max(now, self._last + timedelta(microseconds=1))
            return self._last


def redact_json(value: JsonValue, name: str = "") -> JsonValue:
    """A value is read with its name, since `{"password": "tulip"}` is a secret only by that."""
    if isinstance(value, dict):
        return {key: redact_json(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [redact_json(item, name) for item in value]
    if isinstance(value, str):
        return REDACTED if is_secret_field(name, value) else redact(value)
    # A number is no secret by its digits alone: one id in ten would pass for a card.
    is_secret = type(value) is int and is_secret_field(name, str(value))
    return REDACTED if is_secret else value


def redact_metadata(metadata: dict[str, JsonValue]) -> dict[str, JsonValue]:
    return {name: redact_json(value, name) for name, value in metadata.items()}


def store_attachment(blobs: "Blobs", limits: Limits, scope: Scope, data: bytes, name: str | None) -> Attachment:
    limits.check("max_attachment_bytes", len(data), "The attachment")
    if (found := media_type(data)) is None:
        raise InvalidInputError(
            "The attachment is not a picture or recording that Nightfold reads. "
            "Send PNG, JPEG, GIF or WebP; or WAV, MP3, Ogg, FLAC, M4A or WebM."
        )
    return Attachment(digest=blobs.put(scope, data), media_type=found, size=len(data), name=name)


def check_event(event: Event, limits: Limits) -> Parts:
    limits.check_ids(
        event_id=event.event_id,
        tenant=event.tenant,
        user_id=event.user_id,
        session_id=event.session_id,
        agent_id=event.agent_id,
        speaker=event.speaker,
    )
    limits.check_metadata(event.metadata)
    parts = read_content(event.content)
    limits.check("max_event_bytes", sum(len(text.encode()) for text in parts.speech + parts.other), "The event")
    return parts


def clean_event(event: Event, limits: Limits, blobs: Callable[[], "Blobs"]) -> Event:
    """The content becomes a string, or speech and then a `tool_result`. Cleaning twice changes nothing."""
    parts = check_event(event, limits)
    speech, other = redact("\n".join(filter(None, parts.speech))), "\n".join(filter(None, parts.other))
    attachments = event.attachments + [_inline(data, event.scope, limits, blobs) for data in parts.inline_media]
    return event.model_copy(
        update={
            "content": [speech, {"type": "tool_result", "content": redact(other)}] if other else speech,
            "metadata": redact_metadata(event.metadata),
            "attachments": redact_attachments(attachments),
        }
    )


def clean_fact(fact: NewFact, limits: Limits) -> NewFact:
    limits.check_ids(key=fact.key)
    limits.check_metadata(fact.metadata)
    limits.check("max_event_bytes", len(fact.text.encode()), "The text")
    return fact.model_copy(
        update={
            "text": redact(fact.text),
            "metadata": redact_metadata(fact.metadata),
            "attachments": redact_attachments(fact.attachments),
        }
    )


def redact_attachments(attachments: list[Attachment]) -> list[Attachment]:
    return [
        item.model_copy(
            update={"caption": item.caption and redact(item.caption), "name": item.name and redact(item.name)}
        )
        for item in attachments
    ]


def _inline(encoded: str, scope: Scope, limits: Limits, blobs: Callable[[], "Blobs"]) -> Attachment:
    """A bad file is noted on the turn and does not cost its text."""
    try:
        return store_attachment(blobs(), limits, scope, binascii.a2b_base64(encoded), None)
    except ValueError as error:
        reason = str(error) if isinstance(error, InvalidInputError) else "The attachment is not valid Base64."
        return Attachment.refused(reason)
