"""What is asked of each contender, in a process of its own: MODULE load|first WORKLOAD FOLDER MODEL."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import mean, median
from typing import Any, Protocol

from benchmarks.measuring import megabytes, milliseconds_each, seconds

HITS = 10


class Contender(Protocol):
    def ingest(self, events: list[dict[str, Any]]) -> None:
        """Return when they are searchable."""

    def search(self, user: str, question: str) -> list[str]:
        """The ids of the turns behind the best hits."""

    def notes(self) -> dict[str, Any]: ...


def compete(enter: Callable[[Path, str], Contender]) -> None:
    phase, workload_file, folder, model = sys.argv[1:]
    workload = json.loads(Path(workload_file).read_text(encoding="utf-8"))
    contender = enter(Path(folder), model)
    if phase == "first":
        user, question, _ = workload["questions"][0]
        print(json.dumps(contender.search(user, question)), flush=True)
    else:
        print(json.dumps(_load(contender, workload["events"], workload["questions"])), flush=True)


def _load(contender: Contender, events: list[dict[str, Any]], questions: list[Any]) -> dict[str, Any]:
    # Models load on first use, which the start-up figure covers.
    contender.ingest([events[0] | {"user_id": "warm-up", "content": "I play the oboe."}])
    contender.search("warm-up", "Which instrument?")
    ingest = seconds(lambda: contender.ingest(events))
    shares = []

    def ask(item: Any) -> None:
        user, question, evidence = item
        found = list(dict.fromkeys(contender.search(user, question)))[:HITS]
        shares.append(len(set(evidence).intersection(found)) / len(evidence))

    p50 = median(milliseconds_each(ask, questions))
    figures = {"rate": len(events) / ingest, "p50": p50, "recall": mean(shares)}
    return figures | {"peak": megabytes()} | contender.notes()
