"""A conversation event, as it travels on the log."""

from difflib import get_close_matches
from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, JsonValue, model_validator

from nightfold.schemas.base import DEFAULT_TENANT, Choice, Encodable, Id, Input, Metadata, Output, Scope, Text, one_of
from nightfold.schemas.times import Moment, time_among


class Role(Choice):
    USER = "user"
    ASSISTANT = "assistant"
    SYSTEM = "system"
    TOOL = "tool"


# "updated" and "projects" are no misspellings.
_LIKE_OTHERS = {"undated", "project"}
Content = Annotated[str | list[str | dict[str, JsonValue]], Encodable]


# An attachment's `error` while it waits to be read in the background.
UNTRANSCRIBED = "It is long, and has not been transcribed yet."
UNEMBEDDED = "It is one of many pictures, and has not been read yet."


class Attachment(Output):
    """A picture or a recording in the blob store. Its bytes never travel on the log."""

    digest: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
    """The SHA-256 of the bytes."""
    media_type: Annotated[Text, Field(max_length=100)]
    size: int = 0
    name: Text | None = None
    caption: Text | None = None
    error: Text | None = None
    """Why it could not be read. The turn's text is stored all the same."""

    @classmethod
    def refused(cls, reason: str, name: str | None = None) -> Self:
        """Stands for a file whose bytes were not kept."""
        return cls(digest="0" * 64, media_type="application/octet-stream", name=name, error=reason)


class Event(Input):
    """One turn of a conversation. Fields that are not named here are kept in `metadata`."""

    model_config = ConfigDict(json_schema_extra={"additionalProperties": True})

    event_id: Id | None = None
    """Unique within the tenant and user. A second event with the same id is a duplicate."""
    tenant: Id = DEFAULT_TENANT
    user_id: Id
    session_id: Id | None = None
    agent_id: Id | None = None
    project: Id | None = None
    """Its facts are merged and replaced within this project alone. Left out, they hold in every project."""
    role: Annotated[Role | str, one_of(*Role)] = Role.USER.value
    speaker: Id | None = None
    """Tells several people in one user's conversations apart."""
    content: Content
    """A string, or a list of OpenAI or Anthropic content parts."""
    timestamp: Moment | None = None
    """When it was said, with the speaker's UTC offset."""
    undated: bool = False
    """Nobody knows when it was said, as in an old chat without times. It then replaces nothing that is dated."""
    metadata: Metadata = Field(default_factory=dict)
    attachments: list[Attachment] = Field(default_factory=list, max_length=100)

    @property
    def scope(self) -> Scope:
        return Scope(self.tenant, self.user_id)

    @model_validator(mode="before")
    @classmethod
    def _keep_unknown_fields(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        fields = cls.model_fields.keys() - ({"project"} if isinstance(data.get("project"), dict | list) else set())
        known = {name: value for name, value in data.items() if name in fields and value is not None}
        if data.get("content", "") is None:
            known["content"] = ""
        unknown = {str(name): value for name, value in data.items() if name not in fields}
        for name in unknown:
            # A misspelt tenant or session would file the turn in the wrong place without a word.
            if meant := get_close_matches(name.lower().replace("tenant_id", "tenant"), fields - _LIKE_OTHERS, 1, 0.85):
                raise ValueError(f"unknown field {name!r}: did you mean {meant[0]!r}?")
        if "timestamp" not in known and (said_at := time_among(unknown)):
            known["timestamp"] = said_at
        if unknown and isinstance(metadata := known.get("metadata", {}), dict):
            known["metadata"] = unknown | metadata
        return known
