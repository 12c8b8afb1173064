"""The words of a turn that a block shows: whole sentences, without greetings and without what is outdated."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

from nightfold.language.cues import is_small_talk, names_allergy
from nightfold.language.cuts import FORGOTTEN
from nightfold.query.block.template import own_words
from nightfold.query.excerpts import GAP, excerpt
from nightfold.query.hits import matched_terms
from nightfold.query.mirror import Mirror
from nightfold.schemas.memories import Memory, Status
from nightfold.schemas.stored import StoredMemory

Span = tuple[int, int]

# A full stop ends no sentence after an initial, a title or an ordinal.
_SENTENCE_END = re.compile(
    r"""(?:(?<!\b\w)(?<!\b\d\d)(?<!\b[DMS][rst])(?<!\bMrs)\.|[!?…])["'”’)]?\s+|[。！？]+["”」）]?\s*|\n\s*"""
)
_FORGOTTEN = re.compile(re.escape(FORGOTTEN) + " *")
_OMITTED = re.compile(r"\0[\0\W]*")
# What a sentence is worth beside the rarity of the query's terms in it.
_FOCUS, _STATES_FACT = 100, 1
_LONGEST_SENTENCE, _LONGEST_GREETING = 400, 60


@dataclass(slots=True)
class _Sentence:
    place: int
    text: str
    worth: float
    matches: bool
    """It holds a term of the query, or a fact that was found."""

    @property
    def asks(self) -> bool:
        return self.text.endswith(("?", "？"))


class Passage:
    """One turn, and those of its facts that a search found. Made under the mirror's lock."""

    def __init__(self, mirror: Mirror, row: int, shown_elsewhere: Collection[int], now: datetime) -> None:
        self.turn = mirror.memory(row)
        self.focus: set[int] = set()
        self.warns = False
        """What it says of an allergy is in focus too."""
        self._names = [*mirror.speakers, *mirror.own_names.values()]
        self._text = self.turn.text[: mirror.columns.spoken.item(row) or None]
        self._terms = set(mirror.terms(row))
        self.facts: dict[int, Memory] = {}
        """Those that are current."""
        self._omitted: list[Span] = []
        if mirror.columns.lapses_at[row] <= now.timestamp():
            self._omitted += StoredMemory.model_validate_json(mirror.body(row)).for_today
        for fact_row in mirror.facts_of.get(row, ()):
            fact = mirror.memory(fact_row)
            if fact.status == Status.WITHDRAWN or fact.has_expired(now) or not (span := span_of(fact)):
                continue
            if mirror.replaced_at(fact_row) < math.inf or mirror.heir(fact_row, -math.inf) in shown_elsewhere:
                self._omitted.append(span)
            else:
                self.facts[fact_row] = fact

    def holds(self, fact: int) -> bool:
        """A fact that an LLM has reworded stands by itself."""
        return fact in self.facts and self._words_at(fact) in self.facts[fact].text

    def facts_on(self, terms: Collection[str]) -> list[Memory]:
        """Those in focus. Of a turn that was found as a whole, those with any of the terms, or else all."""
        if self.focus:
            return [self.facts[row] for row in sorted(self.focus)]
        facts = list(self.facts.values())
        return [fact for fact in facts if matched_terms(fact.text, terms)] or facts

    def states(self, terms: Collection[str]) -> bool:
        """It has a fact with any of the terms."""
        return any(matched_terms(fact.text, terms) for fact in self.facts.values())

    def is_question(self, rarities: Mapping[str, float]) -> bool:
        """What matches best in it is a question."""
        sentences = self._sentences(rarities)
        return bool(sentences) and max(sentences, key=lambda sentence: sentence.worth).asks

    def best_match(self, rarities: Mapping[str, float]) -> str:
        """The sentence that matches best, if any does."""
        matching = [sentence for sentence in self._sentences(rarities) if sentence.matches]
        return max(matching, key=lambda sentence: sentence.worth).text if matching else ""

    def words(self, rarities: Mapping[str, float], length: int, *, questions: bool = False) -> str:
        """Empty if it has nothing to say. Questions that do not match are left out, unless `questions`."""
        sentences = self._sentences(rarities)
        # Without what was cut out, a turn may have nothing left to say on the matter.
        if self._omitted and rarities and not any(sentence.matches for sentence in sentences):
            return ""
        if not questions:
            sentences = [sentence for sentence in sentences if sentence.matches or not sentence.asks] or sentences
        if not sentences:
            return " ".join(filter(None, (item.caption or item.name for item in self.turn.attachments)))
        chosen = _best(sentences, length)
        pieces = [excerpt(sentence.text, rarities, max(length, _LONGEST_SENTENCE)) for sentence in chosen]
        gaps = [f" {GAP} " if later.place > earlier.place + 1 else " " for earlier, later in pairwise(chosen)]
        text = "".join(piece + gap for piece, gap in zip(pieces, [*gaps, ""], strict=True))
        return self._lead(text) + text + f" {GAP}" * (chosen[-1] is not sentences[-1] and not text.endswith(GAP))

    def _sentences(self, rarities: Mapping[str, float]) -> list[_Sentence]:
        text = self._text
        for start, end in self._omitted:
            text = text[:start] + "\0" * (end - start) + text[end:]
        spans = {row: span for row, fact in self.facts.items() if (span := span_of(fact))}
        ends = [found.end() for found in _SENTENCE_END.finditer(self._text)]
        sentences, matches = [], not self._terms.isdisjoint(rarities)
        for place, (start, end) in enumerate(pairwise([0, *ends, len(text)])):
            words = _FORGOTTEN.sub(f"{GAP} ", _OMITTED.sub(GAP, text[start:end])).strip()
            facts = {row for row, (first, last) in spans.items() if first < end and last > start}
            in_focus = bool(facts & self.focus) or (self.warns and names_allergy(words))
            worth = (
                sum(map(rarities.__getitem__, matched_terms(words, rarities) if matches else ())) + _FOCUS * in_focus
            )
            is_remnant = "\0" in text[start:end] and not worth
            if facts or not (is_remnant or (len(words) <= _LONGEST_GREETING and is_small_talk(words, self._names))):
                sentences.append(_Sentence(place, words, worth + _STATES_FACT * bool(facts), worth > 0))
        return sentences

    def _words_at(self, fact: int) -> str:
        return self._text[slice(*span_of(self.facts[fact]) or (0, 0))].strip()

    def _lead(self, shown: str) -> str:
        """A fact such as "(Which city?) Lisbon." begins with what its turn leaves unsaid."""
        for row in sorted(self.facts):
            lead, found, _ = own_words(self.facts[row]).rpartition(self._words_at(row) or "\0")
            if found and found in shown and lead.startswith("(") and lead.strip("() ") not in shown:
                return lead
        return ""


def sentences_around(text: str, span: Span) -> Span:
    ends = [0, *(found.end() for found in _SENTENCE_END.finditer(text)), len(text)]
    return max(end for end in ends if end <= span[0]), min(end for end in ends if end >= span[1])


def span_of(fact: Memory) -> Span | None:
    return next((source.span for source in fact.own_sources() if source.span), None)


def _best(sentences: list[_Sentence], length: int) -> list[_Sentence]:
    """The worthiest that fit, and then those around the best. A fact that was found is never left out."""
    best = max(sentences, key=lambda sentence: sentence.worth)

    def order(sentence: _Sentence) -> tuple[float, float]:
        # An answer follows the words that announce it more often than it precedes them.
        return -sentence.worth, abs(sentence.place - best.place - 0.25)

    chosen, places = [], set[int]()
    for sentence in sorted(sentences, key=order):
        stands_alone = sentence.worth > 0 or not places.isdisjoint((sentence.place - 1, sentence.place + 1))
        if sentence is best or sentence.worth >= _FOCUS or (len(sentence.text) <= length and stands_alone):
            chosen.append(sentence)
            places.add(sentence.place)
            length -= len(sentence.text)
    return sorted(chosen, key=lambda sentence: sentence.place)
