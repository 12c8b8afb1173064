"""kafka-python's errors, as Nightfold's."""

from collections.abc import Iterator
from contextlib import contextmanager

from kafka import errors

from nightfold.schemas.errors import LimitError, NightfoldError, SetupError, UnavailableError
from nightfold.schemas.settings.kafka import KafkaSettings

_NO_LOGIN = (errors.SaslAuthenticationFailedError, errors.UnsupportedSaslMechanismError, errors.IllegalSaslStateError)
_TOO_LARGE = (errors.MessageSizeTooLargeError, errors.RecordListTooLargeError)
_REFUSED = (
    errors.IncompatibleBrokerVersion,
    errors.InconsistentGroupProtocolError,
    errors.InvalidConfigurationError,
    errors.InvalidPartitionsError,
    errors.InvalidReplicationFactorError,
    errors.InvalidSessionTimeoutError,
    errors.InvalidTopicError,
    errors.KafkaConfigurationError,
    errors.PolicyViolationError,
    errors.UnsupportedCodecError,
    errors.UnsupportedVersionError,
)


@contextmanager
def translated(settings: KafkaSettings) -> Iterator[None]:
    try:
        yield
    except (errors.KafkaError, OSError) as error:
        raise _translate(error, settings) from error


def _translate(error: Exception, settings: KafkaSettings) -> NightfoldError:
    kafka = f"Kafka at {settings.kafka_servers}"
    if isinstance(error, _NO_LOGIN):
        return SetupError(
            f"{kafka} refused the login of {settings.kafka_username!r} by SASL {settings.kafka_sasl_mechanism}. "
            "Check NIGHTFOLD_KAFKA_USERNAME, NIGHTFOLD_KAFKA_PASSWORD and NIGHTFOLD_KAFKA_SASL_MECHANISM."
        )
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return SetupError(
            f"The certificate of {kafka} is not trusted ({_cause(error)}). "
            "Set NIGHTFOLD_KAFKA_CA_FILE, and use a host name that the certificate lists."
        )
    if isinstance(error, errors.AuthorizationError):
        resource = f"group {settings.kafka_group}" if "Group" in type(error).__name__ else _topics(settings)
        return denied(settings, f"a right on the {resource}")
    if isinstance(error, _TOO_LARGE):
        return LimitError(f"A record is over the max.message.bytes of {settings.kafka_topic}. Send less, or raise it.")
    if isinstance(error, _REFUSED):
        return SetupError(f"{kafka} cannot be used as set up: {_cause(error)}. Check the NIGHTFOLD_KAFKA_ settings.")
    # A broker that wants a client certificate may just hang up.
    mutual = " It may want NIGHTFOLD_KAFKA_CERT_FILE." if settings.kafka_security == "SSL" else ""
    return UnavailableError(
        f"{kafka} is unavailable ({_cause(error)}). Check that it runs, that NIGHTFOLD_KAFKA_SERVERS is right, "
        f"and that the port speaks {settings.kafka_security} (NIGHTFOLD_KAFKA_SECURITY).{mutual}"
    )


def denied(settings: KafkaSettings, right: str) -> SetupError:
    user = repr(settings.kafka_username) if settings.kafka_username else "this client"
    return SetupError(f"Kafka denies {user} {right}. `nightfold doctor` prints the rights to ask for.")


def _topics(settings: KafkaSettings) -> str:
    return f"topic {settings.kafka_topic} or {settings.kafka_topic}.meta"


def _cause(error: Exception) -> str:
    """A broker's refusal quotes the whole request, so only its name is kept."""
    if isinstance(error, errors.BrokerResponseError) and not isinstance(error, errors.KafkaConnectionError):
        return type(error).__name__
    return str(error.args[-1] if error.args else type(error).__name__).rstrip(".")[:200]
