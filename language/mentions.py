"""Tells where else the subject of a statement comes up, in whatever words."""

import re
from collections.abc import Iterable

from nightfold.language.analyzer import analyze
from nightfold.language.detect import detect
from nightfold.language.wording import Word, wording

_TITLE = re.compile(r"Dra?|Dott|Mrs?|Ms|Mx|Prof|Rev|St|Sra?|Srta|Sig|Mme|Mlle|Hr|Fr", re.IGNORECASE)
# Their full stops end no sentence: "Dr. J. Weber", "e.g. nuts".
_ABBREVIATION = rf"\b(?:(?:{_TITLE.pattern})\.(?: [A-Z]\.)*|(?:e\.g|i\.e|z\. ?B|d\. ?h|vs|bzw)\.)"
_SENTENCE = re.compile(rf"(?=\S)(?:{_ABBREVIATION}|.)+?(?:[.!?](?=\s|$)|[。！？]|$)", re.MULTILINE)
_TELLING_LENGTH, _ROOT_LENGTH = 4, 6


def sentences(text: str) -> list[tuple[int, int]]:
    return [found.span() for found in _SENTENCE.finditer(text)]


def _roots(stems: Iterable[str]) -> set[str]:
    """Stemming leaves "pregnant" and "pregnancy" apart, and most languages have no stemmer here."""
    return {stem[:_ROOT_LENGTH] if stem.isalpha() else stem for stem in stems}


def _common_term(word: Word, spelled: str) -> str:
    """The term that `analyze` gives the word in a text of any language. Its own stem may be another language's."""
    terms = analyze(spelled)
    return terms[0] if terms and len(terms[0]) > 1 else word.stem


def _is_name(word: Word, spelled: str) -> bool:
    """A weekday or a relative is exact too, but has all of its synonyms as its stem."""
    return word.is_exact and " " not in word.stem and not _TITLE.fullmatch(spelled)


class Subject:
    """What a statement is about, as the search terms of its words and names."""

    def __init__(self, statement: str) -> None:
        found, terms = wording(statement, detect(statement)), set(analyze(statement))
        words = list(zip(found.words, found.spelled, strict=True))
        # The first word has its capital anyway, unless it follows an "I" or "my".
        named = words[1:] if words and statement.startswith(found.spelled[0]) else words
        self.names = {term for word in named if _is_name(*word) and len(term := _common_term(*word)) > 2}
        self.stems = {
            word.stem if word.stem in terms and not word.is_exact else _common_term(word, spelled)
            for word, spelled in words
        }
        self._telling = {stem for stem in self.stems if len(stem) >= _TELLING_LENGTH}
        # The longest word is mostly the rarest.
        self._sure = self.names or _roots(sorted(self._telling, key=lambda stem: (len(stem), stem))[-1:])

    def may_be_in(self, text: str) -> bool:
        """A quick test for the forms of its surest word, which a search by stems would miss."""
        folded = text.casefold()
        return any(root in folded for root in self._sure)

    def is_mentioned_in(self, text: str) -> bool:
        terms = set(analyze(text))
        return not self._sure.isdisjoint(terms | _roots(terms)) or 2 * len(terms & self.stems) > len(self.stems)

    def echoes_in(self, reply: str) -> list[tuple[int, int]]:
        """The spans of the reply's sentences that repeat it. There, one of its longer words is enough, in any form."""
        telling = _roots(self._telling)
        return [
            span
            for span in sentences(reply)
            if self.is_mentioned_in(said := reply[slice(*span)]) or telling & _roots(analyze(said))
        ]
