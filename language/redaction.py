"""Blank out credentials before a text is published, stored or shown to a model.

A secret is known by its shape (a vendor's prefix, a key block, a URL's password) or by a label before it, in the words
of each lexicon's `secrets` table. Every repetition is bounded or cannot restart, so the time is linear.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from nightfold.language.lexicon import lexicons

REDACTED, LEFT_OUT = "[REDACTED]", "[private]"

# One that is never closed runs to the end.
_PRIVATE = re.compile(r"<private\b[^<>]{0,100}>.*?(?:</private\s*>|\Z)", re.IGNORECASE | re.DOTALL)

_Span = tuple[int, int]

_VENDOR_TOKEN = re.compile(
    r"""(?<![\w-])(?:
        (?:sk|rk|pk|gsk|xai|pplx|nvapi|tvly|glpat|glrt|pypi|whsec|shpat|shpss|dop_v1|lin_api|ntn|r8|hf|npm|gh[pousr]
          |github_pat|xox[abeprs]|xapp|GOCSPX|bk[a-z]{2})[-_]
          (?=[\w-]{0,200}[A-Z0-9])(?![a-z0-9]{0,11}(?:[-_][a-z0-9]{1,11})*(?![\w-]))[\w-]{16,}
      | (?:AKIA|ASIA)[A-Z0-9]{16}\b
      | nf_[0-9a-f]{12}_[0-9a-f]{48}
      | AIza[\w-]{30,}
      | (?:SG|ya29|hvs)\.[\w.-]{20,}[\w-]
      | eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*
      | \d{8,10}:AA[\w-]{30,}
    )""",
    re.VERBOSE | re.ASCII,
)
# Each holds the secret in its first group.
_FRAMED = (
    ("://", re.compile(r"://[^\s/:@]{0,128}:([^\s/]{1,256})@(?=[\w\[])")),
    ("hooks", re.compile(r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{16,})", re.ASCII)),
    ("=", re.compile(r"[?&;](?:key|sig|signature|auth|X-Amz-Signature|AccountKey)=([\w%+/=.-]{16,})", re.ASCII | re.I)),
    ("earer", re.compile(r"\b[Bb]earer +(?=[\w.~+/=-]{0,200}\d)([\w.~+/=-]{11,}[\w=])", re.ASCII)),
    ("asic", re.compile(r"[Aa]uthorization[\"':= ]{1,5}[Bb]asic +([A-Za-z0-9+/=]{8,})")),
    ("curl", re.compile(r" (?:-u|--user) [\"']?[^\s:]{1,128}:([^\s\"']{1,256})")),
)
_KEY_BLOCK = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:\s|\\[nr])*+(?:[A-Za-z0-9+/=]{16,}+|[A-Za-z-]{1,20}: [^\n]{0,100}"
    r"|[A-Za-z0-9+/=]{1,15}+(?=(?:\s|\\[nr])*+(?:-----END|=))))*+"
    r"(?:(?:\s|\\[nr])*+-----END [A-Z ]{0,30}-----)?"
)
_CARD = re.compile(r"(?<![\w.+/-])(?:4\d|5[1-5]|3[47]|6[025])\d\d(?:[ -]?\d){11,12}(?![\w-])(?! \d{3,})", re.ASCII)
_WORD_CHARACTER = r"(?:(?!&\w{1,30}=)[!-~À-ž])"
_REST_OF_WORD = re.compile(f"{_WORD_CHARACTER}*+")
_PIECE = re.compile(
    r"""[ \t]*(?:(?P<quoted>"[^"\n]{1,200}"|'[^'\n]{1,200}'|`[^`\n]{1,200}`|[“„「][^“”」\n]{1,200}[”“」])"""
    rf"|(?P<sign>[:=：]{{1,3}}>?\s{{0,8}})|(?P<word>{_WORD_CHARACTER}{{1,130}}+)"
    r"|(?P<other>[^\n。！？；，]))"
)
_CLAUSE_END = re.compile(r"[.,;!?](?:\s|$)|[\n。，；！？]|$")
_NOT_A_VALUE = re.compile(r"[$<{%(\[*]|[\w.]+[(\[]|[\w.+-]+@[\w-]+\.[a-z]|https?://|[~.]?/|(?:os|self|env|process)\.")
_REST_OF_NAME = re.compile(r"[\w-]{0,30}[\"']?(?= ?[:=])", re.ASCII)
_REACH = 7
_LONGEST_PHRASE = 120


