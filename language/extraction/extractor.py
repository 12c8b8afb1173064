"""Facts from turns, with no LLM: the lexicons read the structure, and a head on the embedding settles the rest."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from nightfold.language.dates import resolve_dates
from nightfold.language.detect import detect
from nightfold.language.encoders.base import Encoder
from nightfold.language.extraction.claims import claim_of, evident_type
from nightfold.language.extraction.heads import Verdict, judge, weights_for
from nightfold.language.extraction.reader import DOCUMENT_CHARACTERS, Reader
from nightfold.language.extraction.relations import spelling
from nightfold.language.extraction.statement import Statement
from nightfold.language.extraction.turn import Turn
from nightfold.language.extraction.vocabulary import Vocabulary, languages, vocabulary
from nightfold.language.extraction.worth import CERTAIN, NEVER, bar
from nightfold.language.priority import giving_way
from nightfold.language.redaction import REDACTED, redact
from nightfold.schemas.base import digest
from nightfold.schemas.claims import Claim

_MOST_CLAIMS = 50
_SAMPLE_CHARACTERS = 300
_LEAST_KNOWN_SHARE = 0.4
_FOREIGN_BAR = 0.9
_FOREIGN_SENTENCE = re.compile(r"[^\s.!?。！？][^.!?。！？\n]*[.!?。！？]?")
_NOT_PLAIN = re.compile(r"[?？¿؟\"“„«「:：`]")
_FULL_STOP = re.compile(r"[.。](?![.。])")


class _Candidate(NamedTuple):
    text: str
    span: tuple[int, int]
    bar: float
    statement: Statement | None = None
    """None where no lexicon could read it."""


class Extractor:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder

    def extract(self, turns: Sequence[Turn]) -> list[list[Claim]]:
        """Each turn's claims. Only candidates are encoded, and one that is kept needs its vector anyway."""
        candidates = [_candidates(turn) if turn.role == "user" else [] for turn in giving_way(turns)]
        verdicts = self._verdicts([candidate.text for found in candidates for candidate in found])
        return [
            [_claim(one, verdicts[one.text], turn) for one in found if verdicts[one.text].worth >= one.bar]
            for turn, found in zip(turns, candidates, strict=True)
        ]

    def read(self, text: str, at: datetime, speaker: str | None = None) -> Claim:
        """A text that is to be kept as it stands, with what structure can be found in it."""
        turn, span = Turn(text, "user", speaker, at), (0, len(text))
        statements = []
        if len(text) <= DOCUMENT_CHARACTERS and (words := vocabulary_for(text)):
            statements = Reader(turn, words).statements() or [
                Statement.read(text, words.tokens(text), span, at.date(), words)
            ]
        for statement in statements:
            statement.impersonal = not _is_personal(statement)
        # Of a text with several statements, no later one could replace only a part. It is left unparsed.
        candidate = _Candidate(text, span, CERTAIN, statements[0] if len(statements) == 1 else None)
        claim = _claim(candidate, self._verdicts([text])[text], turn)
        if any(evident_type(statement) == "user_constraint" for statement in statements if not statement.impersonal):
            claim.type = "user_constraint"
        claim.confidence, claim.dates = 1.0, resolve_dates(text, at.date())
        return claim

    def _verdicts(self, texts: list[str]) -> dict[str, Verdict]:
        if not (texts := list(dict.fromkeys(texts))):
            return {}
        return dict(zip(texts, judge(weights_for(self._encoder), self._encoder.passages(texts)), strict=True))


def vocabulary_for(text: str, before: Sequence[Turn] = ()) -> Vocabulary | None:
    """The lexicon to read a text with. A bare "Lisbon" is in the language of the turn before it."""
    sample = text[:_SAMPLE_CHARACTERS]
    code = detect(sample)
    if before and len(sample.split()) <= 3 and (code is None or sample.isascii()):
        code = detect(before[-1].text) or code
    if code in languages():
        return vocabulary(code)
    shares = {code: _known_share(sample, vocabulary(code)) for code in languages()}
    best = max(shares, key=lambda code: (shares[code], code == "en"))
    # "Shoe size 41" has no word that tells a language, and needs little grammar.
    terse = sample.isascii() and len(sample.split()) <= 3
    return vocabulary(best) if terse or shares[best] >= _LEAST_KNOWN_SHARE else None


def _known_share(text: str, words: Vocabulary) -> float:
    tokens = [token for token in words.tokens(text) if token.word[0].isalpha()]
    return sum(token.has("known") for token in tokens) / max(len(tokens), 1)


def _candidates(turn: Turn) -> list[_Candidate]:
    words = vocabulary_for(turn.text, turn.before)
    found: dict[str, _Candidate] = {}
    for candidate in sorted(_read(turn, words) if words else _foreign(turn), key=lambda candidate: candidate.bar):
        if candidate.bar < NEVER and len(found) < _MOST_CLAIMS:
            text = f"{turn.speaker}: {candidate.text}" if turn.speaker else candidate.text
            found.setdefault(text, candidate._replace(text=text))
    return sorted(found.values(), key=lambda candidate: candidate.span)


def _read(turn: Turn, words: Vocabulary) -> Iterator[_Candidate]:
    for statement in Reader(turn, words).statements():
        text, (start, end) = statement.text + statement.tail, statement.span
        # With its full stop, a turn that is one fact has the fact's very text, and is encoded once.
        if stop := _FULL_STOP.match(turn.text, end):
            text, end = text + stop[0], stop.end()
        # An answer joined to its question can spell out a secret that neither showed alone.
        if not statement.composed or redact(text) == text:
            needed = bar(statement, in_document=len(turn.text) > DOCUMENT_CHARACTERS)
            yield _Candidate(text, (start, end), needed, statement)


def _foreign(turn: Turn) -> Iterator[_Candidate]:
    """With no lexicon: plain sentences of a short turn that the head is sure of. They never replace anything."""
    if len(turn.text) <= _SAMPLE_CHARACTERS and not _NOT_PLAIN.search(turn.text) and REDACTED not in turn.text:
        for match in _FOREIGN_SENTENCE.finditer(turn.text):
            unspaced = len(match[0].encode()) > 2 * len(match[0]) > 10
            if unspaced or len(match[0].split()) > 2:
                yield _Candidate(match[0], match.span(), _FOREIGN_BAR)


def _is_personal(statement: Statement) -> bool:
    frame = statement.frame
    understood = frame.subject == "dropped" and frame.attribute is not None
    return statement.instruction or understood or frame.has("my", "self", "user")


def _claim(candidate: _Candidate, verdict: Verdict, turn: Turn) -> Claim:
    if candidate.statement:
        claim = claim_of(candidate.statement, verdict, turn.speaker)
    else:
        slot = digest(turn.speaker, spelling(candidate.text))
        claim = Claim(text=candidate.text, type=verdict.type, subject=turn.speaker, slot=slot, terms=[slot])
        claim.language, claim.dates = detect(candidate.text), resolve_dates(candidate.text, turn.at.date())
    claim.text, claim.span = candidate.text, candidate.span
    claim.confidence = round(max(verdict.worth, 0.9 - candidate.bar), 2)
    return claim
