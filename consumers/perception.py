"""Reads a row's attachments: speech becomes text, and pictures become vectors."""

from collections.abc import Sequence

import numpy as np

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
                item.error = str(error)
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
                    item.error = str(error)
        if vectors:
            found[row.id] = np.stack(vectors)
    return found


def _is_picture(item: Attachment) -> bool:
    return item.media_type.startswith("image/")
