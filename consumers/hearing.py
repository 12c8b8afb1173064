"""Recordings that are too long for the poll loop: their row is stored at once, and their words are added later."""

from datetime import datetime
from functools import partial

from nightfold.consumers.draft import Draft
from nightfold.consumers.episodes import is_redacted, place_turns
from nightfold.consumers.extracting import extract
from nightfold.consumers.facts import judge_again
from nightfold.consumers.perception import UNHEARD, UNREADABLE, add_speech, transcript
from nightfold.consumers.reading import Item
from nightfold.consumers.toolkit import Toolkit
from nightfold.consumers.withholding import withhold_facts, withhold_from_turns
from nightfold.producers.prepare import clean_text
from nightfold.schemas.commands import Heard
from nightfold.schemas.events import Attachment
from nightfold.schemas.memories import Action, Kind
from nightfold.schemas.stored import StoredMemory
from nightfold.storage.shelves import Recording


def queue_recordings(kit: Toolkit, draft: Draft, at: datetime) -> None:
    for row in draft.get(draft.reworded).values():
        if _unheard(row):
            job = Recording(**draft.scope._asdict(), memory_id=row.id, at=at)
            draft.after.append(partial(kit.shelves.recordings.put, job))


def listen(kit: Toolkit, job: Recording) -> Heard:
    """To the row's next recording. Applying the result queues the one after it."""
    result = Heard(**job.scope._asdict(), memory_id=job.memory_id)
    for item in _unheard(kit.editions.for_reading().get(job.scope, [job.memory_id]).get(job.memory_id))[:1]:
        result.digest = item.digest
        try:
            words = clean_text(transcript(kit, job.scope, item), kit.settings.policies.of(job.tenant))
            kit.settings.check("max_event_bytes", len(words.encode()), "The transcript")
            result.text = words
        except UNREADABLE as error:
            result.error = str(error)
    return result


def heard(kit: Toolkit, draft: Draft, item: Item, command: Heard) -> None:
    row = draft.get([command.memory_id]).get(command.memory_id)
    if recordings := [each for each in _unheard(row) if each.digest == command.digest]:
        assert row
        for each in recordings:
            each.error = command.error
        add_speech(row, command.text)
        row.note(item.at, Action.UPDATED, "a recording was transcribed", command.id)
    # Also when the words are there already: a delivery that was cut off may not have stored their facts.
    if row and command.digest and not is_redacted(row):
        draft.save(row, reworded=True)
        if row.kind == Kind.EPISODE:
            withhold_from_turns(kit, draft, [row], item.at, command.id)
            extract(kit, [(draft, place_turns(draft, [row], fresh=False), item.at)])
        else:
            if not row.key:
                judge_again(draft, row)
            withhold_facts(kit, draft, [row], item.at, command.id)
    if not _unheard(row):
        job = Recording(**draft.scope._asdict(), memory_id=command.memory_id, at=item.at)
        draft.last.append(partial(kit.shelves.recordings.remove, [job]))


def _unheard(row: StoredMemory | None) -> list[Attachment]:
    """None of a turn from which something was forgotten, which a recording might say again."""
    return [item for item in row.attachments if item.error == UNHEARD] if row and not is_redacted(row) else []
