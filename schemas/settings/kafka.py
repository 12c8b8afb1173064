"""How to reach Kafka."""

import re
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, field_validator, model_validator

from nightfold.schemas.settings.group import Group

_ADDRESS = re.compile(r"(?:[\w.-]+|\[[0-9a-fA-F:.]+\])(?::(\d{1,5}))?")


class KafkaSettings(Group):
    kafka_servers: str | None = None
    """Comma-separated host:port pairs. Unset, the log is a file in the data folder."""
    kafka_topic: str = Field(default="nightfold.events", pattern=r"^[A-Za-z0-9._-]{1,244}$")
    """The topic of events and commands. A small one beside it, `<topic>.meta`, records how users are routed."""
    kafka_group: str = Field(default="nightfold-workers", min_length=1)
    """The workers' consumer group."""
    kafka_security: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    """Kafka's `security.protocol`."""
    kafka_sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    """How the user name and password are checked."""
    kafka_username: str | None = None
    """The SASL user."""
    kafka_password: SecretStr | None = None
    """The SASL password."""
    kafka_ca_file: Path | None = None
    """A PEM file of the authorities that sign the brokers' certificates. Unset, the system's are trusted."""
    kafka_cert_file: Path | None = None
    """A PEM client certificate, for mutual TLS."""
    kafka_key_file: Path | None = None
    """That certificate's unencrypted key, unless the same file holds it."""
    kafka_create_topics: bool = True
    """Create the topics when they are missing."""
    kafka_partitions: PositiveInt = 12
    """Partitions of a topic that Nightfold creates: the most workers that can ever share the load."""
    kafka_replicas: PositiveInt | None = None
    """Copies of a topic that Nightfold creates. Unset, one per broker up to three."""
    kafka_retention_days: PositiveFloat = 7
    """How long a topic that Nightfold creates keeps records, applied or not."""
    kafka_timeout: float = Field(default=15, ge=1, le=500)
    """Seconds that a publish or a commit waits for Kafka."""
    kafka_session_timeout: float = Field(default=15, ge=1)
    """Seconds of silence after which a worker's partitions go to the others."""
    kafka_batch_timeout: float = Field(default=300, ge=1)
    """Seconds that a worker may spend on one batch before its partitions go to the others."""

    @field_validator("kafka_servers")
    @classmethod
    def _addresses(cls, servers: str | None) -> str | None:
        if not servers:
            return None
        addresses = [address.strip() for address in servers.split(",")]
        for address in addresses:
            if not (match := _ADDRESS.fullmatch(address)) or int(match[1] or 0) > 65535:
                raise ValueError("give host:port pairs with commas between them, such as broker1:9092,broker2:9092")
        return ",".join(addresses)

    @model_validator(mode="after")
    def _consistent_security(self) -> Self:
        if not self.kafka_servers:
            return self
        sasl, credentials = self.kafka_security.startswith("SASL"), (self.kafka_username, self.kafka_password)
        if sasl and not all(credentials):
            raise ValueError(f"kafka_security {self.kafka_security} needs kafka_username and kafka_password")
        if not sasl and any(credentials):
            raise ValueError("kafka_username and kafka_password need kafka_security SASL_SSL or SASL_PLAINTEXT")
        if not self.kafka_security.endswith("SSL") and (self.kafka_ca_file or self.kafka_cert_file):
            raise ValueError("kafka_ca_file and kafka_cert_file need kafka_security SSL or SASL_SSL")
        return self
