"""Makes input fit to be stored: within the limits, free of secrets, with its media in the blob store."""

import binascii
import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from pydantic import JsonValue

from nightfold.language.cuts import WITHHELD, Span, cut, joined
from nightfold.language.media.file_types import SUPPORTED_TYPES, media_type
from nightfold.language.redaction import REDACTED, is_secret_field, redact
from nightfold.schemas.base import Scope
from nightfold.schemas.content import Parts, read_content
from nightfold.schemas.edits import NewFact
from nightfold.schemas.errors import InvalidInputError
from nightfold.schemas.events import Attachment, Event
from nightfold.schemas.policy import Policy
from nightfold.schemas.settings.combined import Settings
from nightfold.schemas.settings.limits import Limits

if TYPE_CHECKING:
    from nightfold.storage.blobs import Blobs


def clean_text(text: str, policy: Policy) -> str:
    return _without_matches(redact(text), policy)


def clean_json(value: JsonValue, policy: Policy, name: str = "") -> JsonValue:
    """A value is read with its name, since `{"password": "tulip"}` is a secret only by that."""
    if isinstance(value, dict):
        return clean_metadata(value, policy)
    if isinstance(value, list):
        return [clean_json(item, policy, name) for item in value]
    if isinstance(value, str):
        return REDACTED if is_secret_field(name, value) else clean_text(value, policy)
    # A number is no secret by its digits alone: one id in ten would pass for a card.
    if type(value) is int and is_secret_field(name, str(value)):
        return REDACTED
    return WITHHELD if type(value) is int and _without_matches(str(value), policy) != str(value) else value


def clean_metadata(metadata: dict[str, JsonValue], policy: Policy) -> dict[str, JsonValue]:
    return {name: clean_json(value, policy, name) for name, value in metadata.items()}


def _without_matches(text: str, policy: Policy) -> str:
    return cut(text, forbidden_matches(text, policy), WITHHELD)


def forbidden_matches(text: str, policy: Policy) -> list[Span]:
    found = (match.span() for pattern in policy.never.patterns for match in pattern.finditer(text))
    # The mark itself must not match again, since a text is cleaned by the publisher and by the worker.
    marks = {place for mark in re.finditer(re.escape(WITHHELD), text) for place in range(*mark.span())}
    return joined((start, end) for start, end in found if start < end and not marks.issuperset(range(start, end)))


def store_attachment(blobs: "Blobs", limits: Limits, scope: Scope, data: bytes, name: str | None) -> Attachment:
    limits.check("max_attachment_bytes", len(data), "The attachment")
    if (found := media_type(data)) is None:
        raise InvalidInputError(
            f"The attachment is not a picture or recording that Nightfold reads. Send {SUPPORTED_TYPES}."
        )
    return Attachment(digest=blobs.put(scope, data), media_type=found, size=len(data), name=name)


def check_event(event: Event, limits: Limits) -> Parts:
    limits.check_ids(
        event_id=event.event_id,
        tenant=event.tenant,
        user_id=event.user_id,
        session_id=event.session_id,
        agent_id=event.agent_id,
        project=event.project,
        speaker=event.speaker,
    )
    limits.check_metadata(event.metadata)
    parts = read_content(event.content)
    limits.check("max_event_bytes", sum(len(text.encode()) for text in parts.speech + parts.other), "The event")
    return parts


def clean_event(event: Event, settings: Settings, blobs: Callable[[], "Blobs"]) -> Event:
    """The content becomes a string, or speech and then a `tool_result`. Cleaning twice changes nothing."""
    parts, policy = check_event(event, settings), settings.policies.of(event.tenant)
    speech, other = (clean_text("\n".join(filter(None, texts)), policy) for texts in (parts.speech, parts.other))
    attachments = event.attachments + [_inline(data, event.scope, settings, blobs) for data in parts.inline_media]
    return event.model_copy(
        update={
            "content": [speech, {"type": "tool_result", "content": other}] if other else speech,
            "metadata": clean_metadata(event.metadata, policy),
            "attachments": clean_labels(attachments, policy),
        }
    )


def clean_fact(fact: NewFact, tenant: str, settings: Settings) -> NewFact:
    settings.check_ids(key=fact.key, project=fact.project, agent_id=fact.agent_id)
    settings.check_metadata(fact.metadata)
    settings.check("max_event_bytes", len(fact.text.encode()), "The text")
    policy = settings.policies.of(tenant)
    return fact.model_copy(
        update={
            "text": clean_text(fact.text, policy),
            "metadata": clean_metadata(fact.metadata, policy),
            "attachments": clean_labels(fact.attachments, policy),
        }
    )


def clean_labels(attachments: list[Attachment], policy: Policy) -> list[Attachment]:
    return [
        item.model_copy(
            update={
                "caption": item.caption and clean_text(item.caption, policy),
                "name": item.name and clean_text(item.name, policy),
            }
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
