"""Field types and base models that the other schemas are made of."""

import hashlib
import json
import re
from collections.abc import Callable
from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    JsonValue,
    ValidationError,
)
from pydantic_core import CoreSchema, core_schema

from nightfold.schemas.errors import invalid_input
from nightfold.schemas.times import LOCAL_TIME

DEFAULT_TENANT = "default"
Clock = Callable[[], datetime]
ModelT = TypeVar("ModelT", bound=BaseModel)

_SURROGATE = re.compile("[\ud800-\udfff]")
_CONTROL = re.compile("[\x00-\x1f\x7f]")
_DEEPEST_JSON = 64


def utc_now() -> datetime:
    return datetime.now(UTC)


def digest(*parts: object) -> str:
    """An opaque id of 32 hex digits. No two different lists of parts share their input."""
    return hashlib.blake2b(json.dumps(parts, default=str).encode(), digest_size=16).hexdigest()


def _number_as_text(value: object) -> object:
    return str(value) if isinstance(value, int) and not isinstance(value, bool) else value


def _checked_id(value: str) -> str:
    if not value.strip():
        raise ValueError("an id must not be blank")
    if _CONTROL.search(value):
        raise ValueError("an id must not hold control characters")
    return value


def _encodable(value: Any, depth: int = 0) -> Any:
    """Half an emoji, as left by a cut in UTF-16, cannot be stored: keep the rest of the text."""
    if depth > _DEEPEST_JSON:
        raise ValueError("is nested too deeply")
    if isinstance(value, str):
        return _SURROGATE.sub("\ufffd", value)
    if isinstance(value, list | tuple):
        return [_encodable(item, depth + 1) for item in value]
    if isinstance(value, dict):
        return {_encodable(name): _encodable(item, depth + 1) for name, item in value.items()}
    return value


Encodable = BeforeValidator(lambda value: _encodable(value))
Id = Annotated[str, Field(min_length=1), BeforeValidator(_number_as_text), AfterValidator(_checked_id)]
Text = Annotated[str, Encodable]
Json = Annotated[JsonValue, Encodable]
Metadata = Annotated[dict[str, JsonValue], Encodable]


class Choice(StrEnum):
    """A fixed set of strings that callers see. Compare with `==`: a model's field holds the plain string."""

    def __repr__(self) -> str:
        return repr(self.value)

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> CoreSchema:
        return core_schema.literal_schema([member.value for member in cls])


def one_of(*values: str) -> GetPydanticSchema:
    """Annotates a field that takes only these strings, whatever its type says."""
    return GetPydanticSchema(lambda *_: core_schema.literal_schema([str(value) for value in values]))


class Input(BaseModel):
    """What callers send: an unknown field is a mistake."""

    model_config = ConfigDict(extra="forbid", defer_build=True, use_attribute_docstrings=True)


class Output(BaseModel):
    """What callers read: fields from a newer release are ignored."""

    model_config = ConfigDict(extra="ignore", defer_build=True, use_attribute_docstrings=True)


class Scope(NamedTuple):
    """Whose memories. Nothing is merged or deleted across scopes."""

    tenant: str
    user_id: str

    @property
    def key(self) -> str:
        return digest(self.tenant, self.user_id)


def parse(model: type[ModelT], data: object, what: str = "", *, local_time: bool = False) -> ModelT:
    """Validate, raising InvalidInputError in place of pydantic's own. `local_time` is for a caller on this machine."""
    try:
        return model.model_validate(data, context=LOCAL_TIME if local_time else None)
    except ValidationError as error:
        raise invalid_input(error, what) from None
