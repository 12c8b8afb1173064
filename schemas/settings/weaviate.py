"""How to reach Weaviate."""

from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, field_validator

from nightfold.schemas.settings.group import Group


class WeaviateSettings(Group):
    weaviate_url: str | None = None
    """Such as http://localhost:8080; https turns on TLS. Unset, the store is a file in the data folder."""
    weaviate_grpc: str | None = None
    """The gRPC host:port, if not port 50051 of the URL's host. It takes TLS from the URL, or from its own http(s)://."""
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


def _is_address(url: str) -> bool:
    parts = urlsplit(url)
    plain = parts.path in ("", "/") and not (parts.query or "@" in parts.netloc)
    return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and plain
