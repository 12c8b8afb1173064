"""Splits a statement whose parts can change one without the other."""

from dataclasses import replace

from nightfold.language.extraction.attributes import value_after
from nightfold.language.extraction.rewording import replaced, said
from nightfold.language.extraction.statement import Statement
from nightfold.language.extraction.tokens import PEOPLE, Token, any_has, find, terms

_LONGEST_ITEM = 3


def atoms(statement: Statement) -> list[Statement]:
    frame = statement.frame
    if frame.attribute == "allergy" or (not frame.polarity and frame.has("consume")):
        return _items(statement)
    if frame.attribute in {"occupation", "employer"} and "addition" not in statement.cues:
        return _job_and_employer(statement)
    if frame.attribute == "residence" and frame.has("companion") and frame.has(*PEOPLE):
        return _home_and_household(statement)
    return [statement]


def _home_and_household(statement: Statement) -> list[Statement]:
    """Two statements for "I live in Leeds with my wife Priya", so that a move does not take her along."""
    frame, text, words = statement.frame, statement.text, statement.words
    tokens = frame.tokens
    start = find(tokens, "companion") or 0
    place = [tokens[tokens.index(frame.value[0]) - 1], frame.value[-1]]
    end = tokens.index(place[0]) if tokens[start].start < place[0].start else len(tokens)
    company = tokens[start:end]
    if frame.has("change") or not place[0].has("preposition") or not any_has(company, *PEOPLE):
        return [statement]
    return [
        replace(statement, tail="").reworded(replaced(text, company, "", words)),
        statement.reworded(replaced(text, place, "", words)),
    ]


def _items(statement: Statement) -> list[Statement]:
    """One statement each for "allergic to nuts, soy and eggs"."""
    whole = replace(statement, tail="").reworded(statement.text + statement.tail) if statement.tail else statement
    items = _listed(whole)
    longest = _LONGEST_ITEM * (1 if statement.words.spaced else 2)
    if len(items) < 2 or any(len(terms(item)) > longest or any_has(item, "vague") for item in items):
        return [statement]
    every = [items[0][0], items[-1][-1]]
    return [whole.reworded(replaced(whole.text, every, said(whole.text, item), whole.words)) for item in items]


def _listed(statement: Statement) -> list[list[Token]]:
    frame = statement.frame
    items: list[list[Token]] = [[]]
    for token in frame.tokens:
        if token.terms and token not in (frame.head, frame.verb, *frame.named):
            items[-1].append(token)
        elif token.has("and", "comma"):
            items += [[]] if items[-1] else []
        elif len(items) == 1:
            items = [[]]
        elif items[-1] or not token.has("negation", "article", "preposition"):
            break
    return [item for item in items if item]


def _job_and_employer(statement: Statement) -> list[Statement]:
    """Two statements for "I work as a nurse at Elm Clinic"."""
    frame, text, words = statement.frame, statement.text, statement.words
    tokens = frame.tokens
    if frame.subject not in {"self", "dropped"} or frame.tense != "present" or not frame.polarity:
        return [statement]
    for place, token in enumerate(tokens):
        employer = value_after(tokens, place, "employer", frame.head) if token.has("workplace") else []
        if not employer or tokens[place + 1].has("indefinite"):
            continue
        if frame.has("job_marker") or (frame.attribute == "occupation" and employer[0] not in frame.value):
            name = said(text, [tokens[place + 1], employer[-1]])
            return [
                statement.reworded(replaced(text, [token, employer[-1]], "", words)),
                replace(statement, tail="").reworded(words.grammar["works_at"].format(name)),
            ]
    return [statement]
