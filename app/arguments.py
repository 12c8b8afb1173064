"""Checks for the plain arguments of the Python API."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from pydantic import PositiveInt, TypeAdapter, ValidationError

from nightfold.schemas.base import Id
from nightfold.schemas.errors import InvalidInputError, invalid_input
from nightfold.schemas.receipts import Receipt
from nightfold.schemas.settings.limits import Limits

Media = bytes | str | PathLike[str]
Value = TypeVar("Value")

_ID, _COUNT = TypeAdapter(Id), TypeAdapter(PositiveInt)


def _checked(validate: Callable[[Any], Value], value: object, name: str) -> Value:
    try:
        return validate(value)
    except ValidationError as error:
        raise invalid_input(error, name) from None


def checked_id(name: str, value: object) -> str:
    return _checked(_ID.validate_python, value, name)


def checked_count(name: str, value: object) -> int:
    return _checked(_COUNT.validate_python, value, name)


def listed(values: Sequence[str] | None) -> list[str] | None:
    """One name given where a list is wanted means that name, not its letters."""
    return None if values is None else [values] if isinstance(values, str) else list(values)


def read_receipt(receipt: Receipt | Mapping[str, Any] | str) -> Receipt:
    validate = Receipt.model_validate_json if isinstance(receipt, str) else Receipt.model_validate
    return _checked(validate, receipt, "That is not a receipt")


def media_bytes(media: Media, limits: Limits) -> bytes:
    if isinstance(media, bytes):
        return media
    try:
        limits.check("max_attachment_bytes", Path(media).stat().st_size, Path(media).name)
        return Path(media).read_bytes()
    except OSError as error:
        raise InvalidInputError(
            f"Cannot read {media}: {error.strerror}. Give bytes or a path; URLs are not fetched."
        ) from None


def media_name(media: Media) -> str | None:
    return None if isinstance(media, bytes) else Path(media).name
