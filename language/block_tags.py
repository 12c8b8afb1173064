"""The tags around a context block. A block that comes back inside an event must not be learned a second time."""

import re

TAG = "nightfold-memory"
OPENING, CLOSING = f"<{TAG}>", f"</{TAG}>"

# Prose may name the tag before a block opens, so the last opening counts. A block that was cut off runs to the end.
_INSIDE = f"(?:(?!</?{TAG}>).)*+"
_BLOCK = re.compile(rf"{OPENING}(?:{_INSIDE}{CLOSING}|\r?\n{_INSIDE}\Z)", re.DOTALL | re.IGNORECASE)


def strip_recalled(text: str) -> str:
    """The text without our block. What only looks like one may be the user's own, and stays."""
    kept, found = _BLOCK.subn("", text)
    return kept.strip() if found else text
