"""Cuts a long text into pieces that a model reads whole."""

import re
from collections.abc import Callable, Iterator

SENTENCE_END = re.compile(r"""[.!?…]["'”’»)\]]?\s+|[。！？；]["'”’」』）]?\s*|\n\s*""")
# Where to cut a sentence that is too long, from the best place to the worst.
FALLBACKS = (re.compile(r"[,;:]\s+|[，、：]"), re.compile(r"\s+"))


def split_to_fit(text: str, room: int, count: Callable[[str], int]) -> list[str]:
    """Pieces of at most `room` tokens, as `count` counts them. Only the white space between them is left out."""
    if (len(text) < room and text.isascii()) or count(text) <= room:
        return [text]
    pieces = (piece.strip() for piece in _pack(text, room, count, (SENTENCE_END, *FALLBACKS)))
    return [piece for piece in pieces if piece] or [""]


def _pack(text: str, room: int, count: Callable[[str], int], breaks: tuple[re.Pattern[str], ...]) -> Iterator[str]:
    if not breaks:
        yield from _halve(text, room, count)
        return
    piece, used = "", 0
    for part in _cut_after(text, breaks[0]):
        size = count(part)
        if used + size > room:
            yield from _halve(piece, room, count)
            piece, used = "", 0
        if size > room:
            yield from _pack(part, room, count, breaks[1:])
        else:
            piece, used = piece + part, used + size
    yield from _halve(piece, room, count)


def _halve(text: str, room: int, count: Callable[[str], int]) -> Iterator[str]:
    """Also checks each packed piece, since parts can take more tokens together than apart."""
    if len(text) <= 1 or count(text.strip()) <= room:
        yield text
    else:
        middle = len(text) // 2
        yield from _halve(text[:middle], room, count)
        yield from _halve(text[middle:], room, count)


def _cut_after(text: str, pattern: re.Pattern[str]) -> Iterator[str]:
    start = 0
    for match in pattern.finditer(text):
        yield text[start : match.end()]
        start = match.end()
    yield text[start:]
