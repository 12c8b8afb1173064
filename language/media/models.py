"""Transcribes recordings and embeds pictures. A model is loaded on first use, so without attachments none is."""

import threading
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, TypeVar, cast

from nightfold.language.media.file_types import SUPPORTED_TYPES, media_type
from nightfold.schemas.errors import InvalidInputError, LimitError
from nightfold.schemas.settings.combined import Settings

if TYPE_CHECKING:
    from nightfold.language.encoders.base import Vectors

Model = TypeVar("Model")

_loading = threading.Lock()


class MediaModels:
    """Safe to share between threads. A bad file is an InvalidInputError; a missing extra or model, a SetupError."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.image_model = settings.image_model

    def transcribe(self, data: bytes) -> str:
        """What is said in a recording; empty if nothing is."""
        from nightfold.language.media.audio import decode_audio
        from nightfold.language.media.transcriber import Transcriber

        samples = decode_audio(data, self._checked_type(data, "audio", "recording"), self._settings)
        return self._load(Transcriber, self._settings.audio_model).transcribe(samples, self._settings.audio_language)

    def outlasts(self, data: bytes, seconds: int) -> bool:
        """Whether the recording is longer than this. Only that much of it is decoded."""
        from nightfold.language.media.audio import decode_audio

        kind = self._checked_type(data, "audio", "recording")
        try:
            decode_audio(data, kind, self._settings.model_copy(update={"max_audio_seconds": seconds}))
        except LimitError:
            return True
        return False

    def image_vector(self, data: bytes) -> "Vectors":
        from nightfold.language.media.image_encoder import ImageEncoder
        from nightfold.language.media.images import decode_image

        picture = decode_image(data, self._checked_type(data, "image", "picture"), self._settings)
        return self._load(ImageEncoder, self.image_model).picture_vector(picture)

    def text_vector(self, query: str) -> "Vectors | None":
        """The query among the pictures' vectors. None, without loading the model, if that reads no text."""
        from nightfold.language.media.image_encoder import ImageEncoder, reads_text

        return self._load(ImageEncoder, self.image_model).text_vector(query) if reads_text(self.image_model) else None

    def _checked_type(self, data: bytes, family: str, noun: str) -> str:
        self._settings.check("max_attachment_bytes", len(data), f"The {noun}")
        found = media_type(data)
        if found is None:
            raise InvalidInputError(f"The file is of no supported type. Send {SUPPORTED_TYPES}.")
        if not found.startswith(family):
            raise InvalidInputError(f"The file is {found}. Send a {noun}.")
        return found

    def _load(self, kind: Callable[[str, str | None], Model], name: str) -> Model:
        with _loading:
            return cast(Model, _loaded(kind, name, self._settings.model_device))


@cache
def _loaded(kind: Callable[[str, str | None], object], name: str, device: str | None) -> object:
    return kind(name, device)
