"""Tells a statement from a question, a one-off request, a standing instruction and a supposition."""

from collections.abc import Iterator

from nightfold.language.extraction.clauses import Clause, Mood, ends_sentence, is_clause, split_clauses
from nightfold.language.extraction.tokens import FINITE, NEEDS, PRONOUNS, Token, any_has, lead
from nightfold.language.extraction.vocabulary import Vocabulary

_ENDS = frozenset({"stop", "question"})
_INFLECTED = "past", "gerund", "third_person", "maybe_past", "maybe_gerund", "maybe_third_person"
_STYLE = "style", "kind:spelling", "kind:units"


def sentences(tokens: list[Token], words: Vocabulary) -> Iterator[list[Clause]]:
    """Each sentence's clauses, with their moods."""
    start = 0
    for place, token in enumerate(tokens):
        if not _ENDS.isdisjoint(token.tags) and ends_sentence(tokens, place, words):
            if place > start:
                yield _with_moods(split_clauses(tokens[start:place], words), words, asked=token.has("question"))
            start = place + 1
    if start < len(tokens):
        yield _with_moods(split_clauses(tokens[start:], words), words, asked=False)


def _with_moods(clauses: list[Clause], words: Vocabulary, *, asked: bool) -> list[Clause]:
    forced = supposing = False
    standing = any(any_has(c.tokens, "standing") and not any(token.terms for token in c.tokens) for c in clauses)
    for place, clause in enumerate(clauses):
        forced = clause.forced = _strip_reminder(clause, words, asked=asked) or forced
        clause.mood = _mood(clause.tokens, words, standing=standing)
        if not place and any_has(clause.tokens[:1], "inverts"):
            clause.mood = "question"
        if clause.mood == "supposition" and any_has(clause.tokens, "condition", "supposition"):
            # What follows "if I" depends on it. An "if you need it" takes nothing back.
            supposing = not any_has(clause.tokens, "you") or any_has(clause.tokens, "self", "supposition")
        elif supposing and clause.mood == "statement" and not (clause.joint and clause.joint.has("joint")):
            clause.mood = "supposition"
        elif place and clause.mood == "statement" and _continues(clauses[place - 1], clause, words):
            clause.mood = clauses[place - 1].mood
        elif place and clause.mood == "request" and _is_also_past(clauses[place - 1], clause):
            clause.mood = "statement"
    if asked and clauses and all(clause.mood == "statement" for clause in clauses):
        clauses[-1].mood = "question"
    return clauses


def _continues(before: Clause, clause: Clause, words: Vocabulary) -> bool:
    if before.mood in {"statement", "instruction"} or not clause.joint or any_has(clause.tokens, "self", "my"):
        return False
    return clause.joint.has("and", "colon") or not (is_clause(clause.tokens, words) or any_has(clause.tokens, *NEEDS))


def _is_also_past(before: Clause, clause: Clause) -> bool:
    """The "put" of "sold the van and put a bike in its place" is no command."""
    told = before.mood == "statement" and any_has(before.tokens, "past", "maybe_past", "ended")
    return told and bool(clause.joint and clause.joint.has("and")) and any_has(clause.tokens[:1], "same_in_past")


def _strip_reminder(clause: Clause, words: Vocabulary, *, asked: bool) -> bool:
    """Takes "please remember that" off the clause. "Do you remember" and "remember to" are something else."""
    for place, token in enumerate(clause.tokens[:4]):
        if token.has("remember"):
            rest = clause.tokens[place + 1 :]
            if any_has(rest[:1], "ask", "to") or any_has(rest[-1:], "final_ask", "ask"):
                return False
            clause.tokens = rest
            return True
        polite = token.word in words.grammar["polite"] or (token.has("request") and not asked and not words.spaced)
        if not (polite or token.has("please", "filler", "adverb", "addition")):
            break
    return False


def _mood(tokens: list[Token], words: Vocabulary, *, standing: bool) -> Mood:
    rest = tokens[lead(tokens) :]
    if not rest:
        return "statement"
    if any_has(rest[:1] if words.spaced else tokens, "supposition", "condition"):
        return "supposition"
    if _is_question(tokens, rest, words):
        return "question"
    standing = standing or any_has(tokens, "standing")
    if (standing or any_has(tokens, *_STYLE, "command")) and _is_instruction(tokens, rest, words, standing=standing):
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
    if first.has("asks_first"):
        return True
    if words.verb_last:
        return any_has(second, "anyone") or (first.has(*FINITE, "verb", "wish") and any_has(second, "self", "you"))
    if first.has("past") and any_has(second, "my") and not any_has(tokens[opening + 2 :], "verb", "light", "have"):
        return False  # "Did my degree in Graz".
    return first.has("copula", "auxiliary") and any_has(second, *PRONOUNS)


def _commands(rest: list[Token], words: Vocabulary) -> bool:
    """Whether its first verb is an imperative. "Use vim mostly" need not be, and is left to the head."""
    if rest[0].has(*_INFLECTED, "copula") or (
        any_has(rest[1:4], "copula", "self") and not any_has(rest[1:2], "me", "it")
    ):
        return False
    if any_has(rest[-1:], "completed") and any_has(rest, "change"):
        return False
    return not rest[0].has("verb") or (words.spaced and any_has(rest[1:2], "me", "it", "article", "indefinite", "you"))


def _is_instruction(tokens: list[Token], rest: list[Token], words: Vocabulary, *, standing: bool) -> bool:
    """Whether it is a request that is meant to outlast this conversation."""
    verb = next((token for token in rest if token.terms or token.has("command", "copula", "self", "my", "it")), rest[0])
    if standing and words.spaced and (rest[0].has("directs") or tokens[0].has("about_replies")):
        return not any_has(tokens, "ask") and not any_has(rest[1:], "past")
    if verb.has("self", "my", "it") or (verb.has(*_INFLECTED) and not verb.has(*_STYLE)):
        return False
    if words.spaced and any_has(tokens, "self") and not standing:
        return False
    if any(rule.attribute == "nickname" for rule in words.rules.get(verb.lemma, ())):
        return verb.has("command") and (any_has(rest[1:3], "me") or not words.spaced)
    styled = any_has(tokens, *_STYLE)
    commanded = verb.has("command") and not verb.has("copula") and not any_has(rest[1:4], "copula")
    addressed = any_has(tokens, "please", "you") or rest[0].has("request")
    if standing:
        # Where the verb may come last, only the address tells "nie Koriander vorschlagen" from a habit.
        directs = words.verb_last and any_has(tokens, "directive")
        directs = directs or rest[0].word in words.grammar["polite"] or any_has(tokens, "obliged")
        return (
            directs
            or (commanded and (words.spaced or not verb.has("verb")))
            or any_has(tokens, "please")
            or (styled and (addressed or not any_has(tokens, "copula")))
        )
    about_this = any_has(tokens, "it", "passing", "indefinite") or (not words.verb_last and any_has(tokens, "article"))
    return styled and not about_this and (commanded or addressed or rest[0].has("negation"))
