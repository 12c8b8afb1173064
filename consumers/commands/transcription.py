"""Long recordings and many pictures: their row is stored at once, and their words and vectors are added later."""

from datetime import datetime

from nightfold.consumers.decoding import Item
from nightfold.consumers.dependencies import Dependencies
from nightfold.consumers.draft import Draft
from nightfold.consumers.ingest.attachments import UNREADABLE, add_speech, embed_picture, readable_pictures, transcript
from nightfold.consumers.ingest.episodes import is_redacted, turns_in_context
from nightfold.consumers.ingest.extraction import extract
from nightfold.consumers.ingest.facts import judge_again
from nightfold.consumers.ingest.policy_never import withhold_facts, withhold_from_turns
from nightfold.producers.prepare import clean_text
from nightfold.schemas.commands import Transcribed
from nightfold.schemas.events import UNEMBEDDED, UNTRANSCRIBED, Attachment
from nightfold.schemas.memories import Action, Kind
from nightfold.schemas.stored import StoredMemory
from nightfold.storage.ledger_tables import Recording


def queue_recordings(draft: Draft, at: datetime) -> None:
    """Call it after the rows are indexed, which marks the pictures that are left."""
    for row in draft.changes.reworded_rows():
        if _waiting(row, UNTRANSCRIBED) or _waiting(row, UNEMBEDDED):
            job = Recording(**draft.scope._asdict(), memory_id=row.id, at=at)
            draft.changes.queued_recordings.append(job)
            draft.changes.finished_recordings = [j for j in draft.changes.finished_recordings if j.memory_id != row.id]


def transcribe_next(deps: Dependencies, job: Recording) -> Transcribed:
    """One recording of the row, or after the last all of its pictures. Applying the result queues what is left."""
    result = Transcribed(**job.scope._asdict(), memory_id=job.memory_id)
    row = deps.editions.for_reading().get(job.scope, [job.memory_id]).get(job.memory_id)
    if row and _waiting(row, UNEMBEDDED) and not _waiting(row, UNTRANSCRIBED):
        deps.embedded_pictures[row.id] = {p.digest: embed_picture(deps, job.scope, p) for p in readable_pictures(row)}
        result.pictures = True
    for item in _waiting(row, UNTRANSCRIBED)[:1]:
        result.digest = item.digest
        try:
            words = clean_text(transcript(deps, job.scope, item), deps.settings.policies.of(job.tenant))
            deps.settings.check("max_event_bytes", len(words.encode()), "The transcript")
            result.text = words
        except UNREADABLE as error:
            result.error = str(error)
    return result


def add_transcript(deps: Dependencies, draft: Draft, item: Item, command: Transcribed) -> None:
    row = draft.get([command.memory_id]).get(command.memory_id)
    if recordings := [each for each in _waiting(row, UNTRANSCRIBED) if each.digest == command.digest]:
        assert row
        for each in recordings:
            each.error = command.error
        add_speech(row, command.text)
        row.note(item.at, Action.UPDATED, "a recording was transcribed", command.id)
    # Also when the words are there already: a delivery that was cut off may not have stored their facts.
    if row and command.digest and not is_redacted(row):
        draft.save(row, reworded=True)
        if row.kind == Kind.EPISODE:
            withhold_from_turns(deps, draft, [row], item.at, command.id)
            extract(deps, [(draft, turns_in_context(draft, [row], fresh=False), item.at)])
        else:
            if not row.key:
                judge_again(draft, row)
            withhold_facts(deps, draft, [row], item.at, command.id)
    if row and command.pictures and not is_redacted(row):
        draft.save(row, reworded=True)  # Indexing takes the vectors, or queues them again if this process lacks them.
    else:
        deps.embedded_pictures.pop(command.memory_id, None)
    if not _waiting(row, UNTRANSCRIBED):
        job = Recording(**draft.scope._asdict(), memory_id=command.memory_id, at=item.at)
        draft.changes.finished_recordings.append(job)


def _waiting(row: StoredMemory | None, mark: str) -> list[Attachment]:
    """None of a turn from which something was forgotten, which a recording might say again."""
    return [item for item in row.attachments if item.error == mark] if row and not is_redacted(row) else []
