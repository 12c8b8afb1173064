"""Splits the text around a label into pieces, and tells which of them could be a secret."""

import re
from collections.abc import Iterator, Sequence
from enum import StrEnum
from itertools import pairwise, takewhile
from typing import NamedTuple

from nightfold.language.cuts import Span
from nightfold.language.redaction.words import UNSPACED, LabelKind, Words, is_inflected, is_label, labels, listed, role

REDACTED = "[REDACTED]"

# A word ends where the next parameter or a closing tag begins.
_IN_WORD = rf"""(?:(?![&;][\w ]{{1,30}}=|</|\\[n"]|["'][,;)}}\]])[^\s{UNSPACED}"`“”„«»「」『』，。；！？、（）—])"""
_LONGEST_WORD = 130
_REST_OF_WORD = re.compile(f"{_IN_WORD}*+")
_PIECE = re.compile(
    r"""[ \t]{0,40}+(?:
        (?P<quoted>\\?"[^"\n]{1,200}"|'(?!s\ )[^'\n]{1,200}'|`[^`\n]{1,200}`|[“„「『«][^“”」』»\n]{1,200}[”“」』»]
          |[\[(【]\d{4,8}[\])】])
      | (?P<sign>(?:[:=]{1,2}>?|->|→|[—–|]|-(?=\s))(?:\*\*)?\s{0,12})
      | (?P<number>\d{2,6}(?:\ \d{2,6}){1,5}(?![!-+/-~])|\d(?:\ \d){2,7}(?![!-+/-~]))"""
    rf"|(?P<word>{_IN_WORD}{{1,{_LONGEST_WORD}}}+)|(?P<run>[{UNSPACED}]{{1,16}})|(?P<other>[^\s。！？；]))",
    re.VERBOSE,
)
# What stands for a secret, or is plainly something else: a variable, a call, a path, an address, a date, a measure.
_REFERENCE = re.compile(
    r"""\$[{(]|\$[a-z_]+$|\$\d$|[<{\[(](?!\w+[)\]}>]\w)|%[s(]|%\w+%|[*•x.#_-]+$
      | [a-z_][\w.]*(?:\[["'a-z]|\((?:["')]|[a-z_.]*(?:$|[,(\["'=])))
      | [\w.+-]+@[\w-]+(?:\.[a-z]{2,})+$|[a-z]+://|[~.]{0,2}/[\w.-]+(?:/|$)|[a-z]:\\|--[a-z]|[a-z_]+(?:\.[a-z_]+){2,}$
      | (?:os|self|this|env|process|config|settings|req|request|args|var|secrets|user|form|data)\.[a-z_]
      | (?:your|my|the|insert|enter)[_-][a-z_-]+$
      | [\w-]+\.(?:txt|json|ya?ml|env|pem|py|js|ts|com|org|net|io|pdf|zip|xlsx?|kdbx)$
      | \d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{2,4}$|\d\d?:\d\d|v?\d+(?:\.\d+){1,3}$
      | \d+(?:st|nd|rd|th|am|pm|[kmhdsx]|min|ms|[kmg]b)$
      | \d{1,3}\+?-[^\W\d]+(?:-[^\W\d]+)*$|\d{4}'[a-z]+$""",
    re.VERBOSE,
)
_DIGITS = re.compile(r"[#*]?\d+(?:[ .-]\d+)*[#*]?")
_ID = re.compile(r"^[0-9a-f]{8}-[0-9a-f]{4}-|[a-z]{4}[:/#]")
_YEAR = re.compile(r"(?:19|20)\d\d")
_PLAIN = re.compile(r"[^\W\d_]+(?:[-_.'][^\W\d_]+)*")
_CHANGE_OF_CLASS = re.compile(r"[a-zA-Z](?=\d)|\d(?=[a-zA-Z])|[a-z](?=[A-Z][a-z]?[A-Z\d])")


class Form(StrEnum):
    """A run is of a script without spaces. A sign is such as ":" or "="."""

    QUOTED = "quoted"
    SIGN = "sign"
    WORD = "word"
    RUN = "run"
    OTHER = "other"


class Piece(NamedTuple):
    """A word is without the punctuation after it, and a quotation without its marks."""

    form: Form
    start: int
    end: int
    text: str
    folded: str
    mark: str = ""

    @property
    def span(self) -> Span:
        return self.start, self.end

    @property
    def is_blanked(self) -> bool:
        return REDACTED[:-1] in self.text


def pieces(text: str, folded: str, position: int) -> Iterator[Piece]:
    """From there to the end of the line, or of a Chinese or Japanese sentence."""
    while match := _PIECE.match(folded, position):
        start, position = match.span(match.lastgroup or 0)
        if match["quoted"]:
            inner = match["quoted"].removeprefix("\\")[1:-1]
            start = position - 1 - len(inner.lstrip())
            end = start + len(inner.strip().removesuffix("\\"))
            yield Piece(Form.QUOTED, start, end, text[start:end], folded[start:end])
        elif word := match["word"] or match["number"]:
            end = start + len(word.rstrip(".,;:?)}") if word != "e'" else word)
            yield Piece(Form.WORD, start, end, text[start:end], folded[start:end], folded[end:position][-1:])
        else:
            form = Form.SIGN if match["sign"] else Form.RUN if match["run"] else Form.OTHER
            yield Piece(form, start, position, text[start:position], folded[start:position].strip())


