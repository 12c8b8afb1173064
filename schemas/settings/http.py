"""The HTTP service."""

from nightfold.schemas.settings.group import Group


class HttpSettings(Group):
    host: str = "127.0.0.1"
    """The address that `serve` binds to."""
    port: int = 8420
    """The port that `serve` listens on."""
