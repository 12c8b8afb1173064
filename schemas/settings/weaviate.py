"""How to reach Weaviate."""

from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, field_validator

from nightfold.schemas.settings.group import Group

_CLOUD_DOMAINS = (".weaviate.cloud", ".weaviate.network")


class WeaviateSettings(Group):
    weaviate_url: str | None = None
    """Such as http://localhost:8080, or Weaviate Cloud's; https turns on TLS. Unset, the store is a local file."""
    weaviate_grpc: str | None = None
    """The gRPC host:port, if not Weaviate Cloud's or port 50051. TLS follows the URL, or its own http(s)://."""
    weaviate_api_key: SecretStr | None = None
    """The key, if Weaviate asks for one."""
    weaviate_prefix: str = Field(default="Nightfold", pattern=r"^[A-Za-z][A-Za-z0-9_]{0,99}$")
    """What the collections' names start with."""
    weaviate_replication: PositiveInt = 1
    """How many nodes hold each object. It applies when the collections are created."""
    weaviate_consistency: Literal["all", "quorum"] = "all"
    """How many replicas confirm a write. `quorum` writes on while a node is down, but that node may then read stale."""
    weaviate_timeout: PositiveFloat = 5
    """Seconds after which a read fails as unavailable."""
    weaviate_write_timeout: PositiveFloat = 30
    """The same for a write."""
    weaviate_active_users: PositiveInt = 500
    """How many users' tenants stay active. Each holds open files in Weaviate; the others wake when they are used."""

    @field_validator("weaviate_url")
    @classmethod
    def _plain_url(cls, url: str | None) -> str | None:
        if url and "://" not in url and url.rstrip("/").endswith(_CLOUD_DOMAINS):
            url = f"https://{url}"  # Its console shows the host alone.
        if url is not None and not _is_address(url):
            raise ValueError("give http(s)://host:port, with no path or password")
        return url

    @field_validator("weaviate_grpc")
    @classmethod
    def _plain_address(cls, address: str | None) -> str | None:
        if address is not None and not _is_address(address if "://" in address else f"http://{address}"):
            raise ValueError("give host:port")
        return address

    @field_validator("weaviate_api_key")
    @classmethod
    def _sendable_key(cls, key: SecretStr | None) -> SecretStr | None:
        text = key.get_secret_value().strip() if key else ""
        if not (text.isascii() and text.isprintable()):
            raise ValueError("a key holds printable ASCII only")
        return SecretStr(text) if text else None


def cloud_grpc(host: str) -> str | None:
    """Where Weaviate Cloud serves gRPC for a cluster. None for any other host."""
    if not host.endswith(_CLOUD_DOMAINS):
        return None
    return f"https://grpc-{host}" if host.endswith(".cloud") else f"https://{host.replace('.', '.grpc.', 1)}"


def _is_address(url: str) -> bool:
    parts = urlsplit(url)
    plain = parts.path in ("", "/") and not (parts.query or "@" in parts.netloc)
    return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and plain
