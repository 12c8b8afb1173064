"""Recalled-memory blocks. One that comes back inside an event must not be learned a second time."""

import re

TAG = "nightfold-memory"
OPENING, CLOSING = f"<{TAG}>", f"</{TAG}>"
# Stands in a turn for the words of a forgotten fact, padded so that the spans of its other facts hold.
FORGOTTEN = "[forgotten]"

_TAG = re.compile(r"<(/?)([a-z][\w-]{2,40})(?:\s[^<>]{0,200})?>", re.IGNORECASE)
_BLOCK_NAME = re.compile(r"memor(?:y|ies)$|^recalled|(?:mem|mem0|memory|zep)[-_](?:context|blocks?|recall)$")
# A heading such as "Relevant memories:" with the list below it.
_HEADED_LIST = re.compile(
    r"^[#*\[ ]{0,8}(?:(?:relevant|recalled|retrieved|stored|saved|user|long-term) ){1,3}memor(?:y|ies)"
    r"(?: (?:about|for|from|of) [^\n:]{1,60})?[:*\] ]{0,6}(?:\r?\n)+(?:[ \t]{0,8}(?:[-*•]|\d{1,3}[.)]) .*(?:\n|$))+",
    re.IGNORECASE | re.MULTILINE,
)


def strip_recalled(text: str) -> str:
    """The text without our context block and those of other memory products. Any other text is left as it is."""
    kept = _without_tagged_blocks(text) if "<" in text else text
    if "\n" in kept:
        kept = _HEADED_LIST.sub("", kept)
    return text if kept == text else kept.strip()


def _without_tagged_blocks(text: str) -> str:
    opened: dict[str, re.Match[str]] = {}
    blocks = []
    for tag in _TAG.finditer(text):
        name = tag[2].lower()
        if not _BLOCK_NAME.search(name):
            continue
        if not tag[1]:
            # Prose may name a tag before a block opens, so the last opening counts.
            opened[name] = tag
        # A single value, as in <memory>2048</memory>, is someone's configuration.
        elif (start := opened.pop(name, None)) and (name == TAG or _is_prose(text[start.end() : tag.start()][:200])):
            blocks.append((start.start(), tag.end()))
    # Our block, cut off before its end.
    if (start := opened.get(TAG)) and text.startswith(("\n", "\r\n"), start.end()):
        blocks.append((start.start(), len(text)))
    pieces, position = [], 0
    for first, last in sorted(blocks):
        pieces.append(text[position:first])
        position = max(position, last)
    return "".join(pieces) + text[position:]


def _is_prose(content: str) -> bool:
    return len(content.split()) > 2 or not content.isascii()
