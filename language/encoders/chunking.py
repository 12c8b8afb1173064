"""Cuts a long text into pieces that a model reads whole."""

import re
from collections.abc import Callable, Iterator
from itertools import islice

SENTENCE_END = re.compile(r"""[.!?…]["'”’»)\]]?\s+|[。！？；]["'”’」』）]?\s*|\n\s*""")
# Where to cut a sentence that is too long, from the best place to the worst.
FALLBACKS = (re.compile(r"[,;:]\s+|[，、：]"), re.compile(r"\s+"))
# Prose has about four. A longer piece is cut without being counted, so the tokenizer never sees a long text.
MOST_CHARACTERS_A_TOKEN = 8

Chunk = tuple[int, str]
"""Where it starts, and its text."""


class Chunker:
    """Its pieces have at most `room` tokens, as `count` counts them. Only white space between them is left out."""

    def __init__(self, room: int, count: Callable[[str], int]) -> None:
        self._room, self._count = room, count
        self._longest = room * MOST_CHARACTERS_A_TOKEN

    def split(self, text: str, first: int, last: int) -> list[Chunk]:
        """Of a very long text, only the `first` and the `last` few: what lies between them costs nothing."""
        if len(text) <= self._longest and ((len(text) < self._room and text.isascii()) or self._fits(text)):
            return [(0, text)]
        head = list(islice(self._chunks(text, 0), first))
        if len(head) < first:
            return head or [(0, "")]
        done = head[-1][0] + len(head[-1][1])
        # One more than are wanted, since this may start in the middle of a sentence.
        start = max(done, len(text.rstrip()) - (last + 1) * self._longest)
        return head + list(self._chunks(text, start))[-last:]

    def _chunks(self, text: str, start: int) -> Iterator[Chunk]:
        for piece in self._pack(text[start:], (SENTENCE_END, *FALLBACKS)):
            if chunk := piece.strip():
                yield start + len(piece) - len(piece.lstrip()), chunk
            start += len(piece)

    def _pack(self, text: str, breaks: tuple[re.Pattern[str], ...]) -> Iterator[str]:
        if not breaks:
            yield from self._halve(text)
            return
        piece, used = "", 0
        for part in _cut_after(text, breaks[0]):
            size = self._size(part)
            if used + size > self._room or len(piece) + len(part.rstrip()) > self._longest:
                yield from self._halve(piece)
                piece, used = "", 0
            if size > self._room:
                yield from self._pack(part, breaks[1:])
            else:
                piece, used = piece + part, used + size
        yield from self._halve(piece)

    def _halve(self, text: str) -> Iterator[str]:
        """Also checks each packed piece, since parts can take more tokens together than apart."""
        if len(text) <= 1 or self._fits(text.strip()):
            yield text
        else:
            middle = len(text) // 2
            yield from self._halve(text[:middle])
            yield from self._halve(text[middle:])

    def _fits(self, text: str) -> bool:
        return self._size(text) <= self._room

    def _size(self, text: str) -> int:
        if len(text) > self._longest:
            text = text.strip()
        return self._count(text) if len(text) <= self._longest else self._room + 1


def _cut_after(text: str, pattern: re.Pattern[str]) -> Iterator[str]:
    start = 0
    for match in pattern.finditer(text):
        yield text[start : match.end()]
        start = match.end()
    yield text[start:]
