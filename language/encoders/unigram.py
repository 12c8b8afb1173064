"""SentencePiece's unigram segmentation over a sorted list of pieces.

The `tokenizers` library builds a trie of the 250,000 multilingual pieces on every start, which takes 1.4 s and 300 MB.
A sorted list needs no building, and the few thousand words that a language keeps using are cached.
"""

import json
from array import array
from bisect import bisect_left
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

SPACE = "▁"
PIECES, NUMBERS, UNKNOWN = "pieces.txt", "pieces.bin", "unknown.json"
UNKNOWN_PENALTY = 10
LONGEST_CACHED = 40
# The list is held in blocks of this many lines: a string for each piece would take three times the memory.
_BLOCK = 16


def can_segment(tokenizer: dict[str, Any]) -> bool:
    """Whether this is a plain unigram tokenizer, whose words each begin with the space mark."""
    model, splitter = tokenizer["model"], tokenizer.get("pre_tokenizer") or {}
    steps = splitter.get("pretokenizers", [splitter])
    return (
        model.get("type") == "Unigram"
        and model.get("unk_id") is not None
        and not model.get("byte_fallback")
        and all(token["special"] for token in tokenizer["added_tokens"])
        and [step.get("type") for step in steps] in (["Metaspace"], ["WhitespaceSplit", "Metaspace"])
        and steps[-1]["replacement"] == SPACE
        and steps[-1].get("split", True)
        and not any("\n" in piece for piece, _ in model["vocab"])
    )


def write_pieces(tokenizer: dict[str, Any], folder: Path) -> None:
    special = {token["content"] for token in tokenizer["added_tokens"]}
    model = tokenizer["model"]
    rows = sorted((piece, index, score) for index, (piece, score) in enumerate(model["vocab"]) if piece not in special)
    (folder / PIECES).write_bytes("\n".join(piece for piece, _, _ in rows).encode())
    (folder / NUMBERS).write_bytes(array("d", (number for row in rows for number in row[1:])))
    (folder / UNKNOWN).write_text(json.dumps([model["unk_id"], min(score for _, _, score in rows) - UNKNOWN_PENALTY]))


def _blocks_of(lines: bytes) -> list[str]:
    breaks = np.flatnonzero(np.frombuffer(lines, np.uint8) == ord("\n"))[_BLOCK - 1 :: _BLOCK].tolist()
    return [lines[before + 1 : end].decode() for before, end in pairwise([-1, *breaks, len(lines)])]


class Unigram:
    def __init__(self, folder: Path) -> None:
        self._blocks = _blocks_of((folder / PIECES).read_bytes())
        self._last_pieces = [block.rpartition("\n")[2] for block in self._blocks]
        numbers = memoryview((folder / NUMBERS).read_bytes()).cast("d")
        self._ids, self._scores = numbers[0::2], numbers[1::2]
        self._unknown, self._unknown_score = json.loads((folder / UNKNOWN).read_text())
        self._cached = lru_cache(maxsize=2**15)(self._segment)
        # Text without spaces is one long word, which is counted, read and embedded in turn.
        self._recent = lru_cache(maxsize=256)(self._segment)

    def ids(self, normalized: str) -> list[int]:
        return [token for token, _ in self.pieces(normalized)]

    def pieces(self, normalized: str) -> list[tuple[int, int]]:
        """Each token with the number of characters that it covers."""
        first, *others = normalized.split(SPACE)
        pieces = self._segment(first)
        for word in others:
            pieces += (self._cached if len(word) <= LONGEST_CACHED else self._recent)(SPACE + word)
        return pieces

    def _segment(self, word: str) -> list[tuple[int, int]]:
        """The likeliest cut into pieces (Viterbi). A run of unknown characters is one token."""
        best = [0.0] + [float("-inf")] * len(word)
        last = [(0, 0)] * (len(word) + 1)
        for start in range(len(word)):
            for end, token, score in self._pieces_at(word, start):
                if best[start] + score > best[end]:
                    best[end], last[end] = best[start] + score, (start, token)
        pieces: list[tuple[int, int]] = []
        end = len(word)
        while end:
            start, token = last[end]
            joined = pieces.pop()[1] if pieces and token == self._unknown == pieces[-1][0] else 0
            pieces.append((token, end - start + joined))
            end = start
        return pieces[::-1]

    def _pieces_at(self, word: str, start: int) -> list[tuple[int, int, float]]:
        """The end, id and score of each piece that the word has at this place."""
        found, block = [], 0
        for end in range(start + 1, len(word) + 1):
            prefix = word[start:end]
            block = bisect_left(self._last_pieces, prefix, block)
            if block == len(self._blocks):
                break
            pieces = self._blocks[block].split("\n")
            line = bisect_left(pieces, prefix)
            if not pieces[line].startswith(prefix):
                break
            if pieces[line] == prefix:
                index = block * _BLOCK + line
                found.append((end, int(self._ids[index]), self._scores[index]))
        if not found or found[0][0] != start + 1:
            found.append((start + 1, self._unknown, self._unknown_score))
        return found
