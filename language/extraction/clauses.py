"""Cuts a sentence into clauses, as people type them: with commas, with conjunctions, or with nothing between."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from nightfold.language.extraction.tokens import FINITE, NEEDS, PRONOUNS, Token, any_has, lead
from nightfold.language.extraction.vocabulary import Vocabulary

Mood = Literal["statement", "question", "request", "instruction", "supposition"]

_SEPARATORS = frozenset({"comma", "colon", "and", "joint", "because"})
_OPENERS = frozenset({"request", "ask", "condition", "please", "self"})
_LONGEST_LABEL = 5
# Only a clause's start is looked at again, so that a text with no full stop takes linear time.
_REACH = 40


@dataclass(slots=True)
class Clause:
    tokens: list[Token]
    joint: Token | None
    """What ties it to the clause before. None at the start of a sentence."""
    mood: Mood = "statement"
    forced: bool = False
    """The speaker asked for it to be remembered."""


def ends_sentence(tokens: list[Token], place: int, words: Vocabulary) -> bool:
    """Whether this full stop is one, unlike those in "Dr. Rowe" and "26. Juni"."""
    if tokens[place].word != "." or not 0 < place < len(tokens) - 1:
        return True
    before, after = tokens[place - 1], tokens[place + 1]
    ordinal = words.grammar.get("ordinal_dot") and before.word.isdigit() and len(before.word) < 3
    return not before.has("title") and not (ordinal and not after.has(*PRONOUNS, "request", "article", "filler"))


def split_clauses(tokens: list[Token], words: Vocabulary) -> list[Clause]:
    clauses: list[Clause] = []
    for piece in _pieces(tokens, words):
        if clauses and piece.joint and _belongs_to(clauses[-1].tokens[:_REACH], piece.joint, piece.tokens, words):
            clauses[-1].tokens += [piece.joint, *piece.tokens]
        else:
            clauses.append(piece)
    return clauses


def _pieces(tokens: list[Token], words: Vocabulary) -> Iterator[Clause]:
    piece = Clause([], None)
    for place, token in enumerate(tokens):
        if not _SEPARATORS.isdisjoint(token.tags) and not _grades(tokens, place):
            if piece.tokens:
                yield piece
            keeps_joint = not piece.tokens and piece.joint and token.has("comma")
            piece = Clause([], piece.joint if keeps_joint else token if place else None)
        elif piece.tokens and (
            (not _OPENERS.isdisjoint(token.tags) and _opens_clause(tokens, place, piece.tokens, words))
            or (not words.spaced and _runs_into_question(tokens, place, words))
        ):
            yield piece
            piece = Clause([token], None)
        else:
            piece.tokens.append(token)
    if piece.tokens:
        yield piece


def _grades(tokens: list[Token], place: int) -> bool:
    """The "so" of "so important", which joins nothing."""
    after = tokens[place + 1 : place + 2]
    return tokens[place].has("degree") and any(
        t.has("vague", "adverb") or (t.terms and not t.has("known")) for t in after
    )


def _opens_clause(tokens: list[Token], place: int, before: list[Token], words: Vocabulary) -> bool:
    """Whether a new clause begins here with no punctuation, as in "im vegan what can i cook"."""
    token, following = tokens[place], tokens[place + 1 : place + 4]
    if not any(t.terms for t in before[-6:]) or any_has(before[:3], "ask", "request", "condition", "subordinate"):
        return False
    if token.has("ask"):
        if not words.spaced:
            return token.has("request") and is_clause(before[-12:], words)
        return any_has(following[:1], *FINITE) or any_has(following, "request")
    if token.has("self"):
        # "that sounds good i live in york", but not "the town i live in".
        contracted = bool(following) and following[0].start == token.start
        closed = contracted or (before[-1].has("vague", "me", "filler", "kind:number") and not before[-1].has("verb"))
        complete = not words.verb_last and any_has(before[:8], *FINITE, "self", "it", "you")
        return closed and complete and not before[-1].has("wish", "subordinate", "ask", "it", "reported", "preposition")
    if token.has("please") and words.verb_last and words.spaced:
        # "Bitte" stands in the middle of its own clause.
        return (
            bool(following) and not any_has(before[lead(before) :][:1], "command") and any_has(before, "self", *FINITE)
        )
    return token.has("request") or (bool(following) and words.spaced)


def _belongs_to(before: list[Token], joint: Token, piece: list[Token], words: Vocabulary) -> bool:
    if any_has(before, "remember") and not any(token.terms for token in before if not token.has("remember")):
        return False
    if joint.has("colon"):
        label = [token for token in before if token.terms]
        return 0 < len(label) <= _LONGEST_LABEL and not any_has(before, "self") and not is_clause(piece, words)
    if joint.has("and"):
        return not is_clause(piece, words) or _is_unfinished(before, words)
    if not joint.has("comma"):
        return False
    if len(piece) == 1 and piece[0].has("please") and not any_has(before, "self", "my"):
        return True
    asks = piece[0].has("ask") and any_has(piece[1:3], *FINITE, "request")
    if piece[0].has("subordinate") and not piece[0].has("condition") and not asks:
        return True
    opens = before[0].has("subordinate") and not before[0].has("condition") and not any_has(before, "comma")
    return opens and not any_has(before[1:2], *FINITE, "request")


def _is_unfinished(tokens: list[Token], words: Vocabulary) -> bool:
    """The "my wife" of "my wife and I live in York", or the first item of a list that precedes its verb."""
    if any_has(tokens, *FINITE) or (len(tokens) > 1 and any(_is_predicate(token, words) for token in tokens)):
        return False
    return not words.spaced or (len(tokens) < 4 and bool(tokens[-1].terms or tokens[-1].has("me", "self")))


def is_clause(tokens: Sequence[Token], words: Vocabulary) -> bool:
    """Whether it has a predicate of its own, unlike the next item of a list."""
    rest = tokens[lead(tokens) :]
    if not rest:
        return False
    if any_has(rest, *FINITE, "self", "ask", "request", "ended", "supposition", "condition"):
        return True
    if words.verb_last or rest[0].has("my", "other", "it", "you", "negation"):
        return any(_is_predicate(token, words) for token in rest)
    if rest[0].has("gerund"):
        return any_has(rest, "now") or (any_has(rest[1:2], "preposition") and rest[0].lemma in words.rules)
    return (len(rest) > 1 and _is_predicate(rest[0], words)) or any_has(rest[1:3], "third_person", "change")


def _is_predicate(token: Token, words: Vocabulary) -> bool:
    return token.has("verb", "command", "wish", "change", "ended", "maybe_past") or token.lemma in words.rules


def _runs_into_question(tokens: list[Token], place: int, words: Vocabulary) -> bool:
    """A need ends its clause in Chinese, so what follows it is the next: 我乳糖不耐受早餐能喝啥."""
    last = tokens[place - 1]
    need = last.has(*NEEDS) or any(rule.attribute == "allergy" for rule in words.rules.get(last.lemma, ()))
    return (
        need
        and bool(tokens[place].terms or tokens[place].has("auxiliary"))
        and any_has(tokens[place + 1 : place + 9], "ask")
    )
