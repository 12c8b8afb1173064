"""mem0 with no LLM, in its own environment, on a local Qdrant folder."""

import os
from pathlib import Path
from typing import Any

from benchmarks.speed.contest import HITS, compete


class Mem0:
    def __init__(self, folder: Path, model: str) -> None:
        os.environ |= {
            "MEM0_TELEMETRY": "False",
            "MEM0_DIR": str(folder),
            "HF_HUB_DISABLE_TELEMETRY": "1",
            # It wants an LLM's client even where it calls none.
            "OPENAI_API_KEY": "unused",
            "OPENAI_BASE_URL": "http://127.0.0.1:9/v1",
        }
        from mem0 import Memory

        store = {"path": str(folder / "qdrant"), "on_disk": True, "embedding_model_dims": 384}
        self._memory = Memory.from_config(
            {
                "embedder": {"provider": "huggingface", "config": {"model": model}},
                "vector_store": {"provider": "qdrant", "config": store},
                "history_db_path": str(folder / "history.db"),
            }
        )

    def ingest(self, events: list[dict[str, Any]]) -> None:
        for event in events:
            message = {"role": "user", "content": f"{event['speaker']}: {event['content']}"}
            self._memory.add([message], user_id=event["user_id"], metadata={"turn": event["event_id"]}, infer=False)

    def search(self, user: str, question: str) -> list[str]:
        found = self._memory.search(question, filters={"user_id": user}, top_k=HITS)
        return [hit["metadata"]["turn"] for hit in found["results"]]

    def notes(self) -> dict[str, Any]:
        return {"bm25": bool(self._memory.vector_store._get_bm25_encoder())}


if __name__ == "__main__":
    compete(Mem0)
