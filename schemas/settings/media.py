"""Pictures and sound."""

from pydantic import Field, PositiveInt

from nightfold.schemas.settings.group import Group

DEFAULT_AUDIO_MODEL = "openai/whisper-base"
DEFAULT_IMAGE_MODEL = "facebook/dinov2-small"


class MediaSettings(Group):
    blob_url: str | None = None
    """A folder or fsspec URL for attachments. Unset, `blobs` in the data folder."""
    audio_model: str = Field(DEFAULT_AUDIO_MODEL, min_length=1)
    """The Whisper model that transcribes recordings: a name on the hub, or a folder."""
    audio_language: str | None = None
    """The code of the language that is spoken, such as `de`. Unset, Whisper detects it."""
    image_model: str = Field(DEFAULT_IMAGE_MODEL, min_length=1)
    """The model that turns pictures into vectors. With a joint one such as CLIP, text finds pictures directly."""
    max_audio_seconds: PositiveInt = 3600
    """The length of one recording."""
    max_image_pixels: PositiveInt = 64_000_000
    """The width times the height of one picture."""
