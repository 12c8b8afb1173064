"""The sentence-transformers library: any architecture, and any device that torch has."""

import threading
from collections.abc import Sequence

import numpy as np

from nightfold.language.encoders.base import Vectors
from nightfold.language.torch_models import import_extra, load_pretrained, on_device

EXTRA = "sentence-transformers"
BATCH = 32


class LibraryEncoder:
    def __init__(self, model: str, device: str | None) -> None:
        library = import_extra("sentence_transformers", "This model or device", EXTRA)
        self._model = on_device(load_pretrained(library.SentenceTransformer, model, device="cpu"), device)
        self._lock = threading.Lock()  # Its tokenizer changes its own settings on each call.
        self.prompts: dict[str, str] = {purpose: text for purpose, text in self._model.prompts.items() if text}
        # Static models have no window, and very long ones blur what a turn says.
        self.room = int(min(self._model.max_seq_length or 512, 512)) - 2

    def count(self, text: str) -> int:
        with self._lock:
            encoded = self._model.tokenizer.encode(text, add_special_tokens=False)
        return len(encoded)

    def embed(self, texts: Sequence[str]) -> Vectors:
        order = sorted(range(len(texts)), key=lambda index: len(texts[index]))
        batches = []
        for start in range(0, len(order), BATCH):
            batch = [texts[index] for index in order[start : start + BATCH]]
            with self._lock:  # Taken for each batch, so that a query gets in between.
                batches.append(self._model.encode(batch, prompt="", batch_size=BATCH, show_progress_bar=False))
        return np.concatenate(batches).astype(np.float32)[np.argsort(order)]


class LibraryReranker:
    def __init__(self, model: str, device: str | None) -> None:
        library = import_extra("sentence_transformers", "This model or device", EXTRA)
        self._model = on_device(load_pretrained(library.CrossEncoder, model, device="cpu"), device)
        self._lock = threading.Lock()
        self.vocabulary = len(self._model.tokenizer)

    def score(self, query: str, passages: Sequence[str]) -> Vectors:
        pairs = [(query, passage) for passage in passages]
        with self._lock:
            logits = self._model.predict(pairs, activation_fn=lambda logits: logits, show_progress_bar=False)
        return np.asarray(logits, np.float32)
