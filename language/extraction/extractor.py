"""Facts from turns, with no LLM: the lexicons read the structure, and small classifiers settle the rest."""

import math
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import reduce
from typing import NamedTuple

from nightfold.language.dates import resolve_dates
from nightfold.language.detect import detect
from nightfold.language.encoders.base import Encoder
from nightfold.language.extraction.candidates import Candidate, candidates_of, vocabulary_for
from nightfold.language.extraction.claims import claim_of, evident_type
from nightfold.language.extraction.heads import Verdict, judge, weights_for
from nightfold.language.extraction.masking import own_words
from nightfold.language.extraction.phrasing import PhraseWeights, fact_odds, leaning, phrases
from nightfold.language.extraction.reader import DOCUMENT_CHARACTERS, Reader
from nightfold.language.extraction.relations import spelling
from nightfold.language.extraction.statement import Statement
from nightfold.language.extraction.tokens import Token
from nightfold.language.extraction.turn import Turn
from nightfold.language.extraction.weights import shipped
from nightfold.language.extraction.worth import CERTAIN
from nightfold.language.priority import giving_way
from nightfold.schemas.base import digest
from nightfold.schemas.claims import Claim

# The embedding and the phrases err on different statements, and in part repeat each other.
_EACH_OPINION = 0.6


class Kept(NamedTuple):
    candidate: Candidate
    verdict: Verdict
    turn: Turn
    worth: float
    """The probability that it is a fact."""
    around: Sequence[Token] = ()
    """The rest of its turn, if that is short."""
    unclaimed: Sequence[Token] = ()
    """Of those tokens, the ones in no fact. A fact must keep no word of another, which may be forgotten."""

    def claim(self, weights: PhraseWeights) -> Claim:
        candidate, verdict, turn, *_ = self
        if candidate.statement:
            lean = leaning(phrases(candidate.statement, self.around), weights)
            claim = claim_of(candidate.statement, verdict, turn.speaker, lean, self.unclaimed)
        else:
            slot = digest(turn.speaker, spelling(candidate.text))
            claim = Claim(text=candidate.text, type=verdict.type, subject=turn.speaker, slot=slot, terms=[slot])
            claim.language, claim.dates = detect(candidate.text), resolve_dates(candidate.text, turn.at.date())
        claim.text, claim.span = candidate.text, candidate.span
        claim.confidence = round(max(self.worth, 0.9 - candidate.bar), 2)
        return claim


class Extractor:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder

    def extract(self, turns: Sequence[Turn]) -> list[list[Claim]]:
        """Each turn's claims."""
        return [[kept.claim(shipped("update_phrases")) for kept in found] for found in giving_way(self.select(turns))]

    def select(self, turns: Sequence[Turn]) -> list[list[Kept]]:
        """Only candidates are encoded, and one that is kept needs its vector anyway."""
        candidates = [candidates_of(turn) if turn.role == "user" else [] for turn in giving_way(turns)]
        verdicts = self._verdicts([candidate.text for found in candidates for candidate in found])
        return [_kept(turn, found, verdicts) for turn, found in giving_way(zip(turns, candidates, strict=True))]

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
        candidate = Candidate(text, span, CERTAIN, statements[0] if len(statements) == 1 else None)
        claim = Kept(candidate, self._verdicts([text])[text], turn, worth=1).claim(shipped("update_phrases"))
        if any(evident_type(statement) == "user_constraint" for statement in statements if not statement.impersonal):
            claim.type = "user_constraint"
        claim.dates = resolve_dates(text, at.date())
        return claim

    def _verdicts(self, texts: list[str]) -> dict[str, Verdict]:
        if not (texts := list(dict.fromkeys(texts))):
            return {}
        return dict(zip(texts, judge(weights_for(self._encoder), self._encoder.passages(texts)), strict=True))


def _is_personal(statement: Statement) -> bool:
    frame = statement.frame
    understood = frame.subject == "dropped" and frame.attribute is not None
    return statement.instruction or understood or frame.has("my", "self", "user")


def _kept(turn: Turn, candidates: list[Candidate], verdicts: Mapping[str, Verdict]) -> list[Kept]:
    judged = (Kept(one, verdicts[one.text], turn, _worth(one, verdicts[one.text])) for one in candidates)
    kept = [one for one in judged if one.worth >= one.candidate.bar]
    statement = kept[0].candidate.statement if kept else None
    if statement is None or statement.in_passing:
        return kept
    tokens = statement.words.tokens(own_words(turn, statement.words))
    unclaimed = reduce(_outside, (one.candidate for one in kept), tokens)
    return [one._replace(around=_outside(tokens, one.candidate), unclaimed=unclaimed) for one in kept]


def _worth(candidate: Candidate, verdict: Verdict) -> float:
    odds = _EACH_OPINION * (verdict.odds + fact_odds(candidate.statement)) if candidate.statement else verdict.odds
    return (1 + math.tanh(odds / 2)) / 2


def _outside(tokens: list[Token], candidate: Candidate) -> list[Token]:
    return [token for token in tokens if not candidate.span[0] <= token.start < candidate.span[1]]
