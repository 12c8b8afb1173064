"""Which models read text, and where they run."""

import os
from pathlib import Path
from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, SecretStr

from nightfold.schemas.settings.group import Group

DEFAULT_EMBEDDING_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DEFAULT_RERANK_MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"
MULTILINGUAL_RERANK_MODEL = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"


class ModelSettings(Group):
    embedding_model: str = Field(DEFAULT_EMBEDDING_MODEL, min_length=1)
    """A model's name on the hub, a folder, or its name at `embedding_url`."""
    embedding_dimensions: PositiveInt | None = None
    """Shortens vectors to this width. Only for models trained for it, such as text-embedding-3-large."""
    embedding_query_prefix: str | None = None
    """Put before each query. Unset, the model's own."""
    embedding_passage_prefix: str | None = None
    """Put before each stored text. Unset, the model's own."""
    embedding_url: str | None = Field(None, pattern=r"^https?://\S+$")
    """An OpenAI-compatible base URL, such as `https://api.openai.com/v1`. Set, texts are embedded there."""
    embedding_api_key: SecretStr | None = None
    """The key for that endpoint."""
    embedding_max_tokens: int = Field(512, ge=64)
    """The most tokens in one text for that endpoint. Longer turns are embedded in chunks."""
    embedding_batch_size: int = Field(128, ge=1, le=2048)
    """The most texts in one request to that endpoint."""
    embedding_timeout: PositiveFloat = 60
    """Seconds to wait for one answer of that endpoint."""
    embedding_retries: NonNegativeInt = 3
    """How often a request to that endpoint is repeated after a rate limit or an outage."""
    reader_model: str | None = Field(None, min_length=1)
    """A folder that holds the default embedding model, which the reader and the judge stand on. Unset, the hub's."""
    rerank_model: str = Field(DEFAULT_RERANK_MODEL, min_length=1)
    """The cross-encoder behind `rerank=True`: a name on the hub, or a folder."""
    rerank_languages: frozenset[str] | None = None
    """The only languages that are reranked, such as `["en"]`. Unset: all, unless you name an English model."""
    model_runtime: Literal["auto", "onnx", "sentence-transformers"] = "auto"
    """What runs local text models. `auto` takes ONNX Runtime, unless the model or `model_device` needs the library."""
    model_device: str | None = None
    """A torch device, such as `cuda` or `mps`, for the `sentence-transformers`, `audio` and `images` extras."""
    model_threads: PositiveInt | None = None
    """How many texts ONNX Runtime reads at once. Unset, one a core, up to 16."""
    model_cache: Path | None = None
    """The folder for compiled models and calibrations. Unset, `~/.cache/nightfold/models`."""

    @property
    def model_folder(self) -> Path:
        caches = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
        return (self.model_cache or caches / "nightfold" / "models").expanduser()
