"""Statements that name or amend an old value. A fact's text never keeps the value that it replaces."""

from itertools import pairwise

from nightfold.language.extraction.rewording import replaced, said
from nightfold.language.extraction.statement import Statement
from nightfold.language.extraction.tokens import Token, any_has, substance, terms

_LONGEST_VALUE = 5


def without_old_value(statement: Statement) -> Statement:
    """Cuts the "from vim" of "switched from vim to helix", an "instead of tea", or the first half of a swap."""
    if not statement.frame.has("instead", "change", "swap", "contradiction") or not (old := _old_value(statement)):
        return statement
    rest = statement.reworded(replaced(statement.text, old, "", statement.words))
    if not rest.frame.tokens:
        return statement
    statement = rest
    statement.replaces += terms(token for token in old if not token.has("light", "clock"))
    statement.cues.add("change")
    statement.frame.polarity, statement.frame.ended = not statement.frame.has("negation"), False
    return statement


def _old_value(statement: Statement) -> list[Token]:
    frame = statement.frame
    tokens = frame.tokens
    for place, token in enumerate(tokens):
        if token.has("instead"):
            return _phrase(tokens, place)
        if token.has("contradiction") and (phrase := _phrase(tokens, place)) and phrase[-1] is tokens[-1]:
            # "At 4 not 3": a value of the same kind stands just before it.
            return phrase if place and set(tokens[place - 1].kinds) & set(phrase[-1].kinds) else []
        if token.has("from") and frame.has("change") and frame.has("to"):
            phrase = _phrase(tokens, place)
            return phrase if substance(token for token in tokens if token not in phrase) else []
        if token.has("swap") and (phrase := _phrase(tokens, place)[1:]):
            after = tokens[place + 1 + len(phrase) :]
            if any_has(after[:2], "swapped_for") and not any_has(after[1:], "unit", "date", "vague"):
                return phrase
    # 把Jira换成Linear marks the old value by its place alone.
    products = [token for token in tokens if token.has("product")]
    swapped = not statement.words.spaced and len(products) == 2 and products[0].kinds == products[1].kinds
    return products[:1] if swapped else []


def _phrase(tokens: list[Token], place: int) -> list[Token]:
    end = place + 1
    while end < len(tokens) and tokens[end].has("article", "indefinite", "my", "title") and not tokens[end].terms:
        end += 1
    start = end
    while end < len(tokens) and (tokens[end].terms or tokens[end].has("stop")) and not tokens[end].has("to", "change"):
        end += 1
    return tokens[place:end] if end > start else []


def is_contradiction(fragment: Statement, *, whole: bool) -> bool:
    """Whether it is the ", not Tuesday" that names what the statement before it replaces."""
    tokens = fragment.frame.tokens
    marked = any_has(tokens[1:2], "copula") or (fragment.words.spaced and not whole)
    denies = any_has(tokens[:1], "instead") or (any_has(tokens[:1], "contradiction") and marked)
    return denies and len(tokens) <= _LONGEST_VALUE


def rectified(denial: Statement, fragment: Statement) -> Statement | None:
    """Joins "it is not on Tuesday" and "but on Friday" to "it is on Friday"."""
    tokens, words = denial.frame.tokens, denial.words
    negations = [token for token in tokens if token.has("negation", "anymore") and not token.has("article")]
    if not negations or (negations[0] is tokens[0] and words.spaced):
        return None
    text = denial.text
    for token in reversed(negations):
        contracted = tokens[tokens.index(token) - 1]
        text = replaced(text, [token], contracted.word if contracted.start == token.start else "", words)
    affirmed = denial.reworded(text)
    if not affirmed.frame.polarity or not (statement := amended(affirmed, fragment)):
        return None
    statement.span = denial.span[0], fragment.span[1]
    return statement


def amended(statement: Statement, fragment: Statement) -> Statement | None:
    """The statement with the fragment's value in place of its own: "sorry, I meant Thursday"."""
    new = [token for token in fragment.frame.tokens if token.terms and not token.has("light")]
    if not 0 < len(new) <= _LONGEST_VALUE or any_has(new, "vague") or not fragment.frame.polarity:
        return None
    old = _counterpart(statement, new)
    if parallel := _after_same_preposition(statement, fragment):
        old, new = parallel
    if not 0 < len(old) <= _LONGEST_VALUE or terms(old) == terms(new):
        return None
    result = statement.reworded(replaced(statement.text, old, said(fragment.text, new), statement.words))
    result.span, result.replaces, result.cues = fragment.span, terms(old), {"correction"}
    result.composed, result.tail = True, ""
    return result


def _after_same_preposition(statement: Statement, fragment: Statement) -> tuple[list[Token], list[Token]] | None:
    """The old and the new value, where "it leaves from Stansted" takes up "my flight leaves from Gatwick"."""
    said_before = statement.frame.tokens
    for place, (verb, link) in enumerate(pairwise(fragment.frame.tokens), 1):
        for earlier, before in enumerate(pairwise(said_before), 1):
            if verb.terms and link.has("preposition") and (verb.lemma, link.word) == (before[0].lemma, before[1].word):
                old, new = _phrase(said_before, earlier)[1:], _phrase(fragment.frame.tokens, place)[1:]
                return (old, new) if old and new else None
    return None


def _counterpart(statement: Statement, new: list[Token]) -> list[Token]:
    frame = statement.frame
    kinds = {kind for token in new for kind in token.kinds}
    if same_kind := [token for token in frame.rest if token.terms and not kinds.isdisjoint(token.kinds)]:
        return same_kind
    if kinds - {"kind:occupation", "kind:country"}:
        return []
    said_of = [token for token in frame.rest if token.terms and token is not frame.head]
    if frame.has("naming"):
        return frame.value or said_of[-1:]
    return frame.value or (said_of if frame.equates or frame.attribute in {"allergy", "use"} else [])