def whole(piece: Piece, folded: str) -> Span:
    """Only the start of a very long word is looked at, but all of it is cut."""
    rest = _REST_OF_WORD.match(folded, piece.end) if len(piece.text) >= _LONGEST_WORD - 8 else None
    return piece.start, rest.end() if rest and piece.form == Form.WORD else piece.end


def is_reference(word: str) -> bool:
    name = listed(Words.TECHNICAL).match(word)
    # A name listed with `*` or a digit may have a version: "windows11" is no password, while "password123" is one.
    has_versions = name and (not name[0].isalpha() or listed(Words.TECHNICAL).fullmatch(name[0] + "x"))
    is_name = name and re.fullmatch(r"[\d.-]{0,5}" if has_versions else "", word[name.end() :])
    return bool(is_name or _REFERENCE.match(word))


def is_number(piece: Piece) -> bool:
    return bool(_DIGITS.fullmatch(piece.folded.rstrip("!")))


def is_year(piece: Piece) -> bool:
    return bool(_YEAR.fullmatch(piece.folded))


def is_random(word: str) -> bool:
    return len(_CHANGE_OF_CLASS.findall(word)) >= 3


def fits(piece: Piece, kind: LabelKind, *, is_stated: bool) -> bool:
    """Whether it looks like a secret of that kind. Less is asked of one that is stated, as after "is"."""
    word = piece.folded.rstrip("!")
    if piece.form not in (Form.WORD, Form.QUOTED) or piece.is_blanked or is_reference(word):
        return False
    digits, letters = sum(map(str.isdigit, word)), sum(map(str.isalpha, word))
    is_mixed = bool(digits and letters) and " " not in word
    match kind:
        case LabelKind.CARDS:
            return is_number(piece) and 15 <= digits <= 16 and word[0] in "23456"
        case LabelKind.CODES:
            return (
                3 <= digits <= (12 if is_stated else 9)
                if is_number(piece)
                else is_stated and is_mixed and len(word) >= 4
            )
        case LabelKind.PINS | LabelKind.VAGUE_CODES:
            return is_number(piece) and 4 <= digits <= 8
        case LabelKind.KEYS:
            return len(word) >= 16 and is_mixed and is_random(piece.text) and not _ID.search(word)
        case LabelKind.TOKENS:
            is_long = len(word) >= 20 and " " not in word and is_random(piece.text)
            is_long |= is_stated and len(word) >= 16 and word.isalpha() and piece.text.isupper()
            return is_long or (is_stated and len(word) >= 8 and (is_mixed or digits >= 12))
    if is_number(piece):
        return kind != LabelKind.VAGUE_PASSWORDS and digits >= (4 if is_stated else 6)
    has_symbol = bool(letters and " " not in word and re.search(r"[!#$%&*+@^~]", word.strip("*")))
    return len(word) >= (4 if is_stated and kind != LabelKind.VAGUE_PASSWORDS else 6) and (is_mixed or has_symbol)


def names_a_secret(piece: Piece) -> bool:
    """As the variable `db_password` does."""
    found = list(labels(piece.text, piece.folded)) if _PLAIN.fullmatch(piece.folded) else []
    return any(label.kind in (LabelKind.PASSWORDS, LabelKind.TOKENS, LabelKind.KEYS) for label in found)


def plain_secret(following: Sequence[Piece], kind: LabelKind, language: str, link: str) -> Span | None:
    """In "my password is sunshine" ordinary words are the secret; in "my password is too short" they are not."""
    clause = _clause(following)
    if not clause or clause[0].mark in (":", "?") or is_reference(clause[0].folded) or names_a_secret(clause[0]):
        return None
    first = clause[0]
    if (
        kind == LabelKind.PHRASES
        and len(clause) >= 3
        and sum(map(is_grammar, clause)) * 4 <= len(clause) - is_grammar(first)
    ):
        return first.start, clause[-1].end
    words = list(takewhile(lambda piece: not is_grammar(piece), clause))
    if not words or not _PLAIN.fullmatch(first.folded.rstrip("!")):
        return None
    # A capital after the link marks a name, and so does the colon of a setting.
    is_name = (link == ":" and first.text.isascii()) or (bool(link) and first.text.istitle())
    is_predicate = not is_name and is_inflected(first.text.rstrip("!"), language, link)
    states = [bool(listed(Words.STATES).fullmatch(word.folded.rstrip("!"))) for word in words]
    if any(is_number(word) and listed(Words.UNITS).fullmatch(after.folded) for word, after in pairwise(words)):
        return None
    if len(words) == 1:
        return first.span if len(first.text) >= 4 and not states[0] and not is_predicate else None
    is_styled = any(character.isdigit() for character in words[-1].text) or all(word.text.istitle() for word in words)
    if is_predicate or states[0]:
        is_phrase = len(words) == len(clause) >= 4 and not any(states[1:]) and not first.folded.endswith(("ing", "ed"))
    else:
        is_phrase = (is_styled and not any(states)) or (len(words) >= max(3, len(clause) - 3) and sum(states) <= 1)
    return (first.start, words[-1].end) if is_phrase else None


def _clause(following: Sequence[Piece]) -> list[Piece]:
    clause = []
    for piece in takewhile(lambda piece: piece.form == Form.WORD and not piece.is_blanked, following):
        clause.append(piece)
        if piece.mark:
            break
    return clause


def is_grammar(piece: Piece) -> bool:
    word = piece.folded.rstrip("!")
    return bool(role(word, "en") or listed(Words.GRAMMAR, Words.FILLERS).fullmatch(word) or is_label(word))
