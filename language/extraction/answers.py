"""Reads a short answer together with its question, as the statement that it stands for."""

import re
from functools import cache
from typing import NamedTuple

from nightfold.language.extraction.clauses import Clause, is_clause
from nightfold.language.extraction.moods import sentences
from nightfold.language.extraction.rewording import joined, said, trimmed
from nightfold.language.extraction.tokens import FINITE, Token, any_has, substance, terms
from nightfold.language.extraction.turn import Turn
from nightfold.language.extraction.vocabulary import Vocabulary

_LONGEST_ANSWER = 8
_LAST_QUESTION = re.compile(r"(?:(?![.!] )[^?？。！\n]){1,200}(?=[?？][^?？]*$)")
_QUESTION_REACH = 400
# Beyond this length a turn is a reply of its own, and its first words are seldom a bare answer.
_LONGEST_TURN = 100


class Answer(NamedTuple):
    text: str
    clauses: int
    """How many of the turn's opening clauses it takes the place of."""


class _Forms(NamedTuple):
    offer: re.Pattern[str]
    hedge: re.Pattern[str]
    evasion: re.Pattern[str]
    yes: re.Pattern[str]
    no: re.Pattern[str]


@cache
def _forms(words: Vocabulary) -> _Forms:
    def opening(name: str) -> str:
        listed = sorted(words.lexicon["words"][name].split(), key=len, reverse=True)
        return "(?:" + "|".join(listed).replace("_", " ") + (r")(?!\w)" if words.spaced else r"){1,3}(?!\w)")

    table = words.lexicon["answers"]
    patterns = table["offer"], table["hedge"], table["evasion"], opening("yes"), opening("no")
    return _Forms(*(re.compile(pattern, re.IGNORECASE) for pattern in patterns))


def answer_to(asker: Turn, text: str, clauses: list[Clause], words: Vocabulary) -> Answer | None:
    """The statement that the turn's first sentence makes as an answer, if it is one."""
    if not 0 < len(clauses[0].tokens) <= _LONGEST_ANSWER or clauses[0].mood in {"question", "supposition"}:
        return None
    forms, opening = _forms(words), text[clauses[0].tokens[0].start :][:_LONGEST_TURN]
    yes, no = forms.yes.match(opening), forms.no.match(opening)
    if not (yes or no or len(text) <= _LONGEST_TURN) or forms.evasion.search(said(text, clauses[0].tokens)):
        return None
    if not (asked := _last_question(asker.text, words)):
        return None
    question = _Question(asked, text, words, asker.speaker)
    if not yes and not no:
        return question.echoed(clauses[0]) or question.filled_by(clauses)
    if yes:
        after_yes = [token for token in clauses[0].tokens if token.start >= clauses[0].tokens[0].start + yes.end()]
        if not no and (filled := question.filled_by([Clause(after_yes, None), *clauses[1:2]], by_rule=True)):
            return filled
    return question.closed(affirmed=not no, clauses=0)


def _last_question(text: str, words: Vocabulary) -> str | None:
    """The question that a turn leaves open, unless it only offers help or asks for approval."""
    text = text[-_QUESTION_REACH:]
    if ("?" not in text and "？" not in text) or not (match := _LAST_QUESTION.search(text)):
        return None
    text = match[0] + "?"
    *_, clauses = [], *sentences(words.tokens(text), words)
    asking = [clause for clause in clauses if clause.mood in {"question", "request", "instruction"}]
    question = said(text, trimmed(asking[0].tokens)) if asking else ""
    return question if question and not _forms(words).offer.search(question) else None


