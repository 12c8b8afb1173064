"""Tells where else the subject of a statement comes up, in whatever words."""

import re
from collections.abc import Iterable

from nightfold.language.analyzer import analyze
from nightfold.language.detect import detect
from nightfold.language.wording import wording

_SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s|$)|[。！？]|$)", re.MULTILINE)
_TELLING_LENGTH, _ROOT_LENGTH = 4, 6


def sentences(text: str) -> list[tuple[int, int]]:
    return [found.span() for found in _SENTENCE.finditer(text)]


def _roots(stems: Iterable[str]) -> set[str]:
    """Stemming leaves "pregnant" and "pregnancy" apart, and most languages have no stemmer here."""
    return {stem[:_ROOT_LENGTH] if stem.isalpha() else stem for stem in stems}


class Subject:
    """What a statement is about, as the stems of its words and names."""

    def __init__(self, statement: str) -> None:
        words = wording(statement, detect(statement)).words
        self.stems = {word.stem for word in words}
        # The first word has its capital anyway, unless it follows an "I" or "my".
        named = words[1:] if words and statement.casefold().startswith(words[0].stem[:3]) else words
        self.names = {word.stem for word in named if word.is_exact and len(word.stem) > 2}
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
