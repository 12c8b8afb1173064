"""A token count that needs no tokenizer, and errs on the high side of those that language models use."""

import re

# What one token is taken to hold at most: a short English word, three letters of a longer one, or one digit or sign.
_PIECE = re.compile(r"\b[A-Z]?[a-z]{1,4}\b|[A-Z]?[a-z]{1,3}|[A-Z]{1,2}| (?=[ 0-9])|[^ ]")


def estimate_tokens(text: str) -> int:
    """A Chinese character counts as two tokens and an emoji as three, since byte-level tokenizers split them."""
    wide = 0 if text.isascii() else sum((character > "\u07ff") + (character > "\uffff") for character in text)
    return len(_PIECE.findall(text)) + wide