@dataclass(frozen=True)
class _Words:
    hint: re.Pattern[str]
    label: re.Pattern[str]
    trailing: re.Pattern[str]
    links: frozenset[str]
    bridges: frozenset[str]
    harmless: frozenset[str]
    topics: tuple[str, ...]


def redact(text: str) -> str:
    """The text with each secret, and each `<private>` passage, replaced by a mark. A second pass changes nothing."""
    text = _PRIVATE.sub(LEFT_OUT, text) if "<" in text else text
    # Blanking one secret can bring another within a label's reach.
    while (cleaned := _blank(text)) != text:
        text = cleaned
    return text


def redact_answer(question: str, answer: str) -> str:
    """The answer without the secret that the turn before asked for. A second pass changes nothing."""
    if len(answer) > _LONGEST_PHRASE or not asks_for_secret(question[-200:]):
        return answer
    return re.sub(
        r"[!-~]+", lambda word: REDACTED if _looks_secret(word[0], "passwords", linked=True) else word[0], answer
    )


def asks_for_secret(question: str) -> bool:
    """Whether a bare answer to it would be a credential."""
    labels = _words().label.finditer(question)
    return any(label.lastgroup != "keys" for label in labels)


def _blank(text: str) -> str:
    pieces, done = [], 0
    for start, end in sorted((*_by_shape(text), *_by_label(text))):
        if start >= done:
            pieces += [text[done:start], REDACTED]
        done = max(done, end)
    return "".join(pieces) + text[done:]


def _by_shape(text: str) -> Iterator[_Span]:
    yield from (match.span() for match in _VENDOR_TOKEN.finditer(text))
    yield from (match.span() for match in _KEY_BLOCK.finditer(text))
    yield from (match.span() for match in _CARD.finditer(text) if _passes_luhn(match[0]))
    for hint, pattern in _FRAMED:
        if hint in text:
            yield from (match.span(1) for match in pattern.finditer(text) if not match[1].startswith(("$", "<", "{")))


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


def _by_label(text: str) -> Iterator[_Span]:
    words = _words()
    if not words.hint.search(text.lower()):
        return
    done = 0
    for label in words.label.finditer(text):
        if label.start() >= done and (span := _value_after(text, label.end(), label.lastgroup or "", words)):
            done = span[1]
            yield span
    yield from (match.span(1) for match in words.trailing.finditer(text) if _looks_secret(match[1], "passwords"))


def _value_after(text: str, position: int, kind: str, words: _Words) -> _Span | None:
    """Walk from a label over "for the router is" to its value, if it has one."""
    if text[position : position + 20].lstrip(" -_").lower().startswith(words.topics):
        return None
    if rest := _REST_OF_NAME.match(text, position):
        position = rest.end()
    linked = False
    for step in range(_REACH):
        piece = _PIECE.match(text, position)
        if not piece:
            return None
        start, position = piece.span(piece.lastgroup or 0)
        value = text[start:position].rstrip(".,;:)") if piece["word"] else text[start:position]
        if value.strip("\"'`“”„「」").startswith(REDACTED[:-1]):
            return None
        if piece["sign"] or value.lower() in words.links:
            linked = True
        elif piece["quoted"]:
            if (linked or not step) and _is_quoted_secret(value[1:-1], kind):
                return start + 1, position - 1
        elif piece["word"] and value.lower() not in words.bridges:
            if (linked or not step or kind == "passwords") and _looks_secret(value, kind, linked=linked):
                rest = _REST_OF_WORD.match(text, position)
                return start, rest.end() if rest and rest[0] else start + len(value)
            if linked or piece["word"][-1] in ".,;?":
                return _plain_words(text, start, kind, words) if linked else None
    return None


