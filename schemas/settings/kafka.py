"""How to reach Kafka."""

from nightfold.schemas.settings.group import Group


class KafkaSettings(Group):
    kafka_servers: str | None = None
    """Comma-separated host:port pairs. Unset, the log is a file in the data folder."""
    kafka_topic: str = "nightfold.events"
    """The topic of events and commands."""
    kafka_group: str = "nightfold-workers"
    """The workers' consumer group."""
