"""A company's brokers: SASL, TLS, and only the rights that were asked for. On a real Kafka."""

import logging
import threading

import pytest
from kafka.admin import (
    ACL,
    ACLOperation,
    ACLPermissionType,
    ResourcePattern,
    ResourceType,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from nightfold.schemas.errors import NightfoldError, SetupError, UnavailableError
from nightfold.schemas.settings.combined import load_settings
from nightfold.storage.kafka import access
from nightfold.storage.kafka.log import KafkaLog
from tests.logs.reading import eventually, payloads, records, take
from tests.servers.runners import free_port

servers = pytest.mark.servers


def allow(admin, kind, name, *rights):
    resource = ResourcePattern(ResourceType[kind], name)
    admin.create_acls([ACL("User:limited", "*", ACLOperation[r], ACLPermissionType.ALLOW, resource) for r in rights])


def round_trip(log, closing):
    log.append(records(b"hello"))
    subscription = closing(log.subscribe())
    deliveries = take(subscription, 1)
    assert log.backlog().oldest_at == deliveries[0].appended_at
    subscription.confirm()
    subscription.commit(deliveries)
    assert (payloads(deliveries), log.backlog().pending) == ([b"hello"], 0)


@servers
@pytest.mark.parametrize("tls", [False, True])
def test_sasl_with_and_without_tls_and_no_secret_in_a_debug_log(tls, kafka, open_kafka, closing, caplog):
    caplog.set_level(logging.DEBUG)
    log = open_kafka(**kafka.sasl_settings(tls=tls))
    round_trip(log, closing)
    assert "admin-password" not in caplog.text + log.describe()
    assert "hello" not in caplog.text


@servers
def test_scram(kafka, open_kafka, admin, closing):
    admin.alter_user_scram_credentials([UserScramCredentialUpsertion("admin", ScramMechanism.SCRAM_SHA_512, "salted")])
    scram = kafka.sasl_settings(tls=True) | {"kafka_sasl_mechanism": "SCRAM-SHA-512"}
    open_kafka().layout()  # Creating topics also outwaits the credential's way to the broker.
    round_trip(open_kafka(**scram | {"kafka_password": "salted"}), closing)
    with pytest.raises(SetupError, match="refused the login"):
        open_kafka(**scram).layout()


@servers
def test_a_client_certificate(kafka, open_kafka, closing):
    round_trip(open_kafka(**kafka.mutual_tls_settings()), closing)
    with pytest.raises(NightfoldError, match="NIGHTFOLD_KAFKA_CERT_FILE"):
        open_kafka(**kafka.mutual_tls_settings() | {"kafka_cert_file": None}).layout()


@servers
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"kafka_password": "mistyped"}, "refused the login of 'admin'"),
        ({"kafka_sasl_mechanism": "SCRAM-SHA-256"}, "refused the login .* by SASL SCRAM-SHA-256"),
        ({"kafka_ca_file": None}, "not trusted"),
        ({"kafka_ca_file": "absent.pem"}, "Cannot read Kafka's TLS files"),
    ],
)
def test_wrong_credentials_are_not_taken_for_an_outage(change, message, kafka, open_kafka):
    with pytest.raises(SetupError, match=message) as raised:
        open_kafka(**kafka.sasl_settings(tls=True) | change).append(records(b"1"))
    assert "mistyped" not in str(raised.value)


@servers
@pytest.mark.parametrize("tls", [False, True])
def test_a_port_that_speaks_another_protocol_points_at_the_setting(tls, kafka, open_kafka):
    log = open_kafka(kafka_servers=kafka.sasl_settings(tls=tls)["kafka_servers"], kafka_timeout=1)
    with pytest.raises(UnavailableError, match="NIGHTFOLD_KAFKA_SECURITY"):
        log.append(records(b"1"))


@servers
def test_one_live_broker_among_the_listed_is_enough(kafka_settings, open_kafka):
    log = open_kafka(kafka_servers=f"127.0.0.1:{free_port()}, {kafka_settings['kafka_servers']}")
    assert log.append(records(b"1"))[0].position.offset == 0


def test_a_closed_port_is_an_outage_and_leaves_no_thread(closing):
    address, threads = f"127.0.0.1:{free_port()}", set(threading.enumerate())
    log = closing(KafkaLog(load_settings(kafka_servers=address)))
    for attempt in (lambda: log.append(records(b"1")), log.backlog, lambda: log.subscribe().poll(1)):
        with pytest.raises(UnavailableError, match=rf"{address} is unavailable \(.*(?i:refused)"):
            attempt()
    assert set(threading.enumerate()) <= threads


@servers
def test_the_printed_commands_are_all_that_a_user_without_rights_needs(kafka, kafka_settings, open_kafka, closing):
    limited = kafka.sasl_settings("limited")
    with pytest.raises(SetupError, match=r"denies 'limited'.*doctor"):
        open_kafka(**limited).append(records(b"1"))

    # The operator runs them as an administrator, which the open listener makes everyone.
    settings = load_settings(**kafka_settings | limited | kafka.settings)
    for command in access.acl_commands(settings):
        kafka.run_tool(command)
    with pytest.raises(SetupError, match="does not let this client create it"):
        open_kafka(**limited).append(records(b"1"))
    for command in access.topic_commands(settings):
        kafka.run_tool(command)

    round_trip(open_kafka(**limited), closing)


@servers
def test_a_publisher_needs_no_right_to_read_events(kafka, kafka_settings, open_kafka, admin, topic, closing):
    open_kafka().layout()
    allow(admin, "TOPIC", topic, "WRITE", "DESCRIBE_CONFIGS")
    allow(admin, "TOPIC", f"{topic}.meta", "READ", "DESCRIBE_CONFIGS")
    allow(admin, "GROUP", kafka_settings["kafka_group"], "DESCRIBE")
    log = open_kafka(**kafka.sasl_settings("limited"))

    ((position, _),) = log.append(records(b"1"))
    assert log.committed()[position.partition] == 0
    assert (log.backlog().pending, log.backlog().oldest_at) == (1, None)
    subscription = closing(log.subscribe())
    with pytest.raises(SetupError, match="denies 'limited'"):
        eventually(lambda: subscription.poll(1))


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"kafka_servers": "http://broker:9092"}, "host:port"),
        ({"kafka_servers": "broker:99999"}, "host:port"),
        ({"kafka_topic": "no spaces"}, "kafka_topic"),
        ({"kafka_security": "SASL_SSL"}, "needs kafka_username and kafka_password"),
        ({"kafka_username": "u", "kafka_password": "p"}, "need kafka_security"),
        ({"kafka_ca_file": "ca.pem"}, "need kafka_security SSL"),
    ],
)
def test_settings_that_cannot_work_are_refused(overrides, message):
    with pytest.raises(SetupError, match=message):
        load_settings(**{"kafka_servers": "broker:9092"} | overrides)
