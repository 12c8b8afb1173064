"""A candidate fact: its wording, its frame, and the signs of change around it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import date, timedelta

from nightfold.language.dates import DateMention, find_dates
from nightfold.language.extraction.frame import Frame
from nightfold.language.extraction.parsing import parse
from nightfold.language.extraction.tokens import Token, any_has
from nightfold.language.extraction.vocabulary import Vocabulary
from nightfold.schemas.claims import DateRange

_RECENT = timedelta(days=62)
_CUES = frozenset({"change", "now", "correction", "addition"})


@dataclass(slots=True, eq=False)
class Statement:
    text: str
    span: tuple[int, int]
    today: date
    words: Vocabulary
    frame: Frame
    dates: list[DateRange]
    cues: set[str]
    replaces: list[str] = field(default_factory=list)
    """The terms of an old value that it names."""
    tail: str = ""
    """What trails it and means nothing alone: ", about half a pack a day"."""
    forced: bool = False
    instruction: bool = False
    composed: bool = False
    """Put together with an earlier turn: an answer with its question, or a correction with what it corrects."""
    impersonal: bool = False
    in_passing: bool = False
    """Its turn is long, and about much else."""

    @classmethod
    def read(cls, text: str, tokens: list[Token], span: tuple[int, int], today: date, words: Vocabulary) -> "Statement":
        for token in tokens[1:] if not words.grammar.get("capital_nouns") else ():
            if text[token.start].isupper():
                token.tags |= {"capital"}
        mentions = find_dates(text, today)
        for mention in mentions:
            _mark_date(tokens, mention, today)
        frame = parse(tokens, words)
        dates = list(dict.fromkeys(mention.range for mention in mentions))
        return cls(text, span, today, words, frame, dates, cues_in(tokens) | ({"now"} if frame.acquires else set()))

    def reworded(self, text: str) -> "Statement":
        fresh = self.read(text, self.words.tokens(text), self.span, self.today, self.words)
        cues = self.cues | fresh.cues
        return replace(self, text=text, frame=fresh.frame, dates=fresh.dates, cues=cues, replaces=[*self.replaces])

    def trailing(self) -> "Statement | None":
        """The tail, read by itself."""
        return (
            self.read(self.tail, self.words.tokens(self.tail), self.span, self.today, self.words) if self.tail else None
        )


def cues_in(tokens: Iterable[Token]) -> set[str]:
    return {cue for token in tokens for cue in token.tags & _CUES}


def _mark_date(tokens: list[Token], mention: DateMention, today: date) -> None:
    """A date counts by its days, however it is written. One that only says when something changed does not count."""
    (start, end), (first, last) = mention.span, mention.range
    incidental = mention.relative and first <= today and any_has(tokens, "change", "now", "ended", "since")
    recent = any_has(tokens, "since") and today - _RECENT <= first and (mention.relative or first <= today)
    name = f"{first:%m-%d}" if first == last else f"{first}..{last}"
    for token in tokens:
        if start < token.end and token.start < end and not token.has("preposition", "article", "stop", "comma"):
            counts = token.has("kind:day") or (
                not incidental and (token.terms or token.has("past", "future", "passing"))
            )
            token.terms = (name,) if counts else ()
            token.tags |= {"date", "now"} if recent else {"date"}
