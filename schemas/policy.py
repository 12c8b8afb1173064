"""What an operator wants never kept, always kept, and kept for how long."""

import re
import tomllib
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, PositiveFloat, ValidationError, model_validator

from nightfold.schemas.base import Input
from nightfold.schemas.claims import Topic
from nightfold.schemas.errors import SetupError

_TABLE = re.compile(r"\s*\[([^\]]+)\]")
_KEY = re.compile(r"\s*([^=#\[]+?)\s*=")
_CAUSES = {"extra_forbidden": "there is no such rule", "model_type": "it must be a table, such as [keep.order_number]"}


def _compiled(pattern: object) -> object:
    try:
        return re.compile(pattern) if isinstance(pattern, str) else pattern
    except re.error as error:
        raise ValueError(f"it is no regular expression: {error}") from None


def _matching_something(pattern: re.Pattern[str]) -> re.Pattern[str]:
    if pattern.match(""):
        raise ValueError("it matches the empty text, and so everywhere")
    return pattern


Pattern = Annotated[re.Pattern[str], BeforeValidator(_compiled), AfterValidator(_matching_something)]


class Never(Input):
    topics: list[Topic] = Field(default_factory=list)
    patterns: list[Pattern] = Field(default_factory=list)


class Keep(Input):
    pattern: Pattern | None = None
    examples: list[Annotated[str, Field(min_length=1)]] = Field(default_factory=list, max_length=50)
    many: bool = False
    """Otherwise the latest replaces."""

    @model_validator(mode="after")
    def _says_what(self) -> Self:
        if not (self.pattern or self.examples):
            raise ValueError("give a pattern, or a few examples")
        return self


class MaxAge(Input):
    max_age_days: Annotated[PositiveFloat, Field(le=36_500, strict=True)] | None = None


class Policy(Input):
    never: Never = Field(default_factory=Never)
    keep: dict[Annotated[str, Field(pattern=r"^\w[\w-]{0,63}$")], Keep] = Field(default_factory=dict)
    retention: MaxAge = Field(default_factory=MaxAge)

    def expiry(self, said_at: datetime) -> datetime | None:
        days = self.retention.max_age_days
        return said_at + timedelta(days=days) if days else None


class Policies(Policy):
    """The file: the rules for everyone, and further ones for single tenants."""

    tenants: dict[str, Policy] = Field(default_factory=dict)

    def of(self, tenant: str) -> Policy:
        """A tenant's table adds to `never` and `keep`, and has its own `max_age_days`."""
        if (own := self.tenants.get(tenant)) is None:
            return self
        never = Never.model_construct(
            topics=self.never.topics + own.never.topics, patterns=self.never.patterns + own.never.patterns
        )
        retention = own.retention if own.retention.max_age_days else self.retention
        return Policy.model_construct(never=never, keep=self.keep | own.keep, retention=retention)


@cache
def no_policies() -> Policies:
    return Policies()


def read_policies(path: Path) -> Policies:
    try:
        text = path.expanduser().read_text(encoding="utf-8-sig")
        return Policies.model_validate(tomllib.loads(text))
    except OSError as error:
        raise SetupError(f"Cannot read the policy {path}: {error.strerror}. Check NIGHTFOLD_POLICY.") from None
    except UnicodeDecodeError:
        raise SetupError(f"The policy {path} is not UTF-8. Save it as that.") from None
    except tomllib.TOMLDecodeError as error:
        raise SetupError(f"The policy {path} is not TOML: {error}. Put a pattern in 'single quotes'.") from None
    except ValidationError as error:
        problem = error.errors()[0]
        names = [part for part in problem["loc"] if isinstance(part, str) and part != "[key]"]
        cause = _CAUSES.get(problem["type"], problem["msg"])
        raise SetupError(
            f"The policy {path}, line {_line_of(names, text)}: {'.'.join(names)}: "
            f"{cause.removeprefix('Value error, ')}. docs/policy.md lists the rules."
        ) from None


def _line_of(names: list[str], text: str) -> int:
    """The first of the lines whose table and key agree furthest with these names."""

    def dotted(key: str) -> list[str]:
        return [part.strip(" \"'") for part in key.split(".")]

    table, agreement = list[str](), []
    for line in text.splitlines():
        if heading := _TABLE.match(line):
            table = dotted(heading[1])
        path = table + (dotted(key[1]) if (key := _KEY.match(line)) else [])
        agreement.append(max(size for size in range(len(names) + 1) if path[:size] == names[:size]))
    return agreement.index(max(agreement)) + 1
