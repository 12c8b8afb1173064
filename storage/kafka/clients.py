"""Makes kafka-python's three clients from the settings, and shares them among threads."""

import logging
import os
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer

from nightfold.schemas.errors import SetupError, UnavailableError
from nightfold.schemas.settings.kafka import KafkaSettings
from nightfold.storage.kafka import internals
from nightfold.storage.kafka.failures import translated

Client = TypeVar("Client")


class Shared(Generic[Client]):
    """A client that is made on first use, and anew after an outage: brokers may have moved meanwhile."""

    def __init__(self, settings: KafkaSettings, make: Callable[[], Client], close: Callable[[Client], None]) -> None:
        self._settings, self._make, self._close = settings, make, close
        self._client: Client | None = None
        self._lock = threading.RLock()
        self._pid = os.getpid()
        self._inherited: list[Client | None] = []

    @contextmanager
    def alone(self) -> Iterator[Client]:
        """For a client that hangs its other users if it is closed under them."""
        with self._locked(), self.together() as client:
            yield client

    @contextmanager
    def together(self) -> Iterator[Client]:
        with self._locked(), translated(self._settings):
            client = self._client = self._client or self._make()
        try:
            with translated(self._settings):
                yield client
        except (UnavailableError, SetupError):
            with self._lock:
                if self._client is client:
                    self.close()
            raise

    def close(self) -> None:
        self._leave_parent()
        with self._lock:
            client, self._client = self._client, None
            if client is not None:
                self._close(client)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self._leave_parent()
        if not self._lock.acquire(timeout=self._settings.kafka_timeout):
            raise UnavailableError(f"Kafka at {self._settings.kafka_servers} does not answer. Check that it runs.")
        try:
            yield
        finally:
            self._lock.release()

    def _leave_parent(self) -> None:
        """A fork copies the parent's sockets but not its threads, so its client may be neither used nor closed."""
        if self._pid != os.getpid():
            self._inherited.append(self._client)
            self._client, self._lock, self._pid = None, threading.RLock(), os.getpid()


def new_admin(settings: KafkaSettings) -> KafkaAdminClient:
    return KafkaAdminClient(**_common(settings), request_timeout_ms=_question_ms(settings))


def new_producer(settings: KafkaSettings, max_record_bytes: int) -> KafkaProducer:
    timeout_ms = int(settings.kafka_timeout * 1000)
    return KafkaProducer(
        **_common(settings),
        enable_idempotence=True,
        acks="all",
        allow_auto_create_topics=False,
        metrics_enabled=False,
        batch_size=min(2**17, max_record_bytes),
        max_request_size=max_record_bytes,
        max_block_ms=timeout_ms,
        request_timeout_ms=timeout_ms * 2 // 3,
        delivery_timeout_ms=timeout_ms,
    )


def new_consumer(settings: KafkaSettings) -> KafkaConsumer:
    session_ms = int(settings.kafka_session_timeout * 1000)
    consumer = KafkaConsumer(
        **_common(settings),
        group_id=settings.kafka_group,
        enable_auto_commit=False,
        auto_offset_reset="earliest",
        isolation_level="read_committed",
        allow_auto_create_topics=False,
        metrics_enabled=False,
        session_timeout_ms=session_ms,
        # Members learn of a rebalance from their next heartbeat.
        heartbeat_interval_ms=min(500, session_ms // 4),
        max_poll_interval_ms=int(settings.kafka_batch_timeout * 1000),
        # A partition whose buffer runs dry cannot be fetched until the others' waiting fetch returns.
        fetch_max_wait_ms=100,
        # So that added partitions are noticed soon.
        metadata_max_age_ms=5000,
    )
    internals.forgive_header_names(consumer)
    return consumer


def _common(settings: KafkaSettings) -> dict[str, Any]:
    _quiet_library()
    options = {
        "bootstrap_servers": (settings.kafka_servers or "").split(","),
        "client_id": "nightfold",
        "kafka_client": internals.connected_client,
        "bootstrap_timeout_ms": _question_ms(settings),
        "retry_backoff_ms": 50,
        "reconnect_backoff_max_ms": 1000,
        "security_protocol": settings.kafka_security,
    }
    if settings.kafka_security.endswith("SSL"):
        options["ssl_context"] = _tls(settings)
    if settings.kafka_password is not None:
        options["sasl_mechanism"] = settings.kafka_sasl_mechanism
        options["sasl_plain_username"] = settings.kafka_username
        options["sasl_plain_password"] = settings.kafka_password.get_secret_value()
    return options


def _question_ms(settings: KafkaSettings) -> int:
    """Connecting and looking up offsets are quick or hopeless."""
    return int(min(5, settings.kafka_timeout) * 1000)


def _tls(settings: KafkaSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.kafka_ca_file)
        if settings.kafka_cert_file is not None:
            # With no password at all, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(settings.kafka_cert_file, settings.kafka_key_file, password="")
    except OSError as error:
        raise SetupError(
            f"Cannot read Kafka's TLS files: {error}. NIGHTFOLD_KAFKA_CA_FILE, _CERT_FILE and _KEY_FILE name PEM files."
        ) from error
    return context


def _quiet_library() -> None:
    """It logs each retry as an error, and at DEBUG every record and the password. A level that the host set stays."""
    logger = logging.getLogger("kafka")
    if logger.level == logging.NOTSET:
        logger.setLevel(logging.CRITICAL)
