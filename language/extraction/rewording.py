"""Small cuts and joins that make a clause one self-contained fact in the speaker's own words."""

from collections.abc import Sequence

from nightfold.language.extraction.clauses import any_has
from nightfold.language.extraction.frames import Frame, value_after
from nightfold.language.extraction.gist import terms
from nightfold.language.extraction.vocabulary import Rule, Token, Vocabulary

_EDGE = "filler", "comma", "colon", "joint", "and", "stop"
_LONGEST_ITEM = 3


def trimmed(tokens: list[Token]) -> list[Token]:
    start, end = 0, len(tokens)
    while start < end and (tokens[start].has(*_EDGE, "subordinate" if tokens[start].has("it") else "")):
        start += 1
    while end > start and tokens[end - 1].has(*_EDGE):
        end -= 1
    return tokens[start:end]


def said(text: str, tokens: Sequence[Token]) -> str:
    return text[tokens[0].start : tokens[-1].end] if tokens else ""


def joined(words: Vocabulary, *parts: str) -> str:
    return (" " if words.spaced else "").join(filter(None, (part.strip() for part in parts)))


def replaced(text: str, tokens: Sequence[Token], new: str, words: Vocabulary) -> str:
    return joined(words, text[: tokens[0].start], new, text[tokens[-1].end :]).replace(" ,", ",")


def old_value(tokens: list[Token], words: Vocabulary) -> list[Token]:
    """The "from vim" of "switched from vim to helix", the "instead of tea", the "my Golf for" of a swap."""
    for place, token in enumerate(tokens):
        if token.has("instead"):
            return _phrase(tokens, place)
        if token.has("from") and any_has(tokens, "change") and any_has(tokens, "to") and not token.has("now"):
            phrase = _phrase(tokens, place)
            return phrase if any(t.terms and not t.has("light") for t in tokens if t not in phrase) else []
        if token.has("swap"):
            phrase = _phrase(tokens, place)[1:]
            after = tokens[place + 1 + len(phrase) :]
            if phrase and any_has(after[:1], "swapped_for") and not any_has(after[1:], "unit", "date", "vague"):
                return phrase
    products = [token for token in tokens if token.has("product")]
    if len(products) == 2 and products[0].tags == products[1].tags and not words.spaced:
        return products[:1] if any_has(tokens, "change") else []
    return []


def _phrase(tokens: list[Token], place: int) -> list[Token]:
    end = place + 1
    while end < len(tokens) and tokens[end].has("article", "indefinite", "my", "title") and not tokens[end].terms:
        end += 1
    start = end
    while end < len(tokens) and (tokens[end].terms or tokens[end].has("stop")) and not tokens[end].has("to", "change"):
        end += 1
    return tokens[place:end] if end > start else []


def items(text: str, frame: Frame, words: Vocabulary) -> list[str]:
    """ "Allergic to nuts, soy and eggs" as three statements, so that one can end without the others."""
    runs: list[list[Token]] = [[]]
    for token in frame.tokens:
        if token.terms and token is not frame.head and token is not frame.verb and token not in frame.named:
            runs[-1].append(token)
        elif token.has("and", "comma") and (runs[-1] or len(runs) > 1):
            runs += [[]] if runs[-1] else []
        elif len(runs) > 1 and runs[-1]:
            break
        elif len(runs) == 1:
            runs = [[]]
    runs = [run for run in runs if run]
    if len(runs) < 2 or any(len(terms(run)) > _LONGEST_ITEM * (1 if words.spaced else 2) for run in runs):
        return [text]
    return [replaced(text, [runs[0][0], runs[-1][-1]], said(text, run), words) for run in runs]


def job_and_employer(text: str, frame: Frame, words: Vocabulary) -> list[str]:
    """ "I work as a nurse at Elm Clinic" as two statements, since either can change without the other."""
    rule = Rule("employer", frozenset({"at"}), valued=True, anywhere=False)
    tokens = frame.tokens
    if frame.subject not in {"self", "dropped"} or frame.tense != "present" or not frame.polarity:
        return [text]
    for place, token in enumerate(tokens):
        employer = value_after(tokens, place, frame.head, rule) if token.has("workplace") else []
        if not employer or any_has(tokens[place + 1 : place + 2], "indefinite"):
            continue
        without = replaced(text, [token, employer[-1]], "", words)
        if frame.attribute == "occupation" and employer[0] not in frame.value or any_has(tokens, "job_marker"):
            subject = said(text, frame.named) or words.grammar["speaker"]
            return [
                without,
                words.grammar["works_at"].format(
                    subject=subject, value=said(text, tokens[place + 1 : tokens.index(employer[-1]) + 1])
                ),
            ]
    return [text]
