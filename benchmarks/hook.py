"""How long the prompt hook holds up its host, with few memories and with many: python -m benchmarks.hook"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.measuring import print_table
from benchmarks.scale.population import populate, questions
from nightfold.connection import settings_for
from nightfold.engine.local import Engine

SIZES = 10, 5000


def prompt_seconds(engine: Engine, prompt: str) -> float:
    """From the start of the process to its end. What it leaves to the background is over before the next is timed."""
    command = [sys.executable, "-m", "nightfold", "hook", "prompt", "--user", "emma", "--data", str(engine.folder)]
    sent = json.dumps({"session_id": "now", "cwd": str(engine.folder.parent), "prompt": prompt})
    started = time.perf_counter()
    done = subprocess.run(command, input=sent, capture_output=True, text=True, check=True)
    taken = time.perf_counter() - started
    if done.stderr:
        raise SystemExit(done.stderr)
    while engine.backends.log.backlog().pending:
        time.sleep(0.1)
    return taken


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prompts", type=int, default=9)
    prompts = questions(parser.parse_args().prompts)
    with TemporaryDirectory() as folder:
        engines = [Engine(settings_for(Path(folder) / str(size))) for size in SIZES]
        for engine, size in zip(engines, SIZES, strict=True):
            populate(engine, ["emma"], size)
        # In turns, so that a busy machine slows both alike.
        rounds = [[prompt_seconds(engine, prompt) for engine in engines] for prompt in prompts]
        for engine in engines:
            engine.close()
    medians = [median(times) for times in zip(*rounds, strict=True)]
    rows = [(size, taken, taken / medians[0]) for size, taken in zip(SIZES, medians, strict=True)]
    print_table(["memories", "median seconds", "ratio"], rows)


if __name__ == "__main__":
    main()
