"""Clocks and gauges. Standard library only, since mem0's environment imports it too."""

import time
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import quantiles
from typing import Any


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def milliseconds_each(work: Callable[[Any], object], items: Iterable[Any]) -> list[float]:
    return [1000 * seconds(lambda item=item: work(item)) for item in items]


def percentile(values: list[float], rank: int) -> float:
    return quantiles(values, n=100, method="inclusive")[rank - 1]


def megabytes(field: str = "VmHWM", pid: int | str = "self") -> float:
    """Linux only. VmHWM is the peak of resident memory, VmRSS its present size."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(status[field].split()[0]) / 1024


def open_files(pid: int | str = "self") -> int:
    return len(list(Path(f"/proc/{pid}/fd").iterdir()))


def four_characters(text: str) -> int:
    """A token counter that no change to the product can move."""
    return -(-len(text) // 4)


def print_table(headings: list[str], rows: Iterable[Iterable[object]]) -> None:
    for row in headings, ["---"] * len(headings), *rows:
        print("| " + " | ".join(map(_cell, row)) + " |")
    print(flush=True)


def _cell(value: object) -> str:
    if isinstance(value, int | float):
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return str(value)
