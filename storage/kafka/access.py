"""What to ask of whoever runs the brokers: the topics and the rights that Nightfold needs, as commands."""

import shlex

from nightfold.schemas.settings.combined import Settings
from nightfold.storage.kafka.topics import blueprints, changes_blueprint

TOPIC_RIGHTS = ("Read", "Write", "DescribeConfigs")
GROUP_RIGHTS = ("Read",)


def topic_commands(settings: Settings) -> list[str]:
    replicas = ["--replication-factor", str(settings.kafka_replicas)] if settings.kafka_replicas else []
    return [
        _command(
            "kafka-topics.sh",
            settings,
            ["--create", "--topic", blueprint.name, "--partitions", str(blueprint.partitions), *replicas],
            _repeated("--config", *(f"{name}={value}" for name, value in blueprint.configs.items())),
        )
        for blueprint in (*blueprints(settings), changes_blueprint(settings))
    ]


def acl_commands(settings: Settings) -> list[str]:
    grant = ["--add", "--allow-principal", f"User:{settings.kafka_username or 'nightfold'}"]
    topics = _repeated(
        "--topic", *(blueprint.name for blueprint in (*blueprints(settings), changes_blueprint(settings)))
    )
    group = ["--group", settings.kafka_group]
    return [
        _command("kafka-acls.sh", settings, grant, topics, _repeated("--operation", *TOPIC_RIGHTS)),
        _command("kafka-acls.sh", settings, grant, group, _repeated("--operation", *GROUP_RIGHTS)),
    ]


def _command(program: str, settings: Settings, *parts: list[str]) -> str:
    servers = ["--bootstrap-server", settings.kafka_servers or "localhost:9092"]
    return shlex.join([program, *servers, *(word for part in parts for word in part)])


def _repeated(flag: str, *values: str) -> list[str]:
    return [word for value in values for word in (flag, value)]
