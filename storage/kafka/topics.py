"""The topics: how they must be set up, creating them, and asking the brokers about them."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from kafka import KafkaAdminClient, errors
from kafka.admin import ConfigResource

from nightfold.schemas.errors import SetupError
from nightfold.schemas.settings.combined import Settings
from nightfold.storage.kafka.failures import denied

_DAY_MS = 86_400_000
_ASSUMED_RIGHTS = ("READ", "WRITE", "DESCRIBE_CONFIGS")  # For brokers that do not list them.


@dataclass(frozen=True, slots=True)
class Blueprint:
    name: str
    partitions: int
    configs: dict[str, str]


@dataclass(frozen=True, slots=True)
class Topic:
    name: str
    id: str
    leaders: dict[int, int]
    """Each partition's broker."""
    replicas: int
    rights: frozenset[str]
    """What this client may do, such as READ and WRITE."""


def blueprints(settings: Settings) -> tuple[Blueprint, Blueprint]:
    """The topic of events, and the one that records how users are routed."""
    retention_ms = int(settings.kafka_retention_days * _DAY_MS)
    events = {
        "cleanup.policy": "delete",
        "message.timestamp.type": "LogAppendTime",
        "retention.ms": str(retention_ms),
        # Only a closed segment expires, and the default keeps one open for a week.
        "segment.ms": str(min(retention_ms, _DAY_MS)),
        "max.message.bytes": str(max(2**20, 2 * settings.max_event_bytes)),
    }
    return (
        Blueprint(settings.kafka_topic, settings.kafka_partitions, events),
        Blueprint(f"{settings.kafka_topic}.meta", 1, {"cleanup.policy": "delete", "retention.ms": "-1"}),
    )


def changes_blueprint(settings: Settings) -> Blueprint:
    """One partition is plenty for ids."""
    retention = {"cleanup.policy": "delete", "retention.ms": str(int(settings.changes_days * _DAY_MS))}
    return Blueprint(f"{settings.kafka_topic}.changes", 1, retention | {"segment.ms": str(_DAY_MS)})


def describe(admin: KafkaAdminClient, name: str) -> Topic | None:
    (found,) = admin.describe_topics([name])
    if found["error_code"] == errors.UnknownTopicOrPartitionError.errno:
        return None
    if found["error_code"]:
        raise errors.for_code(found["error_code"])(name)
    if not found.get("topic_id"):
        raise SetupError("The brokers give topics no id, which tells one that was made anew. Use Kafka 2.8 or later.")
    return Topic(
        name,
        str(found["topic_id"]).replace("-", ""),
        {partition["partition_index"]: partition["leader_id"] for partition in found["partitions"]},
        min(len(partition["replica_nodes"]) for partition in found["partitions"]),
        frozenset(found["authorized_operations"] or _ASSUMED_RIGHTS),
    )


def ensure(admin: KafkaAdminClient, blueprint: Blueprint, settings: Settings) -> Topic:
    if topic := describe(admin, blueprint.name):
        return topic
    missing = f"The topic {blueprint.name} does not exist"
    remedy = "`nightfold doctor` prints the command that creates it."
    if not settings.kafka_create_topics:
        raise SetupError(f"{missing}, and NIGHTFOLD_KAFKA_CREATE_TOPICS is false. {remedy}")
    try:
        admin.create_topics({blueprint.name: _creation(admin, blueprint, settings)})
    except errors.TopicAlreadyExistsError:
        pass  # Another process was quicker.
    except errors.AuthorizationError as error:
        raise SetupError(f"{missing}, and Kafka does not let this client create it. {remedy}") from error
    admin.wait_for_topics([blueprint.name], timeout_ms=settings.kafka_timeout * 1000)
    if topic := describe(admin, blueprint.name):
        return topic
    raise errors.LeaderNotAvailableError(blueprint.name)


def _creation(admin: KafkaAdminClient, blueprint: Blueprint, settings: Settings) -> dict[str, Any]:
    replicas = settings.kafka_replicas or min(3, len(admin.describe_cluster()["brokers"]))
    # Kafka leaves durability to its replicas. With fewer, a record has to be on disk before it is confirmed.
    configs = blueprint.configs | ({"min.insync.replicas": "2"} if replicas >= 3 else {"flush.messages": "1"})
    return {"num_partitions": blueprint.partitions, "replication_factor": replicas, "configs": configs}


def configs(admin: KafkaAdminClient, topic: Topic, settings: Settings) -> dict[str, str]:
    found = admin.describe_configs([ConfigResource("topic", topic.name)], config_filter="all")["topic"][topic.name]
    # The library drops the broker's error and returns nothing.
    if not found and "DESCRIBE_CONFIGS" not in topic.rights:
        raise denied(settings, f"DescribeConfigs on the topic {topic.name}")
    if not found:
        raise errors.UnknownTopicOrPartitionError(topic.name)
    return {name: entry["value"] for name, entry in found.items()}


def check_events(name: str, found: dict[str, str]) -> None:
    if "compact" in found["cleanup.policy"]:
        raise SetupError(
            f"The topic {name} is compacted, which would drop all but each user's last event. "
            "Set its cleanup.policy=delete, or choose another with NIGHTFOLD_KAFKA_TOPIC."
        )
    if found["message.timestamp.type"] != "LogAppendTime":
        raise SetupError(
            f"The topic {name} keeps its publishers' timestamps, and erasure needs the broker's. "
            "Set its message.timestamp.type=LogAppendTime."
        )


def check_meta(name: str, found: dict[str, str]) -> None:
    if "delete" in found["cleanup.policy"] and int(found["retention.ms"]) >= 0:
        raise SetupError(f"The topic {name} records how users are routed and must not expire. Set its retention.ms=-1.")


def longest_stay(found: dict[str, str]) -> timedelta | None:
    """A record outlives the retention by as long as its segment stays open."""
    if int(found["retention.ms"]) < 0:
        return None
    milliseconds = int(found["retention.ms"]) + int(found["segment.ms"])
    return timedelta(milliseconds=milliseconds) if milliseconds < 36_500 * _DAY_MS else None
