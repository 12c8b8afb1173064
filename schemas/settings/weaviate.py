"""How to reach Weaviate."""

from nightfold.schemas.settings.group import Group


class WeaviateSettings(Group):
    weaviate_url: str | None = None
    """Such as http://localhost:8080. Unset, the store is a file in the data folder."""
    weaviate_grpc: str | None = None
    """The gRPC host:port."""
    weaviate_prefix: str = "Nightfold"
    """What the collections' names start with."""
