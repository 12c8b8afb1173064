"""Cleans, quotes and normalises imported text."""

import json
import re
import unicodedata
from collections.abc import Iterable

_DEBRIS = re.compile(r"\x00|\x1b\[[\d;]*m")
_TYPOGRAPHY = str.maketrans("‘’“”„–", '\'\'"""-')


def tidied(text: str) -> str:
    """Without NULs and terminal colours, and with each accent as one character."""
    return unicodedata.normalize("NFC", _DEBRIS.sub("", text)).strip()


def quoted(text: str) -> str:
    """Marked as someone else's words, of which no fact is made."""
    return "\n".join(f"> {line}" for line in text.splitlines())


def with_quotations(own: object, forwarded: Iterable[object]) -> str:
    return "\n".join([str(own or ""), *(quoted(str(text)) for text in forwarded if text)]).strip()


def canonical(content: object) -> str:
    """What ids are made from: it stays the same when an editor changes spaces, quotation marks or dashes."""
    if isinstance(content, str):
        return " ".join(tidied(content).translate(_TYPOGRAPHY).split())
    return json.dumps(content, sort_keys=True)
