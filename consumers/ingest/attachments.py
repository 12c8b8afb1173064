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
from nightfold.schemas.events import UNEMBEDDED, UNTRANSCRIBED, Attachment
from nightfold.schemas.stored import StoredMemory
from nightfold.storage.store import Space

# Noted on the attachment, so that the turn's text is stored all the same.
UNREADABLE = (InvalidInputError, NotFoundError, SetupError)
# Whisper takes about as long for one word as for half a minute.
_TRANSCRIBED_AT_ONCE, _SHORT_SECONDS = 2, 30
_PICTURES_AT_ONCE = 4


def transcripts(deps: Dependencies, scope: Scope, attachments: Sequence[Attachment]) -> list[str]:
    """Of the first few short recordings. The others are marked, and transcribed off the poll loop."""
    heard = []
    recordings = [item for item in attachments if item.error is None and not _is_picture(item)]
    for place, item in enumerate(recordings):
        try:
            if place >= _TRANSCRIBED_AT_ONCE or deps.media_models().outlasts(
                deps.blobs().get(scope, item.digest), _SHORT_SECONDS
            ):
                item.error = UNTRANSCRIBED
            else:
                heard.append(transcript(deps, scope, item))
        except UNREADABLE as error:
            item.error = f"{item.name}: {error}" if item.name else str(error)
    return heard


def transcript(deps: Dependencies, scope: Scope, item: Attachment) -> str:
    return redact(deps.media_models().transcribe(deps.blobs().get(scope, item.digest)))


def add_speech(row: StoredMemory, words: str) -> None:
    if words:
        speech = row.text[: row.spoken]
        longer = f"{speech}\n{words}".lstrip()
        row.text, row.spoken = longer + row.text[len(speech) :], row.spoken and len(longer)
        row.language, row.dates = detect(row.text), resolve_dates(row.text, row.valid_from.date())


def picture_vectors(deps: Dependencies, rows: Sequence[StoredMemory]) -> dict[str, Vectors]:
    """Of each row's first few pictures. The others are marked, until a job has embedded them off the poll loop."""
    found = {}
    for row in rows:
        ready, vectors = deps.embedded_pictures.pop(row.id, {}), []
        for place, item in enumerate(readable_pictures(row)):
            if item.digest not in ready and place < _PICTURES_AT_ONCE:
                ready[item.digest] = embed_picture(deps, row.scope, item)
            result = ready.get(item.digest, UNEMBEDDED)
            item.error = result if isinstance(result, str) else None
            vectors += [] if isinstance(result, str) else [result]
        if vectors:
            deps.editions.claim(deps.media_models().image_model)
            found[row.id] = np.stack(vectors)
    return found


def readable_pictures(row: StoredMemory) -> list[Attachment]:
    return [item for item in row.attachments if _is_picture(item) and item.error in (None, UNEMBEDDED)]


def embed_picture(deps: Dependencies, scope: Scope, item: Attachment) -> Vectors | str:
    """Its vector, or why it has none."""
    try:
        return deps.media_models().image_vector(deps.blobs().get(scope, item.digest))
    except UNREADABLE as error:
        return f"{item.name}: {error}" if item.name else str(error)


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
