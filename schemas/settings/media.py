"""Pictures and sound."""

from nightfold.schemas.settings.group import Group


class MediaSettings(Group):
    blob_url: str | None = None
    """A folder or fsspec URL for attachments. Unset, `blobs` in the data folder."""
