"""Compares texts from which words may have been cut: secrets, private parts, and what was forgotten."""

import re

_CUT = re.compile(r"\[(?:redacted|private|forgotten|withheld)\]", re.IGNORECASE)


def same_words(stored: str, sent: str) -> bool:
    """Whether the two can be one text. Releases differ in what they cut, so either may have the marks."""
    one, two = (" ".join(text.split()) for text in (stored, sent))
    return one == two or _fits(one, two) or _fits(two, one)


def is_partly_cut(text: str) -> bool:
    """Some of its words are gone, and some are left to know it by."""
    rest, cuts = _CUT.subn("", text)
    return bool(cuts) and any(map(str.isalnum, rest))


def _fits(cut: str, whole: str) -> bool:
    first, *rest = (piece.strip() for piece in _CUT.split(cut))
    if not rest or not whole.startswith(first) or not whole.endswith(rest[-1]):
        return False
    place = len(first)
    for piece in rest:
        if (place := whole.find(piece, place)) < 0:
            return False
        place += len(piece)
    return True
