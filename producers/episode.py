"""Builds the stored turn, or episode, from an event."""

from collections.abc import Sequence
from datetime import datetime

from nightfold.language.block_tags import strip_recalled
from nightfold.schemas.content import read_content
from nightfold.schemas.events import Event, Role
from nightfold.schemas.memories import Kind
from nightfold.schemas.stored import StoredMemory, episode_id


def episode_of(event: Event, stored_at: datetime, transcripts: Sequence[str] = ()) -> StoredMemory:
    """Speech comes first and tool output after it. Our context block is cut out, so that an echo is no repeat."""
    assert event.event_id
    parts = read_content(event.content)
    speech = "\n".join(filter(None, [strip_recalled("\n".join(parts.speech)).strip(), *transcripts]))
    other = strip_recalled("\n".join(parts.other)).strip()
    return StoredMemory(
        id=episode_id(event.scope, event.event_id),
        tenant=event.tenant,
        user_id=event.user_id,
        text="\n".join(filter(None, [speech, other])),
        kind=Kind.EPISODE,
        event_ids=[event.event_id],
        created_at=stored_at,
        stated_at=event.timestamp or stored_at,
        valid_from=event.timestamp or stored_at,
        metadata=event.metadata,
        session_id=event.session_id,
        agent_id=event.agent_id,
        project=event.project,
        undated=event.undated,
        # Anthropic sends tool results under the user's role.
        role=Role.TOOL if event.role == Role.USER and other and not speech else event.role,
        speaker=event.speaker,
        attachments=event.attachments,
        spoken=len(speech) if other else None,
    )
