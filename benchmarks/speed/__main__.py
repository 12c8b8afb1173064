"""Nightfold and mem0 in turn, on the same LoCoMo turns with the same model.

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

from benchmarks import stack
from benchmarks.measuring import print_table
from benchmarks.recall.datasets import read
from nightfold.schemas.settings.combined import Settings

SHARED_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
DEFAULT_MODEL = Settings.model_fields["embedding_model"].default
MEM0_PACKAGES = ["mem0ai==2.2.1", "sentence-transformers>=6,<7"]
STARTS = 3


def mem0_python(folder: Path) -> Path:
    python = folder / "bin" / "python"
    if not python.exists():
        print(f"Installing mem0 into {folder} (several GB) ...", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "uv", "-q", "venv", "--python", sys.executable, folder], check=True)
        subprocess.run(
            [sys.executable, "-m", "uv", "-q", "pip", "install", "--python", python, *MEM0_PACKAGES], check=True
        )
    return python


def contend(python: Path | str, name: str, workload: Path, model: str, environment: dict[str, str]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:

        def run(phase: str) -> tuple[Any, float]:
            command = [python, "-m", f"benchmarks.speed.with_{name}", phase, workload, folder, model]
            started = time.perf_counter()
            with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as process:
                answer, took = process.stdout.readline(), time.perf_counter() - started
            if process.returncode or not answer:
                raise SystemExit(f"{name} failed.")
            return json.loads(answer), took

        figures = run("load")[0]
        return figures | {"start": median(run("first")[1] for _ in range(STARTS))}


def on_servers(workload: Path) -> dict[str, Any]:
    with stack.servers() as (settings, _):
        settings |= {"embedding_model": SHARED_MODEL}
        with stack.running("worker", settings), stack.running("serve", settings) as url:
            return contend(
                sys.executable, "nightfold", workload, SHARED_MODEL, stack.variables(settings) | {"BENCHMARK_URL": url}
            )


def report(mem0: dict[str, Any], same: dict[str, Any], default: dict[str, Any], served: dict[str, Any] | None) -> None:
    runs = {
        f"mem0, BM25 {'on' if mem0['bm25'] else 'off'}": mem0,
        "Nightfold, embedded": same,
        "Nightfold, embedded, default model": default,
    }
    rows = [[name, *(run[key] for key in ("recall", "rate", "p50", "start", "peak"))] for name, run in runs.items()]
    ratios = [
        ["ingest, over mem0", same["rate"] / mem0["rate"], 3],
        ["ingest, share of the bare encoder", same["bare_seconds"] / same["ingest_seconds"], 0.7],
        ["search p50, embedded, mem0 over ours", mem0["p50"] / same["p50"], 10],
        ["start to first answer, mem0 over ours", mem0["start"] / same["start"], 6],
        ["peak memory, mem0 over our default model", mem0["peak"] / default["peak"], 1],
    ]
    if served:
        rows.append(["Nightfold, Kafka + Weaviate, HTTP", served["recall"], served["rate"], served["p50"], "", ""])
        ratios += [
            ["ingest on Kafka + Weaviate, share of embedded", served["rate"] / same["rate"], 0.6],
            ["search p50, HTTP on Weaviate, mem0 over ours", mem0["p50"] / served["p50"], 3],
        ]
    print_table(["", "recall@10", "turns/s", "search p50, ms", "first answer, s", "peak MB"], rows)
    print_table(["ratio", "measured", "goal"], ratios)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="LoCoMo conversations")
    parser.add_argument("--mem0-env", type=Path, default=Path(".venv-mem0"), help="made if it is missing")
    parser.add_argument("--no-servers", action="store_true", help="leave out Kafka + Weaviate")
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
        report(
            contend(mem0_python(options.mem0_env), "mem0", workload, SHARED_MODEL, plain),
            contend(sys.executable, "nightfold", workload, SHARED_MODEL, plain),
            contend(sys.executable, "nightfold", workload, DEFAULT_MODEL, plain),
            None if options.no_servers else on_servers(workload),
        )


if __name__ == "__main__":
    main()
