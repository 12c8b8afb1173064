"""The `NIGHTFOLD_*` variables, and how far those of `./.env` are trusted: anyone's repository may bring that file."""

import logging
import os
import re
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from pathlib import Path

from nightfold.schemas.errors import SetupError

logger = logging.getLogger(__name__)

Variables = dict[str, str]
"""Values by their setting's name."""

PREFIX = "nightfold_"
ENV_FILE = Path(".env")
# Each address, and the secret that is sent to it.
_ADDRESSES = {
    "url": "api_key",
    "llm_url": "llm_api_key",
    "embedding_url": "embedding_api_key",
    "kafka_servers": "kafka_password",
    "weaviate_url": "weaviate_api_key",
    "weaviate_grpc": "weaviate_api_key",
    "blob_url": None,
}
_NEVER_SENT = re.compile(r"data|policy|command_key|\w+_(file|cache)")
# What Kubernetes adds for each Service whose name starts with "nightfold". NIGHTFOLD_PORT=tcp://... is one of them.
_SERVICE_LINK = re.compile(r"(\w+_)?(service_(host|port\w*)|port_\d+_\w+)=.*|(\w+_)?port=(tcp|udp|sctp)://.*")


def given_settings(variables: Mapping[str, str | None], settings: Collection[str]) -> Variables:
    """The variables that name a setting. A misspelt one is refused, since ignoring it could pick another store."""
    given = {
        name.removeprefix(PREFIX): value
        for name, value in variables.items()
        if value and name.startswith(PREFIX) and not _SERVICE_LINK.fullmatch(f"{name}={value}")
    }
    known = [*settings, "user"]
    for name in given:
        if name not in known and not name.startswith("test_") and (meant := _meant(name, known)):
            raise SetupError(f"There is no setting {_variable(name)}. Rename it to {_variable(meant)}, or unset it.")
    return {name: value for name, value in given.items() if name in settings}


def without_addresses(filed: Variables) -> Variables:
    if addresses := ", ".join(_variable(name) for name in filed if name in _ADDRESSES):
        logger.warning(
            "This command takes no address from .env: set it in the environment", extra={"unused": addresses}
        )
    return {name: value for name, value in filed.items() if name not in _ADDRESSES}


def refuse_leaks(filed: Variables, given: Collection[str]) -> None:
    """Refuse an address from the file that would be sent a secret from elsewhere, even by way of `${NAME}`."""
    for address in (name for name in filed if name in _ADDRESSES):
        secret = _ADDRESSES[address]
        if exposed := secret if secret in given else _borrowed(filed):
            raise SetupError(
                f"{ENV_FILE.absolute()} sets {_variable(address)}, and the value of {_variable(exposed)} comes from "
                "outside that file, so it is not sent there. If you trust the address, set it in the environment."
            )


def _borrowed(filed: Variables) -> str | None:
    """A setting into which the file has copied a variable of the environment."""
    cited = re.findall(r"\$\{([^}:]+)", ENV_FILE.read_text(encoding="utf-8-sig")) if ENV_FILE.is_file() else []
    copies = [value for name in cited if (value := os.environ.get(name))]
    sent = (name for name in filed if not _NEVER_SENT.fullmatch(name))
    return next((name for name in sent if any(copy in filed[name] for copy in copies)), None)


def _meant(name: str, known: Collection[str]) -> str | None:
    of_a_server = name.startswith(("kafka", "weaviate"))
    close = get_close_matches(name, known, n=1, cutoff=0.3 if of_a_server else 0.66)
    return next(iter(close or [setting for setting in known if name.startswith(f"{setting}_")]), None)


def _variable(name: str) -> str:
    return (PREFIX + name).upper()
