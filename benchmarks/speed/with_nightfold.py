"""Nightfold with default settings, reader and judge included: on a folder, or where the NIGHTFOLD_* variables point."""

import os
from pathlib import Path
from typing import Any

import nightfold
from benchmarks.speed.contest import HITS, compete


class Nightfold:
    def __init__(self, folder: Path, model: str) -> None:
        self._writer = self._reader = nightfold.connect(data=folder, embedding_model=model)
        if url := os.environ.get("BENCHMARK_URL"):
            self._reader = nightfold.connect(url)
        self._users: set[str] = set()

    def ingest(self, events: list[dict[str, Any]]) -> None:
        self._users = {event["user_id"] for event in events}
        self._writer.wait(self._writer.publish(events), timeout=3600)

    def search(self, user: str, question: str) -> list[str]:
        return [turn for hit in self._reader.search(question, user_id=user, limit=HITS) for turn in hit.event_ids]

    def notes(self) -> dict[str, Any]:
        return {"facts": sum(1 for user in self._users for _ in self._reader.memories(user_id=user, kinds=["fact"]))}


if __name__ == "__main__":
    compete(Nightfold)
