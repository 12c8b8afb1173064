"""From one clause's tokens to its frame."""

from nightfold.language.extraction.attributes import find_attribute, infer_attribute
from nightfold.language.extraction.frame import Frame, Tense
from nightfold.language.extraction.subjects import find_subject, settle_subject
from nightfold.language.extraction.tokens import NEEDS, Token, any_has, find
from nightfold.language.extraction.vocabulary import Vocabulary

_LONGEST_VALUE = 5


def parse(tokens: list[Token], words: Vocabulary) -> Frame:
    frame = Frame(tokens, frozenset().union(*(token.tags for token in tokens)))
    find_subject(frame, words)
    frame.verb = _main_verb(frame, words)
    frame.remark = _is_remark(frame)
    find_attribute(frame, words)
    settle_subject(frame)
    if frame.subject in {"self", "dropped", "person"}:
        infer_attribute(frame, words)
    main = _main_part(tokens)
    _find_polarity(frame, main, words)
    frame.tense = _tense(frame, main)
    return frame


def _main_verb(frame: Frame, words: Vocabulary) -> Token | None:
    for token in frame.rest:
        if token.has("copula", "colon") and frame.topic and not any_has(frame.rest, "gerund"):
            return None
        if token.has("indefinite", "my") and not words.verb_last:
            return None
        if not token.terms or token.has("date") or (token.has("light") and not token.has("usage")):
            continue
        if token.has("verb", "usage"):
            return token
        if not words.verb_last:
            first = token is frame.rest[0] or (token.has("past", "maybe_past") and any_has(frame.rest[:1], "have"))
            return token if first and frame.subject != "dropped" else None
    return None


def may_be_remark(frame: Frame) -> bool:
    """Whether a thing or a person "is" something that no article, number or known name marks as a value."""
    marked = any_has(frame.rest, "indefinite", "naming", "change", "product", "date", "kind:number")
    return frame.subject in {"thing", "person"} and any_has(frame.rest[:1], "copula") and not marked


def _is_remark(frame: Frame) -> bool:
    content = [token for token in frame.rest if token.terms and not token.has("light")]
    if not content or content[0].kinds or not may_be_remark(frame):
        return False
    if any_has(frame.topic, "favourite", "several"):
        return False
    graded = any(token.has("degree") for token in frame.rest if token.start < content[0].start)
    describes = content[0].has("vague", "gerund", "maybe_gerund", "maybe_past", "maybe_quality")
    return graded or describes or len(content) > _LONGEST_VALUE


def _main_part(tokens: list[Token]) -> list[Token]:
    """Without the clause that hangs from it, whose negation and tense are its own."""
    for place, token in enumerate(tokens):
        if place > 2 and token.has("subordinate", "bracket") and not token.has("former"):
            return tokens[:place]
    return tokens


def _find_polarity(frame: Frame, main: list[Token], words: Vocabulary) -> None:
    negated = any_has(main, "negation") or any_has(main[:3], "prohibition")
    ending = find(main, "ended")
    if ending is not None and (words.verb_last or not frame.verb or main[ending].start <= frame.verb.start):
        frame.ended = not negated and not any_has(main, "wish", "future")
    if any_has(frame.rest[:2], "without") and frame.has(*NEEDS, "kind:drink", "kind:alcohol"):
        frame.ended = not negated
    if frame.attribute == "intolerance":
        frame.attribute, negated = "allergy", not negated and bool(frame.head and frame.head.has("verb"))
    elif frame.attribute == "dislike":
        frame.attribute, negated = "like", True
    frame.polarity = not negated and not frame.ended
    frame.ended = frame.ended or (negated and any_has(main, "anymore"))


def _tense(frame: Frame, main: list[Token]) -> Tense:
    """That of the matter, not of the verb: "I moved to Ghent" tells where the speaker lives now."""
    changed = any_has(main, "change", "now", "since") or frame.ended or frame.acquires
    if any_has(main, "former") and not changed:
        return "past"
    under_way = any(token.has("gerund") and token.has("mover") for token in main)
    if under_way or (any_has(main, "future") and not (frame.topic or frame.ended or frame.has("standing"))):
        return "future"
    if changed or frame.attribute in {"origin", "birthday"} or any_has(main, "habit"):
        return "present"
    verb = frame.verb or frame.head
    if verb and verb.has("past", "maybe_past"):
        return "present" if _is_state(frame, verb) else "past"
    # The participle of "is booked for Monday" follows a copula in the present.
    finite = next((token for token in main if token.has("past") or (token.has("copula") and frame.topic)), None)
    return "past" if finite and finite.has("past") else "present"


def _is_state(frame: Frame, participle: Token) -> bool:
    """Whether a past form tells of the present, as in "I am based in York"."""
    if participle.has("stative", "kind:status"):
        return not any(token.has("copula") and token.has("past") for token in frame.rest)
    lasting = frame.attribute in {"residence", "employer", "occupation", "like"} or frame.subject == "thing"
    return lasting and any(token.has("copula") and not token.has("past") for token in frame.rest)
