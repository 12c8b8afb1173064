"""Makes the memories of an export fit to be stored again."""

import re
from collections.abc import Sequence

from nightfold.producers.importers.text import canonical
from nightfold.producers.prepare import clean_labels, clean_metadata, clean_text
from nightfold.schemas.base import Input, Scope, digest, parse
from nightfold.schemas.errors import InvalidInputError
from nightfold.schemas.memories import Kind, Status
from nightfold.schemas.reports import ExportedMemory
from nightfold.schemas.settings.combined import Settings
from nightfold.schemas.stored import episode_id, keyed_id
from nightfold.schemas.times import AwareMoment

_ID = re.compile(r"\b[0-9a-f]{32}\b")


class _Times(Input):
    times: list[AwareMoment | None]


def clean_memory(memory: ExportedMemory, scope: Scope, settings: Settings) -> ExportedMemory:
    """A file may have been edited, or written when fewer secrets were known. Cleaning twice changes nothing."""
    fits = memory.scope == scope and _ID.fullmatch(memory.id) and _own_id(memory) in (None, memory.id)
    if not (fits and memory.kind in list(Kind) and memory.status in list(Status)):
        raise InvalidInputError("The memory's id, owner, kind or status is not as an export writes it.")
    times = [memory.created_at, memory.valid_from, memory.valid_until, memory.expires_at, memory.last_accessed_at]
    parse(_Times, {"times": [*times, *(source.at for source in memory.sources), *(e.at for e in memory.history)]})
    settings.check_ids(key=memory.key, session_id=memory.session_id, agent_id=memory.agent_id, project=memory.project)
    settings.check_metadata(memory.metadata)
    policy = settings.policies.of(scope.tenant)
    text = clean_text(memory.text, policy)
    return memory.model_copy(
        update={
            "text": text,
            "value": memory.value if text == memory.text or (memory.value or "") in text else None,
            "metadata": clean_metadata(memory.metadata, policy),
            "attachments": clean_labels(memory.attachments, policy),
            "history": [
                entry.model_copy(
                    update={"previous_text": entry.previous_text and clean_text(entry.previous_text, policy)}
                )
                for entry in memory.history
            ],
        }
    )


def with_own_ids(memories: Sequence[ExportedMemory]) -> list[ExportedMemory]:
    """Ids are made from their owner's name, so an export that was given to another owner needs new ones."""
    if all(_own_id(memory) in (None, memory.id) for memory in memories):
        return list(memories)
    ids = {memory.id: _own_id(memory) or digest(*memory.scope, memory.id) for memory in memories}
    renamed = (_ID.sub(lambda found: ids.get(found[0], found[0]), memory.model_dump_json()) for memory in memories)
    return list(map(ExportedMemory.model_validate_json, renamed))


def remembered_id(memory: ExportedMemory) -> str:
    """The id that it has where it was imported as a plain fact."""
    return digest(*memory.scope, "remember", digest(digest("imported", memory.id, canonical(memory.text))))


def _own_id(memory: ExportedMemory) -> str | None:
    """Only a turn's and a keyed fact's can be worked out."""
    if memory.kind == Kind.EPISODE:
        return episode_id(memory.scope, "".join(memory.event_ids[:1]))
    return keyed_id(memory.scope, memory.key, memory.project) if memory.key else None
