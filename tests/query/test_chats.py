"""Two whole chats, model-written: is the current answer to each question in a block of 300 tokens?

A probe's `current` and `stale` are regular expressions. `pytest -s` prints the share that docs/search.md gives.
"""

import json
import re
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean

from tests.talk import in_days

CHATS = sorted(Path(__file__).with_name("chats").glob("*.jsonl"))
PROBES = [probe for chat in CHATS for probe in json.loads(chat.with_suffix(".probes.json").read_text("utf-8"))]


def is_answered(memory, probe, now):
    options = {"user_id": probe["user_id"], "where": probe["where"], "now": now, "track": False}
    text = memory.context(probe["query"], max_tokens=300, count_tokens=lambda text: -(-len(text) // 4), **options).text
    stale = [line for line in text.splitlines() if probe["stale"] and re.search(probe["stale"], line)]
    return bool(re.search(probe["current"], text)) and all(line.startswith("- [20") for line in stale)


def test_the_block_answers_when_fresh_and_after_idle_months(memory):
    events = [json.loads(line) for chat in CHATS for line in chat.read_text("utf-8").splitlines()]
    memory.wait(memory.publish(events), timeout=300)
    for name, now in ("fresh", datetime(2026, 12, 1, tzinfo=UTC)), ("idle", in_days(120)):
        archived = memory.consolidate(now=now).archived
        share = mean(is_answered(memory, probe, now) for probe in PROBES)
        print(f"{name}: {share:.2f} of {len(PROBES)}")
        assert share >= 0.9
    assert archived > len(events) / 2
