"""Cuts tokens into clauses, and tells a statement from a question, a request and a supposition."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from nightfold.language.extraction.tokens import FINITE, NEEDS, PRONOUNS, Token, any_has, lead
from nightfold.language.extraction.vocabulary import Vocabulary

Mood = Literal["statement", "question", "request", "instruction", "supposition"]

_SEPARATORS = "comma", "colon", "and", "joint", "because"
_LONGEST_LABEL = 5


@dataclass(slots=True)
class Clause:
    tokens: list[Token]
    joint: Token | None
    """What ties it to the clause before. None at the start of a sentence."""
    mood: Mood = "statement"
    forced: bool = False
    """The speaker asked for it to be remembered."""


def sentences(tokens: list[Token], words: Vocabulary) -> Iterator[list[Clause]]:
    start = 0
    for place, token in enumerate(tokens):
        if token.has("question") or (token.has("stop") and not _is_abbreviation(tokens, place, words)):
            if place > start:
                yield _clauses(tokens[start:place], words, asked=token.has("question"))
            start = place + 1
    if start < len(tokens):
        yield _clauses(tokens[start:], words, asked=False)


def _is_abbreviation(tokens: list[Token], place: int, words: Vocabulary) -> bool:
    if tokens[place].word != "." or not 0 < place < len(tokens) - 1:
        return False
    before, after = tokens[place - 1], tokens[place + 1]
    ordinal = words.grammar.get("ordinal_dot") and before.word.isdigit() and len(before.word) < 3
    return before.has("title") or bool(ordinal and not after.has(*PRONOUNS, "request", "article", "filler"))


def _clauses(tokens: list[Token], words: Vocabulary, *, asked: bool) -> list[Clause]:
    clauses: list[Clause] = []
    for piece in _pieces(tokens, words):
        if clauses and piece.joint and _belongs_to(clauses[-1], piece, words):
            clauses[-1].tokens += [piece.joint, *piece.tokens]
        else:
            clauses.append(piece)
    _set_moods(clauses, words, asked=asked)
    return clauses


def _pieces(tokens: list[Token], words: Vocabulary) -> Iterator[Clause]:
    piece = Clause([], None)
    for place, token in enumerate(tokens):
        if token.has(*_SEPARATORS):
            if piece.tokens:
                yield piece
            keeps_joint = not piece.tokens and piece.joint and token.has("comma")
            piece = Clause([], piece.joint if keeps_joint else token if place else None)
        elif piece.tokens and _opens_clause(tokens, place, piece.tokens, words):
            yield piece
            piece = Clause([token], None)
        else:
            piece.tokens.append(token)
    if piece.tokens:
        yield piece


def _opens_clause(tokens: list[Token], place: int, before: list[Token], words: Vocabulary) -> bool:
    """Whether a new clause begins here with no punctuation, as in "im vegan what can i cook"."""
    token, following = tokens[place], tokens[place + 1 : place + 4]
    if not token.has("request", "ask", "condition", "please", "self") or not any(t.terms for t in before[-6:]):
        return False
    if any_has(before[:3], "ask", "request", "condition", "subordinate"):
        return False
    if token.has("ask") and words.spaced:
        return any_has(following[:1], *FINITE) or any_has(following, "request")
    if token.has("self"):
        # "thanks for that i live in york", but not "the town i live in".
        glued = bool(following) and following[0].start == token.start
        closed = glued or (before[-1].has("vague", "me", "filler", "kind:number") and not before[-1].has("verb"))
        complete = not words.verb_last and any_has(before[:8], *FINITE, "self", "it", "you")
        return closed and complete and not before[-1].has("wish", "subordinate", "it", "reported", "preposition")
    return token.has("request") or (bool(following) and token.has("condition", "please") and words.spaced)


def _belongs_to(clause: Clause, piece: Clause, words: Vocabulary) -> bool:
    assert piece.joint is not None
    before = clause.tokens[:40]
    if any_has(before, "remember") and not any(token.terms for token in before if not token.has("remember")):
        return False
    if piece.joint.has("colon"):
        label = [token for token in before if token.terms]
        return 0 < len(label) <= _LONGEST_LABEL and not any_has(before, "self") and not is_clause(piece.tokens, words)
    if piece.joint.has("and"):
        return not is_clause(piece.tokens, words) or _is_unfinished(before, words)
    if piece.joint.has("comma"):
        opens = before[0].has("subordinate") and not before[0].has("condition") and not any_has(before, "comma")
        closes = piece.tokens[0].has("subordinate") and not piece.tokens[0].has("condition")
        return closes or (opens and not any_has(before[1:2], *FINITE, "request"))
    return False


def _is_unfinished(tokens: list[Token], words: Vocabulary) -> bool:
    """The "my wife" of "my wife and I live in York", or the first item of a list that precedes its verb."""
    if any(token.has(*FINITE) or _is_predicate(token, words) for token in tokens):
        return False
    return not words.spaced or (len(tokens) < 4 and tokens[-1].has("person", "partner", "me", "self"))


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
    return token.has("verb", "command", "wish") or token.lemma in words.rules or token.has("change", "maybe_past")


def _set_moods(clauses: list[Clause], words: Vocabulary, *, asked: bool) -> None:
    forced = supposing = False
    standing = any(any_has(c.tokens, "standing") and not any(t.terms for t in c.tokens) for c in clauses)
    for place, clause in enumerate(clauses):
        forced = clause.forced = _strip_reminder(clause, words, asked=asked) or forced
        clause.mood = _mood(clause.tokens, words, standing=standing)
        if clause.mood == "supposition" and any_has(clause.tokens, "condition", "supposition"):
            # What follows an opening "if" depends on it. A closing one, "… if you need it", takes nothing back.
            supposing = not any_has(clause.tokens, "you") or any_has(clause.tokens, "self", "supposition")
        elif supposing and clause.mood == "statement" and not (clause.joint and clause.joint.has("joint")):
            clause.mood = "supposition"
        elif place and clause.mood == "statement" and _continues(clauses[place - 1], clause, words):
            clause.mood = clauses[place - 1].mood
    if asked and clauses and all(clause.mood == "statement" for clause in clauses):
        clauses[-1].mood = "question"


def _continues(before: Clause, clause: Clause, words: Vocabulary) -> bool:
    if before.mood in {"statement", "instruction"} or not clause.joint or any_has(clause.tokens, "self", "my"):
        return False
    return clause.joint.has("and", "colon") or not (is_clause(clause.tokens, words) or any_has(clause.tokens, *NEEDS))


def _strip_reminder(clause: Clause, words: Vocabulary, *, asked: bool) -> bool:
    for place, token in enumerate(clause.tokens[:4]):
        if token.has("remember"):
            rest = clause.tokens[place + 1 :]
            if any_has(rest[:1], "ask", "to") or any_has(clause.tokens[place:][-1:], "final_ask", "ask"):
                return False
            clause.tokens = rest
            return True
        polite = (token.has("request") and not asked) or token.word in words.lexicon["grammar"].get("polite", ())
        if not (polite or token.has("please", "filler", "adverb", "addition")):
            break
    return False


def _mood(tokens: list[Token], words: Vocabulary, *, standing: bool) -> Mood:
    rest = tokens[lead(tokens) :]
    if not rest:
        return "statement"
    if any_has(tokens, "supposition") and (rest[0].has("supposition") or not words.spaced):
        return "supposition"
    if rest[0].has("condition") or (not words.spaced and any_has(tokens, "condition")):
        return "supposition"
    if _is_question(tokens, rest, words):
        return "question"
    if _is_instruction(tokens, rest, words, standing=standing):
        return "instruction"
    if rest[0].has("request") or any_has(tokens, "please") or (rest[0].has("command") and _commands(rest, words)):
        return "request"
    return "supposition" if any_has(tokens, "unreal") else "statement"


def _is_question(tokens: list[Token], rest: list[Token], words: Vocabulary) -> bool:
    if words.grammar.get("asks_in_place"):
        return any_has(tokens, "ask") or (
            len(tokens) > 1 and tokens[-1].has("final_ask") and not tokens[-1].has("filler")
        )
    if rest[0].has("ask"):
        return not (rest[0].has("subordinate") and any_has(rest[1:2], "self", "my", "you"))
    opening = next((place for place, token in enumerate(tokens) if not token.has("filler")), 0)
    first, second = tokens[opening], tokens[opening + 1 : opening + 2]
    if words.verb_last:
        return first.has(*FINITE, "verb", "wish") and any_has(second, "self", "you")
    return first.has("copula", "auxiliary") and any_has(second, *PRONOUNS)


def _commands(rest: list[Token], words: Vocabulary) -> bool:
    """ "Use tabs" commands and "use vim mostly" does not; where only the meaning tells, it is left to the head."""
    if any_has(rest[1:4], "copula", "self") and not any_has(rest[1:2], "me", "it"):
        return False
    if rest[0].has("past", "gerund", "third_person", "maybe_past", "maybe_gerund", "maybe_third_person", "copula"):
        return False
    return not rest[0].has("verb") or (words.spaced and any_has(rest[1:2], "me", "it", "article", "indefinite", "you"))


def _is_instruction(tokens: list[Token], rest: list[Token], words: Vocabulary, *, standing: bool) -> bool:
    """A request that is meant to outlast this conversation."""
    verb = next((token for token in rest if token.terms or token.has("command", "copula", "self", "my")), rest[0])
    styled = any_has(tokens, "style", "kind:spelling", "kind:units")
    addressed = any_has(tokens, "please", "you") or rest[0].has("request")
    if verb.has("self", "my") or (any_has(tokens, "self") and words.spaced and not any_has(tokens, "standing")):
        return False
    if verb.has("past", "gerund", "maybe_past", "maybe_gerund") and not verb.has("style"):
        return False
    if any(rule.attribute == "nickname" for rule in words.rules.get(verb.lemma, ())):
        return verb.has("command") and (any_has(rest[1:3], "me") or not words.spaced)
    commanded = verb.has("command") and not verb.has("copula") and not any_has(rest[1:4], "copula")
    if standing or any_has(tokens, "standing"):
        return (commanded and (words.spaced or styled or not verb.has("verb"))) or styled or any_has(tokens, "please")
    about_this = any_has(tokens, "it", "passing", "indefinite", "article" if not words.verb_last else "it")
    return styled and not about_this and (commanded or addressed or rest[0].has("negation"))
