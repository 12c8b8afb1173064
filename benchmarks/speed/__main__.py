"""Nightfold as it ships and mem0 in turn, on the same LoCoMo turns, both with Nightfold's default model.

python -m benchmarks.speed locomo/*.json
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

import nightfold
from benchmarks import stack
from benchmarks.measuring import print_table
from benchmarks.recall.datasets import read
from nightfold.schemas.settings.models import DEFAULT_EMBEDDING_MODEL

MEM0_PACKAGES = ["mem0ai==2.2.1", "sentence-transformers>=6,<7"]


def mem0_python(folder: Path) -> Path:
    python = folder / "bin" / "python"
    if not python.exists():
        print(f"Installing mem0 into {folder} (several GB) ...", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "uv", "-q", "venv", "--python", sys.executable, folder], check=True)
        subprocess.run(
            [sys.executable, "-m", "uv", "-q", "pip", "install", "--python", python, *MEM0_PACKAGES], check=True
        )
    return python


def contend(python: Path | str, name: str, workload: Path, environment: dict[str, str], starts: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:

        def run(phase: str) -> tuple[Any, float]:
            command = [python, "-m", f"benchmarks.speed.with_{name}", phase, workload, folder, DEFAULT_EMBEDDING_MODEL]
            started = time.perf_counter()
            with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as process:
                answer, took = process.stdout.readline(), time.perf_counter() - started
            if process.returncode or not answer:
                raise SystemExit(f"{name} failed.")
            return json.loads(answer), took

        figures = run("load")[0]
        return figures | {"start": median(run("first")[1] for _ in range(starts))} if starts else figures


def prepare_models() -> None:
    """The download and the first compilation happen once on a machine, and belong in no figure."""
    with tempfile.TemporaryDirectory() as folder, nightfold.connect(folder) as memory:
        memory.wait(
            memory.add([("user", "I live in Graz."), ("user", "I moved to Ulm.")], user_id="emma"), timeout=3600
        )
        memory.search("Where do I live?", user_id="emma")


def on_servers(workload: Path) -> dict[str, Any]:
    with stack.servers() as (settings, _), stack.running("worker", settings), stack.running("serve", settings) as url:
        return contend(sys.executable, "nightfold", workload, stack.variables(settings) | {"BENCHMARK_URL": url}, 0)


def report(mem0: dict[str, Any], ours: dict[str, Any], served: dict[str, Any] | None) -> None:
    runs = {f"mem0, BM25 {'on' if mem0['bm25'] else 'off'}": mem0, "Nightfold, embedded": ours}
    ratios = [
        ["ingest until searchable, embedded: times faster", ours["rate"] / mem0["rate"]],
        ["search p50, embedded: times faster", mem0["p50"] / ours["p50"]],
        ["start to first answer: times faster", mem0["start"] / ours["start"]],
        ["peak memory: share of mem0's", f"{ours['peak'] / mem0['peak']:.0%}"],
    ]
    if served:
        # Its peak would be the client's alone.
        runs["Nightfold, Kafka + Weaviate, search over HTTP"] = served | {"peak": ""}
        ratios.insert(2, ["search p50, over HTTP on Weaviate: times faster", mem0["p50"] / served["p50"]])
    keys = "facts", "recall", "rate", "p50", "start", "peak"
    print_table(
        ["", "facts made", "recall@10", "turns/s", "search p50, ms", "first answer, s", "peak MB"],
        [[name, *(run.get(key, "") for key in keys)] for name, run in runs.items()],
    )
    print_table(["Nightfold against mem0", ""], ratios)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="LoCoMo conversations")
    parser.add_argument("--mem0-env", type=Path, default=Path(".venv-mem0"), help="made if it is missing")
    parser.add_argument("--no-servers", action="store_true", help="leave out Kafka + Weaviate")
    parser.add_argument("--starts", type=int, choices=range(1, 10), default=3, help="how many starts are timed")
    options = parser.parse_args()
    histories = [history for path in options.files for history in read(path)]
    events = [event for history in histories for event in history.events]
    questions = [
        (history.user, asked.text, sorted(asked.evidence)) for history in histories for asked in history.questions
    ]
    print(f"{len(events):,} turns, {len(questions):,} questions\n", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        workload, plain = Path(scratch, "workload.json"), stack.variables({})
        workload.write_text(json.dumps({"events": events, "questions": questions}, default=str), encoding="utf-8")
        prepare_models()
        report(
            contend(mem0_python(options.mem0_env), "mem0", workload, plain, options.starts),
            contend(sys.executable, "nightfold", workload, plain, options.starts),
            None if options.no_servers else on_servers(workload),
        )


if __name__ == "__main__":
    main()
