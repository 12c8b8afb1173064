"""The HTTP service."""

from pydantic import Field, NonNegativeFloat, PositiveFloat

from nightfold.schemas.settings.group import Group


class HttpSettings(Group):
    host: str = "127.0.0.1"
    """The address that `serve` binds to. Any but a loopback address needs API keys."""
    port: int = Field(8420, ge=0, le=65535)
    """The port that `serve` listens on. 0 takes a free one."""
    require_keys: bool = False
    """Take only API keys, and not the service's own key, even before the first is made. From then on it is so."""
    rate_limit: NonNegativeFloat | None = None
    """Requests a second for each API key, in each process; 0 for no limit. Unset: 500, and none for the own key."""
    request_timeout: PositiveFloat = 15
    """Seconds that a caller may take over the head of a request, or stall in its body."""
    max_request_depth: int = Field(64, ge=8, le=200)
    """Levels of nesting in the JSON body of one HTTP request."""
