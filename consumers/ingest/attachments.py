"""Reads a row's attachments: speech becomes text, and pictures become vectors."""

from collections.abc import Sequence

import numpy as np

from nightfold.consumers.dependencies import Dependencies
from nightfold.consumers.draft import Draft
from nightfold.language.dates import resolve_dates
from nightfold.language.detect import detect
from nightfold.language.encoders.base import Vectors
from nightfold.language.redaction import redact
from nightfold.schemas.base import Scope
from nightfold.schemas.errors import InvalidInputError, NotFoundError, SetupError
from nightfold.schemas.events import Attachment
from nightfold.schemas.stored import StoredMemory
from nightfold.storage.store import Space

# Noted on the attachment, so that the turn's text is stored all the same.
UNREADABLE = (InvalidInputError, NotFoundError, SetupError)
UNTRANSCRIBED = "It is long, and has not been transcribed yet."
# Whisper takes about as long for one word as for half a minute.
_TRANSCRIBED_AT_ONCE, _SHORT_SECONDS = 2, 30


def transcripts(deps: Dependencies, scope: Scope, attachments: Sequence[Attachment]) -> list[str]:
    """Of the first few short recordings. The others are marked, and transcribed off the poll loop."""
    heard = []
    recordings = [item for item in attachments if item.error is None and not _is_picture(item)]
    for place, item in enumerate(recordings):
        try:
            if place >= _TRANSCRIBED_AT_ONCE or deps.senses().outlasts(
                deps.blobs().get(scope, item.digest), _SHORT_SECONDS
            ):
                item.error = UNTRANSCRIBED
            else:
                heard.append(transcript(deps, scope, item))
        except UNREADABLE as error:
            item.error = f"{item.name}: {error}" if item.name else str(error)
    return heard


def transcript(deps: Dependencies, scope: Scope, item: Attachment) -> str:
    return redact(deps.senses().transcribe(deps.blobs().get(scope, item.digest)))


def add_speech(row: StoredMemory, words: str) -> None:
    if words:
        speech = row.text[: row.spoken]
        longer = f"{speech}\n{words}".lstrip()
        row.text, row.spoken = longer + row.text[len(speech) :], row.spoken and len(longer)
        row.language, row.dates = detect(row.text), resolve_dates(row.text, row.valid_from.date())


def picture_vectors(deps: Dependencies, rows: Sequence[StoredMemory]) -> dict[str, Vectors]:
    found = {}
    for row in rows:
        vectors = []
        for item in row.attachments:
            if item.error is None and _is_picture(item):
                try:
                    vector = deps.senses().image_vector(deps.blobs().get(row.scope, item.digest))
                    deps.editions.claim(deps.senses().image_model)
                    vectors.append(vector)
                except UNREADABLE as error:
                    item.error = f"{item.name}: {error}" if item.name else str(error)
        if vectors:
            found[row.id] = np.stack(vectors)
    return found


def stored_picture_vectors(draft: Draft) -> dict[str, Vectors]:
    wanted = {row_id for row_id in draft.changes.same_pictures if any(map(_is_picture, draft.rows[row_id].attachments))}
    records = draft.store.scan(draft.scope, vectors=True) if wanted else ()
    return {
        r.memory.id: r.vectors[Space.IMAGE]
        for r in records
        if r.memory.id in wanted and r.vectors and Space.IMAGE in r.vectors
    }


def read_again(deps: Dependencies, draft: Draft, episode: StoredMemory) -> None:
    """Try the attachments that could not be read before, as when their extra was missing."""
    if unread := [item for item in episode.attachments if item.error and item.size]:
        for item in unread:
            item.error = None
        add_speech(episode, "\n".join(filter(None, transcripts(deps, draft.scope, unread))))
        draft.save(episode, reworded=True)


def _is_picture(item: Attachment) -> bool:
    return item.media_type.startswith("image/")