class _Question:
    """A question, turned into the first person."""

    def __init__(self, asked: str, reply: str, words: Vocabulary, asker: str | None) -> None:
        self._reply, self._words, self._asker = reply, words, (asker or "").casefold()
        self._text = asked
        for pattern, replacement in words.lexicon["answers"]["persons"]:
            pattern = rf"\b(?:{pattern})\b" if words.spaced else pattern
            self._text = re.sub(pattern, replacement, self._text, flags=re.IGNORECASE)
        self._personal = self._text != asked
        self._tokens = words.tokens(self._text)
        if any_has(self._tokens[:1], *FINITE):
            self._text = self._text[:1].lower() + self._text[1:]

    def closed(self, *, affirmed: bool, clauses: int) -> Answer | None:
        if not self._personal or (self._words.spaced and any_has(self._tokens, "ask")):
            return None
        for pattern, yes, no in self._words.lexicon["answers"]["closed"]:
            if (match := re.fullmatch(pattern, self._text, re.IGNORECASE)) and (form := yes if affirmed else no):
                return Answer(match.expand(form), clauses)
        return None

    def echoed(self, clause: Clause) -> Answer | None:
        """Chinese says yes or no by repeating the question's verb."""
        echo = set(terms(clause.tokens))
        if not echo or not echo <= set(terms(token for token in self._tokens if token.has("verb"))):
            return None
        return self.closed(affirmed=not any_has(clause.tokens, "negation"), clauses=1)

    def filled_by(self, clauses: list[Clause], *, by_rule: bool = False) -> Answer | None:
        place = next((n for n, clause in enumerate(clauses) if trimmed(clause.tokens)), 0)
        tokens = trimmed(clauses[place].tokens)
        if len(tokens) > 2 and tokens[-2].has("self") and tokens[-1].has("wish"):
            tokens = tokens[:-2]  # "3.11 I think".
        chosen = self._chosen(said(self._reply, tokens))
        if not chosen and (clauses[place].mood not in {"statement", "instruction"} or not self._is_answer(tokens)):
            return None
        answer = chosen or _forms(self._words).hedge.sub("", said(self._reply, tokens))
        for pattern, template in self._words.lexicon["answers"]["open"]:
            if answer and (match := re.fullmatch(pattern, self._text, re.IGNORECASE)):
                before, after = match.expand(template.replace("{}", "\0")).split("\0")
                return Answer(_fitted(before, answer, after, self._words), place + 1)
        # With no rule for its form, the question itself has to serve as the label.
        alone = place == len(clauses) - 1 and not self._reply[tokens[-1].end :].strip(" .!。！")
        opens = any_has(self._tokens, "ask") and not any_has(self._tokens, "it", "other")
        return (
            Answer(f"{self._text}: {answer}", place + 1) if alone and opens and self._personal and not by_rule else None
        )

    def _chosen(self, answer: str) -> str:
        """The option that "the second one" points to."""
        table = self._words.lexicon["answers"]
        place = next(
            (n for n, pattern in enumerate(table["ordinals"]) if re.fullmatch(pattern, answer, re.IGNORECASE)), None
        )
        options = re.search(table["options"], self._text, re.IGNORECASE)
        return options[place + 1] if options and place is not None else ""

    def _is_answer(self, tokens: list[Token]) -> bool:
        """A phrase with no subject and predicate of its own, or one that only points: "it's Lisbon"."""
        if len(tokens) > _LONGEST_ANSWER or not substance(tokens) or any_has(tokens, "you"):
            return False
        if self._asker.startswith(tokens[0].word):
            return False  # "Thanks, Sam" names whom it is said to.
        points = tokens[0].has("it", "other", "copula") and not any_has(tokens, "self")
        sentence = any_has(tokens, "self", "my", "copula", "have") or (self._words.spaced and any_has(tokens, "verb"))
        return points or len(tokens) == 1 or not sentence or not is_clause(tokens, self._words)


def _fitted(before: str, answer: str, after: str, words: Vocabulary) -> str:
    """Say nothing twice: "I live in" and "in Lisbon", "34 years" and "years old"."""
    tokens, left, right = words.tokens(answer), words.tokens(before), words.tokens(after)
    if tokens and left and tokens[0].has("preposition") and left[-1].has("preposition") and words.spaced:
        before = before[: left[-1].start]
    if len(tokens) > 1 and right and right[0].word.startswith(tokens[-1].word):
        answer = answer[: tokens[-1].start]
    return joined(words, before, answer, after)
