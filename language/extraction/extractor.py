"""Facts from turns, with no LLM: the lexicons read the structure, and a head on the embedding settles the rest."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from nightfold.language.dates import resolve_dates
from nightfold.language.detect import detect
from nightfold.language.encoders.base import Encoder
from nightfold.language.extraction.claims import CERTAIN, NEVER, bar, claim_of, evident_type, reconsider
from nightfold.language.extraction.clauses import any_has
from nightfold.language.extraction.heads import Verdict, judge, weights_for
from nightfold.language.extraction.statements import Reader, Statement, read_statement
from nightfold.language.extraction.turn import Turn
from nightfold.language.extraction.vocabulary import Vocabulary, languages, vocabulary
from nightfold.language.redaction import REDACTED, redact
from nightfold.schemas.base import digest
from nightfold.schemas.claims import Claim

# Beyond this length a turn is mostly a document, and only what its author says of themselves counts.
_DOCUMENT_CHARACTERS = 600
_MOST_CLAIMS = 50
_SAMPLE_CHARACTERS = 300
_LONGEST_PARSED = 500
_FOREIGN_BAR = 0.9
_FOREIGN_SENTENCE = re.compile(r"[^\s.!?。！？][^.!?。！？\n]*[.!?。！？]?")
_NOT_PLAIN = re.compile(r"[?？¿؟\"“„«「:：`]")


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
        candidates = [_candidates(turn) if turn.role == "user" else [] for turn in turns]
        verdicts = self._verdicts([candidate.text for found in candidates for candidate in found])
        return [
            [_claim(one, verdicts[one.text], turn) for one in found if verdicts[one.text].worth >= one.bar]
            for turn, found in zip(turns, candidates, strict=True)
        ]

    def read(self, text: str, at: datetime, speaker: str | None = None) -> Claim:
        """A text that is to be kept as it stands, with what structure can be found in it."""
        turn, span = Turn(text, "user", speaker, at), (0, len(text))
        words = vocabulary_for(text) if len(text) <= _LONGEST_PARSED else None
        statements = (
            (Reader(turn, words).statements() or [read_statement(text, span, at.date(), words)]) if words else []
        )
        for statement in statements:
            statement.impersonal = not _is_personal(statement)
        # Of a text with several statements, no later one could replace only a part. It is left unparsed.
        candidate = _Candidate(text, span, CERTAIN, statements[0] if len(statements) == 1 else None)
        claim = _claim(candidate, self._verdicts([text])[text], turn)
        if any(evident_type(statement) == "user_constraint" for statement in statements):
            claim.type = "user_constraint"
        claim.confidence, claim.dates = 1.0, resolve_dates(text, at.date())
        return claim

    def _verdicts(self, texts: list[str]) -> dict[str, Verdict]:
        texts = list(dict.fromkeys(texts))
        if not texts:
            return {}
        return dict(zip(texts, judge(weights_for(self._encoder), self._encoder.passages(texts)), strict=True))


def vocabulary_for(text: str, before: Sequence[Turn] = ()) -> Vocabulary | None:
    """The lexicon to read a text with. A bare "Lisbon" is in the language of the turn before it."""
    sample = text[:_SAMPLE_CHARACTERS]
    code = detect(sample)
    if code is None and before and len(sample.split()) <= 3:
        code = detect(before[-1].text)
    if code in languages():
        return vocabulary(code)
    shares = {code: _known_share(sample, vocabulary(code)) for code in languages()}
    best = max(shares, key=lambda code: shares[code])
    return vocabulary(best) if shares[best] >= 0.4 else None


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
        text = statement.text + statement.tail
        # An answer joined to its question can spell out a secret that neither showed alone.
        if not statement.answer or redact(text) == text:
            needed = bar(statement, in_document=len(turn.text) > _DOCUMENT_CHARACTERS)
            yield _Candidate(text, statement.span, needed, statement)


def _foreign(turn: Turn) -> Iterator[_Candidate]:
    """With no lexicon: plain sentences of a short turn that the head is sure of. They never replace anything."""
    if len(turn.text) <= _SAMPLE_CHARACTERS and not _NOT_PLAIN.search(turn.text) and REDACTED not in turn.text:
        for match in _FOREIGN_SENTENCE.finditer(turn.text):
            if len(match[0].split()) > 2 or len(match[0].encode()) > 2 * len(match[0]) > 10:
                yield _Candidate(match[0], match.span(), _FOREIGN_BAR)


def _is_personal(statement: Statement) -> bool:
    frame = statement.frame
    understood = frame.subject == "dropped" and frame.attribute is not None
    return statement.instruction or understood or any_has(frame.tokens, "my", "self", "user")


def _claim(candidate: _Candidate, verdict: Verdict, turn: Turn) -> Claim:
    today = turn.at.date()
    if statement := candidate.statement:
        reconsider(statement.frame, verdict.attributes)
        claim = claim_of(statement, turn.speaker, today)
        claim.type = evident_type(statement) or verdict.type
    else:
        slot = digest(turn.speaker, re.findall(r"\w+", candidate.text.casefold()))
        claim = Claim(text=candidate.text, type=verdict.type, subject=turn.speaker, slot=slot)
        claim.language, claim.dates = detect(candidate.text), resolve_dates(candidate.text, today)
    claim.text, claim.span = candidate.text, candidate.span
    claim.confidence = round(max(verdict.worth, 0.9 - candidate.bar), 2)
    return claim
