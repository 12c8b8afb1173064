"""Reads the model-labelled turns in `examples/`.

A line is a first turn and, after each ` || `, another that might follow it. The section's heading says how each of
those bears on the first: `update`, `both` (stay true) or `same`. Braces mark the value that a turn's fact must hold.
The turns under `[none]` hold no fact. A line under `[story]` is many turns of one person, which all stay true.
"""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from nightfold.language.extraction.turn import Turn

FIRST_DAY = datetime(2026, 3, 2, 10, tzinfo=UTC)
_VALUE = re.compile(r"\{(.+?)\}")


class Example(NamedTuple):
    line: int
    """Counted over all files. Examples of one line stay in one fold."""
    language: str
    label: str
    """`first` for the turn that opens its line."""
    turn: Turn
    value: str | None


def examples() -> Iterator[Example]:
    number = 0
    for path in sorted((Path(__file__).parent / "examples").glob("*.txt")):
        heading: list[str] = []
        for line in filter(None, path.read_text(encoding="utf-8").splitlines()):
            if line.startswith("["):
                heading = line.strip("[]").split()
                continue
            number, texts = number + 1, line.split(" || ")
            labels = heading * len(texts) if heading in (["none"], ["story"]) else ["first", *heading]
            for label, text in zip(labels, texts, strict=True):
                at = FIRST_DAY + timedelta(days=0 if label == "first" else 9)
                value = _VALUE.search(text)
                turn = Turn(_VALUE.sub(r"\1", text), "user", None, at)
                yield Example(number, path.name[:2], label, turn, value[1] if value else None)
