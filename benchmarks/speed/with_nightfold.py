"""Nightfold with default settings: on a folder, or wherever the NIGHTFOLD_* variables point."""

import os
from pathlib import Path
from typing import Any

import nightfold
from benchmarks.measuring import seconds
from benchmarks.speed.contest import HITS, compete


class Nightfold:
    def __init__(self, folder: Path, model: str) -> None:
        self._writer = self._reader = nightfold.connect(data=folder, embedding_model=model)
        if url := os.environ.get("BENCHMARK_URL"):
            self._reader = nightfold.connect(url)
        self._encoded: list[str] = []

    def ingest(self, events: list[dict[str, Any]]) -> None:
        if self._reader is self._writer and not self._encoded:
            self._listen_to_the_encoder()
        self._writer.wait(self._writer.publish(events), timeout=3600)

    def search(self, user: str, question: str) -> list[str]:
        return [turn for hit in self._reader.search(question, user_id=user, limit=HITS) for turn in hit.event_ids]

    def notes(self) -> dict[str, Any]:
        if not (texts := list(self._encoded)):
            return {}
        return {"texts": len(texts), "bare_seconds": seconds(lambda: self._encode(texts))}

    def _listen_to_the_encoder(self) -> None:
        encoder = self._writer.service.backends.encoder()
        self._encode = encoder.passages

        def passages(texts: list[str]) -> Any:
            self._encoded += texts
            return self._encode(texts)

        encoder.passages = passages


if __name__ == "__main__":
    compete(Nightfold)
