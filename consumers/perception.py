"""Reads a row's attachments: speech becomes text, and pictures become vectors."""

from collections.abc import Sequence

import numpy as np

from nightfold.consumers.draft import Draft
from nightfold.consumers.toolkit import Toolkit
from nightfold.language.encoders.base import Vectors
from nightfold.language.redaction import redact
from nightfold.schemas.base import Scope
from nightfold.schemas.errors import InvalidInputError, NotFoundError, SetupError
from nightfold.schemas.events import Attachment
from nightfold.schemas.stored import StoredMemory

# Noted on the attachment, so that the turn's text is stored all the same.
_UNREADABLE = (InvalidInputError, NotFoundError, SetupError)


def transcripts(kit: Toolkit, scope: Scope, attachments: Sequence[Attachment]) -> list[str]:
    heard = []
    for item in attachments:
        if item.error is None and not _is_picture(item):
            try:
                if (scope, item.digest) not in kit.heard:
                    kit.heard[scope, item.digest] = redact(kit.senses().transcribe(kit.blobs().get(scope, item.digest)))
                heard.append(kit.heard[scope, item.digest])
            except _UNREADABLE as error:
                item.error = f"{item.name}: {error}" if item.name else str(error)
    return heard


def picture_vectors(kit: Toolkit, rows: Sequence[StoredMemory]) -> dict[str, Vectors]:
    found = {}
    for row in rows:
        vectors = []
        for item in row.attachments:
            if item.error is None and _is_picture(item):
                try:
                    vector = kit.senses().image_vector(kit.blobs().get(row.scope, item.digest))
                    kit.editions.claim(kit.senses().image_model)
                    vectors.append(vector)
                except _UNREADABLE as error:
                    item.error = f"{item.name}: {error}" if item.name else str(error)
        if vectors:
            found[row.id] = np.stack(vectors)
    return found


def stored_picture_vectors(draft: Draft) -> dict[str, Vectors]:
    wanted = {row_id for row_id in draft.same_pictures if any(map(_is_picture, draft.rows[row_id].attachments))}
    records = draft.store.scan(draft.scope, vectors=True) if wanted else ()
    return {
        r.memory.id: r.vectors["image"] for r in records if r.memory.id in wanted and r.vectors and "image" in r.vectors
    }


def read_again(kit: Toolkit, draft: Draft, episode: StoredMemory) -> None:
    """Try the attachments that could not be read before, as when their extra was missing."""
    if unread := [item for item in episode.attachments if item.error and item.size]:
        for item in unread:
            item.error = None
        if heard := "\n".join(filter(None, transcripts(kit, draft.scope, unread))):
            speech = episode.text[: episode.spoken]
            longer = f"{speech}\n{heard}".lstrip()
            episode.text, episode.spoken = longer + episode.text[len(speech) :], episode.spoken and len(longer)
        draft.save(episode, reworded=True)


def _is_picture(item: Attachment) -> bool:
    return item.media_type.startswith("image/")
