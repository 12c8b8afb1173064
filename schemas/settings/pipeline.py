"""The data folder, the worker and the consolidator."""

from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, SecretStr, field_validator

from nightfold.schemas.base import DEFAULT_TENANT, Id
from nightfold.schemas.claims import MemoryType
from nightfold.schemas.memories import Kind, Memory
from nightfold.schemas.policy import Policies, no_policies, read_policies
from nightfold.schemas.settings.group import Group
from nightfold.schemas.settings.retention import DEFAULT_RETENTION, Retention


class PipelineSettings(Group):
    data: Path = Path(".nightfold")
    """The folder for whatever has no server. Unset: the nearest `.nightfold`, here or above; failing that a new one
    here or, for `mcp` and `hook`, your user data folder."""
    url: str | None = None
    """A Nightfold service for `connect()` and the CLI to talk to, in place of the back ends."""
    api_key: SecretStr | None = None
    """The key for that service."""
    tenant: Id = DEFAULT_TENANT
    """The tenant of calls that name none."""
    command_key: SecretStr | None = None
    """Signs commands, so that a right to publish is no right to erase. Unset, one is made and kept in the store."""
    command_timeout: PositiveFloat = 60
    """Seconds that `remember`, `forget` and the like wait to be applied."""
    inline_worker: bool = False
    """Run a worker inside each connection even on Kafka. For trials: every connection then rebalances the group."""
    batch_size: PositiveInt = 128
    """The most records that a worker takes at once."""
    context_wait: NonNegativeFloat = 2
    """For this many seconds after a publish, `context` waits for that turn's facts. 0: it never waits."""
    working_ttl: PositiveFloat = 86_400
    """Seconds that a working value lives when its `ttl` is left out."""
    outcome_days: PositiveFloat = 14
    """Days that a duplicate or rejection stays readable from its receipt."""
    dead_letter_days: PositiveFloat = 30
    """Days that a dead letter is kept."""
    stuck_after: PositiveFloat = 300
    """`status` fails when the oldest pending record is this many seconds old."""
    consolidate_cron: str = "0 3 * * *"
    """When the consolidator runs, as five crontab fields or a name such as `@daily`."""
    consolidate_timezone: str = "UTC"
    """The time zone of that schedule."""
    retention: dict[str, Retention] = Field(default_factory=lambda: dict(DEFAULT_RETENTION))
    """JSON that overrides decay and pruning per type, such as `{"episode": {"archive_after_days": 30}}`."""
    policy: Path | None = None
    """A TOML file that says what is never kept, what always is, and for how long. Each process reads it once."""
    changes_days: PositiveFloat = 14
    """Days that the change feed keeps its items. On Kafka it applies when Nightfold creates the topic."""
    metrics_port: int | None = None
    """The port on which a worker or consolidator serves /metrics, /healthz and /readyz."""
    log_format: Literal["auto", "text", "json"] = "auto"
    """`auto` is text on a terminal and JSON elsewhere."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """How much the daemons log."""

    @field_validator("retention", mode="before")
    @classmethod
    def _over_defaults(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        if unknown := given.keys() - DEFAULT_RETENTION.keys():
            raise ValueError(f"unknown type {min(unknown)!r}: use one of {', '.join(DEFAULT_RETENTION)}")
        overrides = {name: DEFAULT_RETENTION[name].model_dump() | r for name, r in given.items() if isinstance(r, dict)}
        return DEFAULT_RETENTION | given | overrides

    @cached_property
    def policies(self) -> Policies:
        return read_policies(self.policy) if self.policy else no_policies()

    def retention_of(self, memory: Memory) -> Retention:
        return self.retention_of_type(memory.type)

    def retention_of_type(self, memory_type: str | None) -> Retention:
        return self.retention.get(memory_type or Kind.EPISODE) or self.retention[MemoryType.DOMAIN_KNOWLEDGE]
