"""The statements of a turn that may be facts, each with the doubt that it has to overcome."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nightfold.language.detect import detect
from nightfold.language.extraction.reader import DOCUMENT_CHARACTERS, Reader
from nightfold.language.extraction.statement import Statement
from nightfold.language.extraction.turn import Turn
from nightfold.language.extraction.vocabulary import Vocabulary, languages, vocabulary
from nightfold.language.extraction.worth import NEVER, bar
from nightfold.language.redaction import REDACTED, redact

_MOST_CLAIMS = 50
_SAMPLE_CHARACTERS = 300
_ONE_MESSAGE_CHARACTERS = 140
_LEAST_KNOWN_SHARE = 0.4
_SHORT_CHARACTERS, _CLEARLY, _BENEFIT = 60, 0.6, 0.15
_FOREIGN_BAR = 0.9
_FOREIGN_SENTENCE = re.compile(r"[^\s.!?。！？][^.!?。！？\n]*[.!?。！？]?")
_NOT_PLAIN = re.compile(r"[?？¿؟\"“„«「:：`]")
_FULL_STOP = re.compile(r"[.。](?![.。])")


class Candidate(NamedTuple):
    text: str
    span: tuple[int, int]
    bar: float
    statement: Statement | None = None
    """None where no lexicon could read it."""


def vocabulary_for(text: str, before: Sequence[Turn] = ()) -> Vocabulary | None:
    """The lexicon to read a text with. A bare "Lisbon" is in the language of the turn before it."""
    sample = text[:_SAMPLE_CHARACTERS]
    code = detect(sample)
    if before and len(sample.split()) <= 3 and (code is None or sample.isascii()):
        code = detect(before[-1].text) or code
    # "Klausur is am 13. Juli" has two English words.
    if code in languages() and (len(sample) > _SHORT_CHARACTERS or _known_share(sample, vocabulary(code)) > _CLEARLY):
        return vocabulary(code)
    shares = {code: _known_share(sample, vocabulary(code)) for code in languages()}
    best = max(shares, key=lambda other: (shares[other] + _BENEFIT * (other == code), other == "en"))
    # "Shoe size 41" has no word that tells a language, and needs little grammar.
    terse = sample.isascii() and sum(word.isalpha() for word in sample.split()) <= 3
    return vocabulary(best) if terse or code in shares or shares[best] >= _LEAST_KNOWN_SHARE else None


def _known_share(text: str, words: Vocabulary) -> float:
    tokens = [token for token in words.tokens(text) if token.word[0].isalpha()]
    return sum(token.has("known") for token in tokens) / max(len(tokens), 1)


def candidates_of(turn: Turn) -> list[Candidate]:
    words = vocabulary_for(turn.text, turn.before)
    found: dict[str, Candidate] = {}
    for candidate in sorted(_read(turn, words) if words else _foreign(turn), key=lambda candidate: candidate.bar):
        if candidate.bar < NEVER and len(found) < _MOST_CLAIMS:
            text = f"{turn.speaker}: {candidate.text}" if turn.speaker else candidate.text
            found.setdefault(text, candidate._replace(text=text))
    return sorted(found.values(), key=lambda candidate: candidate.span)


def _read(turn: Turn, words: Vocabulary) -> Iterator[Candidate]:
    for statement in Reader(turn, words).statements():
        statement.in_passing = len(turn.text) > _ONE_MESSAGE_CHARACTERS
        text, (start, end) = statement.text + statement.tail, statement.span
        # With its full stop, a turn that is one fact has the fact's very text, and is encoded once.
        if stop := _FULL_STOP.match(turn.text, end):
            text, end = text + stop[0], stop.end()
        # An answer joined to its question can spell out a secret that neither showed alone.
        if not statement.composed or redact(text) == text:
            needed = bar(statement, in_document=len(turn.text) > DOCUMENT_CHARACTERS)
            yield Candidate(text, (start, end), needed, statement)


def _foreign(turn: Turn) -> Iterator[Candidate]:
    """With no lexicon: plain sentences of a short turn that the head is sure of. They never replace anything."""
    if len(turn.text) <= _SAMPLE_CHARACTERS and not _NOT_PLAIN.search(turn.text) and REDACTED not in turn.text:
        for match in _FOREIGN_SENTENCE.finditer(turn.text):
            unspaced = len(match[0].encode()) > 2 * len(match[0]) > 10
            if unspaced or len(match[0].split()) > 2:
                yield Candidate(match[0], match.span(), _FOREIGN_BAR)
