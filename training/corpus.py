"""The examples, without near copies, split into those to train on and those held out."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar
from zlib import crc32

from training.markup import Example, MarkupError, Pair, read_pairs, read_turns

Item = TypeVar("Item")

_HERE = Path(__file__).parent
_ONE_HELD_OUT_IN = 16


def turns(files: str = "*/*") -> tuple[list[Example], list[Example]]:
    """`files` is a pattern below `turns/`. A conversation is held out whole."""

    def opening(example: Example) -> str:
        return opening(example.before) if example.before else example.text

    def words(example: Example) -> tuple[object, ...]:
        short = example.before and len(example.text) < 40
        return example.by_assistant, _words(example.text), _words(example.before.text) if short else None

    return _split(_read(f"turns/{files}.txt", read_turns), words, opening)


def pairs(files: str = "*/*") -> tuple[list[Pair], list[Pair]]:
    """`files` is a pattern below `pairs/`. An earlier fact is held out with all its later ones."""
    return _split(
        _read(f"pairs/{files}.txt", read_pairs), lambda pair: (pair.earlier, pair.later), lambda pair: pair.group
    )


def digest(folder: str) -> list[int]:
    return [crc32(path.read_bytes()) for path in sorted(_HERE.glob(f"{folder}/*.txt"))]


def labelled_sentences(path: Path) -> list[tuple[str, str]]:
    """Each line's topic and sentence."""
    lines = (line.partition("\t") for line in path.read_text(encoding="utf-8").splitlines())
    return [(label, sentence) for label, _, sentence in lines]


def _read(pattern: str, read: Callable[[Path], Iterator[Item | MarkupError]]) -> Iterator[Item]:
    for path in sorted(_HERE.glob(pattern)):
        for item in read(path):
            if isinstance(item, MarkupError):
                raise item
            yield item


def _split(
    items: Iterator[Item], identity: Callable[[Item], object], group: Callable[[Item], str]
) -> tuple[list[Item], list[Item]]:
    parts: tuple[list[Item], list[Item]] = [], []
    for item in {identity(item): item for item in items}.values():
        parts[crc32(" ".join(_words(group(item))).encode()) % _ONE_HELD_OUT_IN == 0].append(item)
    return parts


def _words(text: str) -> tuple[str, ...]:
    """Texts that differ only in case, punctuation, numbers or word order are copies."""
    return tuple(sorted(set(re.findall(r"[^\W\d]+|[?？]", text.casefold()))))
