"""Reads a short answer together with its question, as the statement that it stands for."""

import re
from functools import cache
from typing import NamedTuple

from nightfold.language.extraction.clauses import Clause, is_clause, sentences
from nightfold.language.extraction.rewording import joined, said, trimmed
from nightfold.language.extraction.tokens import Token, any_has, terms
from nightfold.language.extraction.vocabulary import Vocabulary

_LONGEST_ANSWER = 8
_QUESTION_REACH = 400
_PUNCTUATION = " ,.!，。！~"


class _Forms(NamedTuple):
    offer: re.Pattern[str]
    hedge: re.Pattern[str]
    evasion: re.Pattern[str]
    yes: re.Pattern[str]
    no: re.Pattern[str]


@cache
def _forms(words: Vocabulary) -> _Forms:
    def opening(name: str) -> str:
        listed = sorted(words.lexicon["words"][name].replace("_", "\0").split(), key=len, reverse=True)
        return "(?:" + "|".join(listed).replace("\0", " ") + (r")\b" if words.spaced else r")[啊呀的哦]?(?!\w)")

    table = words.lexicon["answers"]
    patterns = table["offer"], table["hedge"], table["evasion"], opening("yes"), opening("no")
    return _Forms(*(re.compile(pattern, re.IGNORECASE) for pattern in patterns))


def last_question(text: str, words: Vocabulary) -> str | None:
    """The question that a turn leaves open, unless it only offers help or asks for approval."""
    text = text[-_QUESTION_REACH:]
    if "?" not in text and "？" not in text:
        return None
    asked = [sentence for sentence in sentences(words.tokens(text), words) if sentence and _asks(text, sentence)]
    for sentence in asked[-1:]:
        first = next(
            (c for c in sentence if c.mood != "statement" and not any_has(c.tokens, "condition")), sentence[-1]
        )
        if len(sentence) > 1 and not any_has(first.tokens, "ask", "request"):
            first = next((clause for clause in sentence if any_has(clause.tokens, "you")), first)
        question = said(text, trimmed(first.tokens))
        return None if _forms(words).offer.search(question) or not question else question
    return None


def _asks(text: str, sentence: list[Clause]) -> bool:
    tokens = [token for clause in sentence for token in clause.tokens]
    return bool(tokens) and text[tokens[-1].end :].lstrip()[:1] in {"?", "？"}


def statement_for(question: str, text: str, clauses: list[Clause], words: Vocabulary) -> tuple[str, int] | None:
    """The full statement, and how many of the opening clauses went into it."""
    forms = _forms(words)
    asked = words.tokens(question)
    personal = any_has(asked, "you") or any(token.word.startswith("you ") or token.has("request") for token in asked)
    own = question
    for pattern, replacement in words.lexicon["answers"]["persons"]:
        own = re.sub(rf"\b(?:{pattern})\b" if words.spaced else pattern, replacement, own, flags=re.IGNORECASE)
    opening = text[clauses[0].tokens[0].start :] if clauses[0].tokens else ""
    no, yes = forms.no.match(opening), forms.yes.match(opening)
    if (no or yes) and not forms.evasion.search(opening[:30]):
        rest = (
            [token for token in clauses[0].tokens if token.start >= clauses[0].tokens[0].start + len(yes[0])]
            if yes
            else []
        )
        if _is_answer(rest, words) and (filled := _filled(own, text, rest, words, fallback=False)):
            return filled, 1
        place = next((n for n, clause in enumerate(clauses[:2]) if n and _is_answer(clause.tokens, words)), 0)
        if not (place and not no and (filled := _filled(own, text, clauses[place].tokens, words, fallback=False))):
            closed = _closed(own, words, affirmed=not no) if personal or own != question else None
            return (closed, 0) if closed else None
        return filled, place + 1
    echo = set(terms(clauses[0].tokens))
    if (
        echo
        and echo <= set(terms(t for t in asked if t.has("verb")))
        and (closed := _closed(own, words, affirmed=not any_has(clauses[0].tokens, "negation")))
    ):
        return closed, 1
    place = next((n for n, clause in enumerate(clauses) if trimmed(clause.tokens)), 0)
    if clauses[place].mood != "statement" or not _is_answer(clauses[place].tokens, words):
        return None
    filled = _filled(own, text, clauses[place].tokens, words, fallback=personal or own != question)
    return (filled, place + 1) if filled else None


def _is_answer(tokens: list[Token], words: Vocabulary) -> bool:
    """A phrase with no subject and predicate of its own, or one that only points: "it's Lisbon"."""
    tokens = trimmed(tokens)
    if not 0 < len(tokens) <= _LONGEST_ANSWER or all(not token.terms or token.has("vague") for token in tokens):
        return False
    points = tokens[0].has("it", "other", "copula") and not any_has(tokens, "self")
    return (
        points
        or len(tokens) == 1
        or not is_clause(tokens, words)
        or not any_has(tokens, "self", "my", "copula", "have", "verb" if words.spaced else "self")
    )


def _closed(question: str, words: Vocabulary, *, affirmed: bool) -> str | None:
    if any_has(words.tokens(question), "ask") and words.spaced:
        return None
    for pattern, yes, no in words.lexicon["answers"]["closed"]:
        if match := re.fullmatch(pattern, question, re.IGNORECASE):
            return match.expand(yes if affirmed else no)
    return None


def _filled(question: str, text: str, tokens: list[Token], words: Vocabulary, *, fallback: bool) -> str | None:
    answer = said(text, trimmed(tokens))
    if _forms(words).evasion.search(answer):
        return None
    answer = _forms(words).hedge.sub("", answer).strip(_PUNCTUATION)
    for pattern, template in words.lexicon["answers"]["open"]:
        if match := re.fullmatch(pattern, question, re.IGNORECASE):
            before, after = match.expand(template.replace("{}", "\0")).split("\0")
            return _fitted(before, answer, after, words)
    asked = words.tokens(question)
    opens = any_has(asked, "ask") and not any_has(asked, "it", "other")
    return f"{question}: {answer}" if fallback and opens else None


def _fitted(before: str, answer: str, after: str, words: Vocabulary) -> str:
    """Say nothing twice: "I live in" and "in Lisbon", "34 years" and "years old"."""
    tokens, left = words.tokens(answer), words.tokens(before)
    if tokens and left and tokens[0].has("preposition") and left[-1].has("preposition") and words.spaced:
        before = before[: left[-1].start]
    if tokens and (right := words.tokens(after)) and right[0].word.startswith(tokens[-1].word):
        answer = answer[: tokens[-1].start]
    return joined(words, before, answer, after)
