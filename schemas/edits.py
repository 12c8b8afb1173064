"""Changes that a caller asks for by name."""

from typing import Annotated

from pydantic import AfterValidator, Field

from nightfold.schemas.base import Id, Input, Json, Metadata, Text
from nightfold.schemas.claims import MemoryType
from nightfold.schemas.events import Attachment
from nightfold.schemas.times import AwareMoment, Moment


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    return text


Statement = Annotated[Text, AfterValidator(_not_blank)]
Lifetime = Annotated[float, Field(gt=0, le=100 * 365 * 86400)]


class NewFact(Input):
    text: Statement
    type: MemoryType | None = None
    """Left out, it is read from the text."""
    key: Id | None = None
    """A second fact with the same key overwrites the first."""
    metadata: Metadata = Field(default_factory=dict)
    pinned: bool | None = None
    """Left out, a key that is written again keeps its pin."""
    project: Id | None = None
    agent_id: Id | None = None
    ttl: Lifetime | None = None
    """Seconds until it expires."""
    attachments: list[Attachment] = Field(default_factory=list, max_length=100)
    timestamp: Moment | None = None
    """When it was true or said. Left out, now."""
    undated: bool = False
    """Nobody knows when it was said. It then replaces nothing that is dated."""
    idempotency_key: Id | None = None
    """A call that is repeated with the same one adds nothing."""


class Edit(Input):
    """Fields that are left out stay as they are."""

    text: Statement | None = None
    type: MemoryType | None = None
    metadata: Metadata | None = None
    """Added to the memory's. A value of null removes its name."""
    pinned: bool | None = None
    ttl: Lifetime | None = None
    """For a fact that has a time to live: the seconds that it has from now."""


class Part(Input):
    """Some of a user's memories: those that meet all that is given."""

    project: Id | None = None
    session_id: Id | None = None
    before: Moment | None = None
    """Said before this time."""

    @property
    def is_everything(self) -> bool:
        return self.project is None and self.session_id is None and self.before is None


class WorkingValue(Input):
    session_id: Id
    name: Id
    value: Json
    ttl: float | None = Field(None, gt=0, le=10 * 365 * 86400)
    """Seconds until it expires. Left out, the `working_ttl` setting."""


class RunRequest(Input):
    user_id: Id | None = None
    """Left out, every user of the tenant who has changed or is due."""
    now: AwareMoment | None = None
    dry_run: bool = False
