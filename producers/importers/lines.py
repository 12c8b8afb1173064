"""Reads lines up to a limit. A file may be of any size, but one row must fit in memory."""

from collections.abc import Iterator
from functools import partial
from typing import TextIO

from nightfold.schemas.errors import LimitError

# Room for a long conversation, or for the largest attachment in Base64.
LONGEST_ROW = 50_000_000
# DOS tools end a file with it, as `copy a.csv + b.csv` still does.
CTRL_Z = "\x1a"


def check_length(characters: int, line: int) -> None:
    if characters > LONGEST_ROW:
        raise LimitError(f"line {line}: a row is longer than {LONGEST_ROW:,} characters. Take it out, or split it.")


def lines_of(text: TextIO) -> Iterator[str]:
    for number, line in enumerate(iter(partial(text.readline, LONGEST_ROW + 1), ""), 1):
        check_length(len(line), number)
        yield line.removesuffix(CTRL_Z)
