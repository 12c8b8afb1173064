"""The bare encoder on the turns and questions of one LoCoMo conversation. Compile the model by a first run.

python -m benchmarks.encoder locomo/26.json [--model NAME]
"""

import argparse
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, takewhile
from pathlib import Path

from benchmarks.measuring import megabytes, milliseconds_each, percentile, print_table, seconds
from nightfold.language.encoders.load import load_encoder
from nightfold.schemas.settings.models import DEFAULT_EMBEDDING_MODEL, ModelSettings


def measure(model: str, turns: list[str], questions: list[str]) -> dict[str, float]:
    started = time.perf_counter()
    encoder = load_encoder(ModelSettings(embedding_model=model))
    encoder.query(questions[0])
    figures = {"load and first query, s": time.perf_counter() - started}
    figures["query p50, ms"] = percentile(idle := milliseconds_each(encoder.query, questions), 50)
    figures["query p95, ms"] = percentile(idle, 95)
    figures["turns a second"] = len(turns) / seconds(lambda: encoder.passages(turns))
    with ThreadPoolExecutor(1) as pool:
        backfill = pool.submit(encoder.passages, turns)
        busy = milliseconds_each(encoder.query, takewhile(lambda _: not backfill.done(), cycle(questions)))
    return figures | {"query p95 in a backfill, ms": percentile(busy, 95), "peak memory, MB": megabytes()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="a LoCoMo conversation")
    parser.add_argument("--model", default=DEFAULT_EMBEDDING_MODEL)
    arguments = parser.parse_args()
    talk = json.loads(arguments.file.read_text(encoding="utf-8"))
    turns = [turn["text"] for key in talk if re.fullmatch(r"session_\d+", key) for turn in talk[key]]
    figures = measure(arguments.model, turns, [item["question"] for item in talk["qa"]])
    print_table(["", arguments.model], figures.items())


if __name__ == "__main__":
    main()
