"""A process's first search of a user, in this checkout and in another, on the same folder.

python -m benchmarks.first_search OTHER/.venv/bin/python longmemeval/001be529.json
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import nightfold
from benchmarks import stack
from benchmarks.measuring import print_table
from benchmarks.recall.datasets import read
from benchmarks.scale.population import populate, questions

# It runs in both checkouts. The model is loaded first, since that is the same for any user.
_PROBE = """
import json, sys, time, nightfold
folder, query, *users = sys.argv[1:]
with nightfold.connect(folder) as memory:
    getattr(memory.service, "backends", memory.service).encoder().query("warm")
    for user in users:
        wall, cpu = time.perf_counter(), time.process_time()
        assert memory.search(query, user_id=user, track=False)
    print(json.dumps([time.perf_counter() - wall, time.process_time() - cpu]))
"""
_FEW = "holds-20"


def last_search(python: Path | str, folder: Path, query: str, *users: str) -> list[float]:
    """Its seconds by the clock and of CPU."""
    command = [python, "-P", "-c", _PROBE, folder, query, *users]
    return json.loads(subprocess.run(command, env=stack.variables({}), stdout=subprocess.PIPE, check=True).stdout)


def fill(folder: Path, user: str, events: list[dict[str, object]], memories: int) -> None:
    with nightfold.connect(folder) as memory:
        if not memory.search("anything", user_id=user, track=False):
            memory.wait(memory.publish(events), timeout=3600)
        for size in 20, memories:
            if not memory.search("anything", user_id=f"holds-{size}", track=False):
                populate(memory.service, [f"holds-{size}"], size)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.first_search", description=__doc__)
    parser.add_argument("python", type=Path, help="of an environment that has the other checkout installed")
    parser.add_argument("file", type=Path, help="a LongMemEval history")
    parser.add_argument("--memories", type=int, default=100_000, help="of the user with prepared vectors")
    parser.add_argument("--rounds", type=int, default=7, help="for the history; the large user gets a third of them")
    parser.add_argument("--data", type=Path, help="keep the filled folder here, for the next run")
    options, rows = parser.parse_args(), []
    history = next(read(options.file))
    turns, asked = f"{len(history.events):,} long turns", history.questions[0].text
    cases = {
        turns: ([asked, history.user], options.rounds),
        f"{turns}, after another user's search": ([asked, _FEW, history.user], options.rounds),
        f"{options.memories:,} memories": ([*questions(1), f"holds-{options.memories}"], max(options.rounds // 3, 1)),
    }
    with tempfile.TemporaryDirectory() as scratch:
        fill(folder := options.data or Path(scratch), history.user, history.events, options.memories)
        for name, (arguments, rounds) in cases.items():
            # In turns, so that a busy machine slows both alike.
            pythons = [options.python, sys.executable] * rounds
            times = [last_search(python, folder, *arguments) for python in pythons]
            (other, other_cpu), (this, this_cpu) = (map(median, zip(*times[side::2], strict=True)) for side in (0, 1))
            rows.append([name, other, this, other / this, other_cpu / this_cpu])
    print_table(["first search of", "the other, s", "this one, s", "times faster", "by CPU time"], rows)


if __name__ == "__main__":
    main()
