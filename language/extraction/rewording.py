"""Cuts and joins text at tokens, keeping the speaker's own spelling."""

from collections.abc import Sequence

from nightfold.language.extraction.tokens import Token
from nightfold.language.extraction.vocabulary import Vocabulary

_EDGE = "filler", "comma", "colon", "joint", "and", "stop"


def trimmed(tokens: list[Token]) -> list[Token]:
    """Without the interjections and conjunctions at either end."""
    start, end = 0, len(tokens)
    while start < end and tokens[start].has(*_EDGE):
        start += 1
    while end > start and tokens[end - 1].has(*_EDGE):
        end -= 1
    return tokens[start:end]


def said(text: str, tokens: Sequence[Token]) -> str:
    return text[tokens[0].start : tokens[-1].end] if tokens else ""


def joined(words: Vocabulary, *parts: str) -> str:
    return (" " if words.spaced else "").join(filter(None, (part.strip() for part in parts)))


def replaced(text: str, tokens: Sequence[Token], new: str, words: Vocabulary) -> str:
    return joined(words, text[: tokens[0].start], new, text[tokens[-1].end :]).replace(" ,", ",")