def _is_quoted_secret(value: str, kind: str) -> bool:
    return not _NOT_A_VALUE.match(value) if kind in {"passwords", "phrases"} else _looks_secret(value, kind)


def _looks_secret(value: str, kind: str, *, linked: bool = False) -> bool:
    if len(value) > _LONGEST_PHRASE:
        return True
    if _NOT_A_VALUE.match(value) and not re.fullmatch(r"[$%*(](?=.*\d)(?=.*[a-z])[^{(]+|.+@.+\d.*", value):
        return False
    digits = sum(character.isdigit() for character in value)
    letters = sum(character.isalpha() for character in value)
    scrambled = bool(re.search(r"[a-z][A-Z].*[a-z][A-Z]", value))
    if kind == "codes":
        return digits >= 3 and not letters
    if kind == "keys":
        return len(value) >= 16 and bool(digits and letters)
    if kind == "tokens":
        return len(value) >= 8 and bool((digits and letters) or digits >= 12 or (scrambled and len(value) >= 20))
    if linked:
        return len(value) >= 4 and bool(digits or scrambled or re.search(r"[!#$%&*+@_].", value))
    return len(value) >= 6 and bool(digits and (letters or digits == len(value)))


def _plain_words(text: str, start: int, kind: str, words: _Words) -> _Span | None:
    """In "my password is sunshine" an ordinary word is the secret; in "my password is too short" it is not."""
    window = text[start : start + _LONGEST_PHRASE]
    end = _CLAUSE_END.search(window)
    found = window[: end.start() if end else None].split()
    if kind not in {"passwords", "phrases"} or not found or _NOT_A_VALUE.match(found[0]):
        return None
    if kind == "phrases" and len(found) > 2 and sum(word.lower() in words.harmless for word in found[:4]) < 2:
        return start, start + len(window[: end.start() if end else None].rstrip())
    first = re.match(r"[!-~À-ž]*", found[0])
    if not first or len(first[0]) < 4 or first[0].lower() in words.harmless:
        return None
    alone = len(found) == 1 or found[1].lower() in words.bridges
    return (start, start + len(first[0])) if alone else None


@cache
def _words() -> _Words:
    tables = [lexicon["secrets"] for lexicon in lexicons().values() if "secrets" in lexicon]

    def listed(name: str) -> list[str]:
        return [word for table in tables for word in table.get(name, [])]

    kinds = "phrases", "passwords", "tokens", "codes", "keys"
    labels = "|".join(f"(?P<{kind}>{_alternatives(listed(kind))})" for kind in kinds)
    trailing = rf"(?<![!-~])([!-~]{{6,128}}) ?(?:{_alternatives(listed('named_after'))})[\w -]{{0,20}}?"
    return _Words(
        hint=re.compile("|".join(re.escape(word.split()[-1]) for kind in kinds for word in listed(kind))),
        label=re.compile(f"(?:{labels})(?![a-zäöü])", re.IGNORECASE),
        trailing=re.compile(rf"{trailing}(?:{_alternatives(listed('passwords'))})(?![a-z]| manager)", re.IGNORECASE),
        links=frozenset(listed("links")),
        bridges=frozenset(listed("bridges")),
        harmless=frozenset(listed("harmless")),
        topics=tuple(listed("topics")),
    )


def _alternatives(words: Iterable[str]) -> str:
    """A long label may end a compound ("WLANPasswort", "apiToken"); a short one may not ("spin", "monkey")."""
    return "|".join(
        ("(?<![a-z])" if word.isascii() and len(word) < 5 else "") + "[ _-]?".join(map(re.escape, word.split()))
        for word in sorted(words, key=len, reverse=True)
    )
