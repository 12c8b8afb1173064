"""Embeddings from an OpenAI-compatible endpoint: OpenAI, Ollama, vLLM, llama.cpp and the like."""

import base64
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from nightfold.language.encoders.base import Vectors, unit
from nightfold.language.endpoint import Endpoint, FailingTextError, TooLargeError
from nightfold.schemas.errors import SetupError
from nightfold.schemas.settings.models import ModelSettings

# OpenAI takes 300,000 tokens a request, and no token is shorter than a byte.
MOST_REQUEST_BYTES = 300_000
BYTES_PER_TOKEN = 3
# A server that finds this many characters too many is set up wrongly.
SHORTEST_HALVED = 16
PROBE = "The weather is fine today."


class RemoteModel:
    def __init__(self, url: str, settings: ModelSettings) -> None:
        self.prompts: dict[str, str] = {}
        self.room = settings.embedding_max_tokens - 2
        self._batch_size = settings.embedding_batch_size
        self._request: dict[str, Any] = {"model": settings.embedding_model, "encoding_format": "base64"}
        if settings.embedding_dimensions:
            self._request["dimensions"] = settings.embedding_dimensions
        self._endpoint = Endpoint(
            url,
            settings.embedding_api_key,
            prefix="embedding",
            timeout=settings.embedding_timeout,
            retries=settings.embedding_retries,
        )

    def count(self, text: str) -> int:
        """An estimate, since the tokenizer is the server's. `_embed_batch` makes up for one that is too low."""
        return -(-len(text.encode()) // BYTES_PER_TOKEN)

    def embed(self, texts: Sequence[str]) -> Vectors:
        filled = [text if text.strip() else "." for text in texts]  # OpenAI refuses an empty input.
        return np.concatenate([self._embed_batch(batch) for batch in self._batches(filled)])

    def _batches(self, texts: list[str]) -> Iterator[list[str]]:
        batch: list[str] = []
        used = 0
        for text in texts:
            size = len(text.encode())
            if batch and (len(batch) == self._batch_size or used + size > MOST_REQUEST_BYTES):
                yield batch
                batch, used = [], 0
            batch.append(text)
            used += size
        yield batch

    def _embed_batch(self, texts: list[str]) -> Vectors:
        """What the server finds too large is sent in halves. The halves of a single text are averaged.

        A batch that it fails on is halved too: it may only have run out of memory, and then no text is to blame.
        """
        body, probe = (self._request | {"input": given} for given in (texts, [PROBE]))
        try:
            return self._vectors(self._endpoint.post("embeddings", body, probe), len(texts))
        except FailingTextError:
            if len(texts) == 1:
                raise
        except TooLargeError:
            if len(texts) == 1 and len(texts[0]) < SHORTEST_HALVED:
                raise
        if middle := len(texts) // 2:
            return np.concatenate([self._embed_batch(texts[:middle]), self._embed_batch(texts[middle:])])
        middle = len(texts[0]) // 2
        mean: Vectors = unit(self.embed([texts[0][:middle], texts[0][middle:]])).mean(axis=0, keepdims=True)
        return mean

    def _vectors(self, answer: Any, count: int) -> Vectors:
        problem = f"{self._endpoint.name} did not answer with one vector for each text. Check NIGHTFOLD_EMBEDDING_URL."
        try:
            rows = {item.get("index", place): item["embedding"] for place, item in enumerate(answer["data"])}
            vectors = np.array([_decoded(rows[index]) for index in range(count)], np.float32)
        except (AttributeError, KeyError, TypeError, ValueError):
            raise SetupError(problem) from None
        if vectors.ndim != 2 or not vectors.size or not np.isfinite(vectors).all():
            raise SetupError(problem)
        return vectors


def _decoded(embedding: Any) -> Any:
    """Some servers ignore `encoding_format` and send numbers."""
    return np.frombuffer(base64.b64decode(embedding), "<f4") if isinstance(embedding, str) else embedding
