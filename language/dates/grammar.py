"""Each language's date expressions, compiled from the `dates` table of its lexicon.

A pattern is a regular expression in which `<name>` stands for any word of the table of that name, or for a number.
"""

import re
from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any

from nightfold.language.detect import HAN
from nightfold.language.lexicon import lexicons

Fields = dict[str, Any]

_PLACEHOLDER = re.compile(r"(?<!\(\?P)<([a-z_]+)>")
_OPTIONAL = re.compile(r"\(\?:(?:[^()]|\([^()]*\))*\)\?")
_TOKEN = re.compile(rf"[{HAN}]|[^\W\d_{HAN}]+|\d")
_DIGITS = {
    "year": r"(?:19|2[01])\d\d",
    "short_year": r"\d\d",
    "day": r"3[01]|[12]\d|0?[1-9]",
    "last_day": r"3[01]|[12]\d|0?[1-9]",
    "month_number": r"1[0-2]|0?[1-9]",
    "count": r"\d{1,3}",
}
# The tables that spell out a numeric field.
_SPELLED = {"day": "ordinal", "last_day": "ordinal", "month_number": "ordinal"}


def tokens(text: str) -> set[str]:
    return set(_TOKEN.findall(text))


class _Pattern:
    def __init__(self, source: str, words: dict[str, Fields], edge: str) -> None:
        self._source, self._edge = source, edge
        self._words = {name: words.get(_SPELLED.get(name, name), {}) for name in _PLACEHOLDER.findall(source)}
        required = _PLACEHOLDER.findall(_OPTIONAL.sub("", source))
        self.cues = [self._cues_of(name) for name in required]

    def _cues_of(self, name: str) -> set[str]:
        return {_TOKEN.findall(word)[-1] for word in self._words[name]} | set("0123456789" if name in _DIGITS else "")

    def _group(self, placeholder: re.Match[str]) -> str:
        name = placeholder[1]
        choices = [re.escape(word) for word in sorted(self._words[name], key=len, reverse=True)]
        if name in _DIGITS:
            choices.append(rf"(?<!\d)(?:{_DIGITS[name]})(?!\d)")
        return f"(?P<{name}>{'|'.join(choices)})"

    @cached_property
    def _regex(self) -> re.Pattern[str]:
        body = _PLACEHOLDER.sub(self._group, self._source)
        return re.compile(f"(?<!{self._edge})(?:{body})(?!{self._edge})")

    def matches(self, text: str) -> Iterator[tuple[tuple[int, int], Fields]]:
        for match in self._regex.finditer(text):
            groups = {name: word for name, word in match.groupdict().items() if word is not None}
            yield match.span(), {name: self._value(name, word) for name, word in groups.items()}

    def _value(self, name: str, word: str) -> Any:
        return int(word) if word.isdecimal() else self._words.get(name, {}).get(word, word)


class Grammar:
    def __init__(self, table: dict[str, Any]) -> None:
        words = {name: _by_word(entries) for name, entries in table["words"].items()}
        edge = "[a-zäöüß0-9_]" if table.get("spaced", True) else "(?!)"
        self._patterns = [_Pattern(source, words, edge) for source in table["patterns"]]
        self.past: str = table["past"]
        self.future: str = table["future"]
        self._cues = set[str]().union(*(cues for pattern in self._patterns for cues in pattern.cues))

    def patterns_for(self, present: set[str]) -> list[_Pattern]:
        """Most texts lack a token that a pattern needs, and then it is neither compiled nor run."""
        cues = present & self._cues
        return [pattern for pattern in self._patterns if not any(map(cues.isdisjoint, pattern.cues))] if cues else []


def _by_word(entries: dict[str, str]) -> Fields:
    """The lexicon lists each value's spellings, parted by commas."""
    return {
        word.strip(): int(value) if value.lstrip("-").isdecimal() else value
        for value, spellings in entries.items()
        for word in spellings.split(",")
    }


@cache
def grammars() -> list[Grammar]:
    return [Grammar(tables["dates"]) for tables in lexicons().values() if "dates" in tables]
