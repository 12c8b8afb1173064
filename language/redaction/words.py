"""The word lists of `words.toml`, as patterns over folded text."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator
from enum import StrEnum
from functools import cache
from importlib.resources import files
from itertools import groupby
from typing import NamedTuple

# Scripts in which a word need not end at a space.
UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_UNSPACED = re.compile(f"[{UNSPACED}]")
_LETTER = "[a-zßа-яё]"
_INSIDE_WORD = re.compile(f"(?:{_LETTER}|[0-9]){_LETTER}")
_SHORTEST_IN_COMPOUND = 6
_FOLDS: dict[int, str | int] = {
    **{code: unicodedata.normalize("NFD", chr(code))[0] for code in range(0xC0, 0x180)},
    **{code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F) if chr(code) not in "，；！？（）"},
    **str.maketrans("łŁı’\u00a0\u202f\u3000", "lli'   "),
}


class LabelKind(StrEnum):
    """What follows a label. Of two lists that hold a word, the earlier counts."""

    PHRASES = "phrases"
    STATING = "stating"
    PASSWORDS = "passwords"
    CODES = "codes"
    PINS = "pins"
    TOKENS = "tokens"
    KEYS = "keys"
    CARDS = "cards"
    LOGINS = "logins"
    VAGUE_PASSWORDS = "vague_passwords"
    VAGUE_CODES = "vague_codes"


class Words(StrEnum):
    """The lists of words around a label. The top of `words.toml` explains each."""

    LINKS = "links"
    SOURCES = "sources"
    TARGETS = "targets"
    PLACES = "places"
    FILLERS = "fillers"
    GUARDED = "guarded"
    INNOCENT = "innocent"
    NAMED_AFTER = "named_after"
    CHANGES = "changes"
    UNITS = "units"
    QUALIFIERS = "qualifiers"
    TOPICS = "topics"
    GRAMMAR = "grammar"
    STATES = "states"
    TECHNICAL = "technical"
    TROUBLES = "troubles"
    ARTICLES = "articles"
    CONJUNCTIONS = "conjunctions"
    FIELDS = "fields"
    INTRODUCERS = "introducers"
    SPELLING = "spelling"
    ASKS = "asks"
    ABOUT = "about"
    WARNINGS = "warnings"


_ROLES = Words.LINKS, Words.SOURCES, Words.TARGETS, Words.PLACES, Words.FILLERS


class Label(NamedTuple):
    start: int
    end: int
    kind: LabelKind
    language: str


def fold(text: str) -> str:
    """In lower case, without accents or wide forms, and with every character in its place."""
    return (text if text.isascii() else text.translate(_FOLDS)).lower()


def labels(text: str, folded: str) -> Iterator[Label]:
    """The words that may name a secret, such as "password"."""
    pattern, meanings = _labels()
    for match in pattern.finditer(folded):
        start = match.start()
        # A long label may end a compound ("WLANPasswort"). A short one needs a capital: "apiKey", but not "monkey".
        is_inside = start and _INSIDE_WORD.match(folded, start - 1)
        is_hump = text[start - 1 : start].islower() and text[start].isupper()
        if not is_inside or is_hump or (len(match[0]) >= _SHORTEST_IN_COMPOUND and not folded[start - 1].isdigit()):
            yield Label(start, match.end(), *meanings[_joined(match[0])])


def is_label(word: str) -> bool:
    return _joined(word) in _labels()[1]


@cache
def listed(*names: Words) -> re.Pattern[str]:
    """Matches a whole word or phrase of these lists, in any language."""
    words = {word for language in _tables() for name in names for word in _entries(language, name)}
    spaced = {word for word in words if not _UNSPACED.match(word)}
    # The look ahead spares other scripts a try of each Chinese, Japanese and Korean word at each place.
    return re.compile(f"(?<!{_LETTER})(?:{_any_of(spaced)})|(?=[{UNSPACED}])(?:{_any_of(words - spaced)})")


def role(word: str, language: str) -> Words | None:
    """What a word does between a label and its value. The label's language decides first: Polish "to" is "is"."""
    roles = _roles()
    # A run of Chinese, Japanese or Korean bears on the next word by its end.
    forms = [word[-2:], word[-1:]] if _UNSPACED.match(word) else [word]
    return next(
        (roles[form].get(language) or next(iter(roles[form].values())) for form in forms if form in roles), None
    )


def is_inflected(word: str, language: str, link: str = "") -> bool:
    """Whether it ends like a participle or an adverb, in the language of the label or of the link."""
    languages = {language, *(code for code, found in _roles().get(link, {}).items() if found == Words.LINKS)}
    return any(re.search(_tables()[code].get("endings", "(?!)"), word.lower()) for code in languages)


@cache
def _tables() -> dict[str, dict[str, str]]:
    return tomllib.loads((files(__package__) / "words.toml").read_text(encoding="utf-8"))


def _entries(language: str, name: str) -> list[str]:
    return [fold(entry.strip()) for entry in _tables()[language].get(name, "").split(",") if entry]


@cache
def _labels() -> tuple[re.Pattern[str], dict[str, tuple[LabelKind, str]]]:
    found = [(word, kind, code) for code in _tables() for kind in LabelKind for word in _entries(code, kind)]
    meanings = {_joined(word): (kind, code) for word, kind, code in reversed(found)}
    return re.compile(_any_of({word for word, _, _ in found})), meanings


@cache
def _roles() -> dict[str, dict[str, Words]]:
    roles: dict[str, dict[str, Words]] = {}
    for name in _ROLES:
        for language in _tables():
            for word in _entries(language, name):
                roles.setdefault(word, {}).setdefault(language, name)
    return roles


def _joined(label: str) -> str:
    return label.replace(" ", "").replace("_", "").replace("-", "")


def _any_of(words: set[str]) -> str:
    """Matches up to the end of a word, in the scripts that show one."""
    open_ended = {word for word in words if _UNSPACED.match(word[-1]) or word[-1] == "？"}
    return f"{_longest(open_ended)}|(?:{_longest(words - open_ended)})(?!{_LETTER})"


def _longest(words: Iterable[str]) -> str:
    """Grouped by first letter, which spares the engine most of them."""

    def spelled(part: str) -> str:
        return re.escape(part).replace(r"\ ", "[ _-]?").replace(r"\*", r"[^\W\d_]{0,20}")

    groups = groupby(sorted(words, key=lambda word: (word[0], -len(word), word)), key=lambda word: word[0])
    branches = (f"{spelled(first)}(?:{'|'.join(spelled(word[1:]) for word in group)})" for first, group in groups)
    return "|".join(branches) or "(?!)"
