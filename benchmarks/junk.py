"""What is remembered of prompts that people typed to a chatbot: `python -m benchmarks.junk prompts.jsonl`.

A line has a `prompt`, and a `label`: `fact` if its writer discloses something lasting, `none` if not, else `maybe`.
"""

import json
import sys
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import nightfold
from benchmarks.measuring import print_table


def main(path: Path) -> None:
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]
    with TemporaryDirectory() as folder, nightfold.connect(folder) as memory:
        events = [{"user_id": str(place), "content": row["prompt"]} for place, row in enumerate(rows)]
        memory.wait(memory.publish(events), timeout=3600)
        made = [list(memory.memories(user_id=event["user_id"], kinds=["fact"], status=None)) for event in events]
    table = []
    for label in sorted({row["label"] for row in rows}):
        found = [facts for row, facts in zip(rows, made, strict=True) if row["label"] == label]
        constraints = sum(fact.type == "user_constraint" for facts in found for fact in facts)
        table.append([label, len(found), mean(map(bool, found)), constraints])
    print_table(["label", "prompts", "share with a fact", "constraints"], table)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
