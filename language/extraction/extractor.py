"""Facts from turns, with no LLM: the lexicons read the structure, and a head on the embedding settles the rest."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from nightfold.language.dates import resolve_dates
from nightfold.language.detect import detect
from nightfold.language.encoders.base import Encoder
from nightfold.language.extraction.claims import CERTAIN, NEVER, bar, claim_of, evident_type
from nightfold.language.extraction.clauses import any_has
from nightfold.language.extraction.heads import Verdict, judge, weights_for
from nightfold.language.extraction.statements import Reader, read_statement
from nightfold.language.extraction.turn import Turn
from nightfold.language.extraction.vocabulary import Vocabulary, languages, vocabulary
from nightfold.language.redaction import redact
from nightfold.schemas.base import digest
from nightfold.schemas.claims import Claim, MemoryType

# Beyond this length a turn is mostly a document, and only what its author says of themselves counts.
_DOCUMENT_CHARACTERS = 600
_MOST_CLAIMS = 50
_SAMPLE_CHARACTERS = 300
_LONGEST_PARSED = 500
_FOREIGN_BAR = 0.9
_FOREIGN_SENTENCE = re.compile(r"[^\s.!?。！？][^.!?。！？\n]*[.!?。！？]?")
_NOT_PLAIN = re.compile(r"[?？¿؟\"“„«「:：`]")


class _Candidate(NamedTuple):
    claim: Claim
    bar: float
    type: MemoryType | None


class Extractor:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder

    def extract(self, turns: Sequence[Turn]) -> list[list[Claim]]:
        """Each turn's claims. Only candidates are encoded, and one that is kept needs its vector anyway."""
        candidates = [_candidates(turn) if turn.role == "user" else [] for turn in turns]
        verdicts = self._verdicts([candidate.claim.text for found in candidates for candidate in found])
        return [
            [
                _typed(candidate, verdict)
                for candidate in found
                if (verdict := verdicts[candidate.claim.text]).worth >= candidate.bar
            ]
            for found in candidates
        ]

    def read(self, text: str, at: datetime, speaker: str | None = None) -> Claim:
        """A text that is to be kept as it stands, with what structure can be found in it."""
        words = vocabulary_for(text)
        if words is None or len(text) > _LONGEST_PARSED:
            candidate = _Candidate(_unparsed(text, (0, len(text)), at, speaker), CERTAIN, None)
        else:
            candidate = _as_it_stands(text, at, speaker, words)
        claim = _typed(candidate, self._verdicts([text])[text])
        claim.confidence = 1.0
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
    if words is None:
        return _foreign_candidates(turn)
    found: dict[str, _Candidate] = {}
    barred = [(s, bar(s, in_document=len(turn.text) > _DOCUMENT_CHARACTERS)) for s in Reader(turn, words).statements()]
    for statement, needed in sorted(barred, key=lambda pair: pair[1]):
        if needed < NEVER and len(found) < _MOST_CLAIMS:
            claim = claim_of(statement, turn.speaker, turn.at.date(), words)
            # An answer joined to its question can spell out a secret that neither showed alone.
            if not statement.answer or redact(claim.text) == claim.text:
                claim.text = f"{turn.speaker}: {claim.text}" if turn.speaker else claim.text
                found.setdefault(claim.text, _Candidate(claim, needed, evident_type(statement)))
    return sorted(found.values(), key=lambda candidate: candidate.claim.span)


def _foreign_candidates(turn: Turn) -> list[_Candidate]:
    """With no lexicon: plain sentences of a short turn that the head is sure of. They never replace anything."""
    if len(turn.text) > _SAMPLE_CHARACTERS or _NOT_PLAIN.search(turn.text) or "[REDACTED]" in turn.text:
        return []
    prefix = f"{turn.speaker}: " if turn.speaker else ""
    return [
        _Candidate(_unparsed(prefix + match[0], match.span(), turn.at, turn.speaker), _FOREIGN_BAR, None)
        for match in _FOREIGN_SENTENCE.finditer(turn.text)
        if len(match[0].split()) > 2 or len(match[0].encode()) > 2 * len(match[0]) > 10
    ]


def _unparsed(text: str, span: tuple[int, int], at: datetime, speaker: str | None) -> Claim:
    slot = digest(speaker, re.findall(r"\w+", text.casefold()))
    return Claim(
        text=text, span=span, language=detect(text), subject=speaker, dates=resolve_dates(text, at.date()), slot=slot
    )


def _as_it_stands(text: str, at: datetime, speaker: str | None, words: Vocabulary) -> _Candidate:
    statements = Reader(Turn(text, "user", speaker, at), words).statements()
    if len(statements) > 1:
        # Of a text with several statements, no later one could replace a part only.
        types = [evident_type(statement) for statement in statements]
        claim = _unparsed(text, (0, len(text)), at, speaker)
        return _Candidate(claim, CERTAIN, "user_constraint" if "user_constraint" in types else None)
    statement = statements[0] if statements else read_statement(text, (0, len(text)), at.date(), words)
    frame = statement.frame
    personal = frame.subject in {"self", "dropped"} and frame.attribute or any_has(frame.tokens, "my", "self", "user")
    claim = claim_of(statement, speaker, at.date(), words, impersonal=not (personal or statement.instruction))
    claim.text, claim.span, claim.dates = text, (0, len(text)), resolve_dates(text, at.date())
    return _Candidate(claim, CERTAIN, evident_type(statement))


def _typed(candidate: _Candidate, verdict: Verdict) -> Claim:
    claim = candidate.claim
    claim.type = candidate.type or verdict.type
    claim.confidence = round(max(verdict.worth, 0.9 - candidate.bar), 2)
    return claim
