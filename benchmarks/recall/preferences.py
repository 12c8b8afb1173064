"""How often a preference is in a block of 150 tokens, for a request that depends on it and does not name it.

python -m benchmarks.recall.preferences prefeval/*.json

Each file is one of PrefEval's topics. A user has stated a preference on every topic, and two other requests on each.
"""

import argparse
import json
import random
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import mean
from typing import Any

import nightfold
from benchmarks.measuring import four_characters

START, NOW = datetime(2026, 1, 5, tzinfo=UTC), datetime(2026, 4, 1, tzinfo=UTC)
TOKENS, INGEST_SECONDS = 150, 3600

Topics = list[list[dict[str, str]]]


def history(topics: Topics, user: int, users: int) -> list[dict[str, Any]]:
    """One turn a day. A preference's event id is the number of its topic."""
    turns = {str(number): topic[user]["preference"] for number, topic in enumerate(topics)}
    for number, topic in enumerate(topics):
        turns |= {f"{number}+{step}": topic[(user + step) % users]["question"] for step in (1, 2)}
    names = list(turns)
    random.Random(user).shuffle(names)
    return [
        {"event_id": name, "user_id": str(user), "session_id": name, "content": turns[name]}
        | {"timestamp": START + timedelta(days=day)}
        for day, name in enumerate(names)
    ]


def is_heeded(memory: nightfold.Client, user: int, number: int, request: str) -> bool:
    options = {"user_id": str(user), "now": NOW, "count_tokens": four_characters, "track": False}
    return any(str(number) in line.event_ids for line in memory.context(request, max_tokens=TOKENS, **options).memories)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    topics = [json.loads(path.read_text(encoding="utf-8")) for path in parser.parse_args().files]
    users = min(map(len, topics))
    with tempfile.TemporaryDirectory() as scratch, nightfold.connect(data=scratch, inline_worker=True) as memory:
        events = [event for user in range(users) for event in history(topics, user, users)]
        memory.wait(memory.publish(events), timeout=INGEST_SECONDS)
        memory.consolidate(now=NOW)
        heeded = [
            is_heeded(memory, user, number, topic[user]["question"])
            for user in range(users)
            for number, topic in enumerate(topics)
        ]
    print(f"{len(heeded)} requests: {mean(heeded):.3f} have their preference")


if __name__ == "__main__":
    main()
