"""How much doubt the head has to overcome before a statement is kept. The structure alone settles the clear cases."""

from nightfold.language.extraction.pair import SINGLE_VALUED
from nightfold.language.extraction.statement import Statement
from nightfold.language.extraction.tokens import FINITE, NEEDS, any_has, substance, terms

CERTAIN, NEVER = 0.0, 1.0

_ALL_BUT_CERTAIN, _LIKELY, _OPEN, _DOUBTFUL, _UNLIKELY = 0.02, 0.25, 0.45, 0.6, 0.8


def bar(statement: Statement, *, in_document: bool) -> float:
    """The probability of being a fact that the head must give it."""
    frame = statement.frame
    if statement.forced or statement.instruction:
        return CERTAIN
    kin = any_has(frame.who, "person", "partner") and bool(substance(frame.rest)) and not frame.remark
    personal = frame.has("my", "self") or (kin and not in_document)
    if _is_no_fact(statement) or (in_document and not personal):
        return NEVER
    if frame.subject == "other":
        return _OPEN if any_has(frame.named, "their") and frame.has("copula") else NEVER
    single = frame.attribute in SINGLE_VALUED
    if not statement.composed and not frame.has(*NEEDS) and frame.attribute != "allergy":
        if frame.has("wish", "you", "request"):
            return _UNLIKELY if personal or statement.cues else NEVER
        if frame.has("anaphor") and len(substance(frame.tokens)) < 3 and not single and not statement.tail:
            return _DOUBTFUL
        if frame.has("shoptalk") and not single and not frame.has("product", "habit"):
            return _UNLIKELY
    if (single or frame.attribute == "allergy") and (personal or frame.subject == "dropped"):
        return CERTAIN
    if statement.replaces or (statement.composed and frame.attribute):
        return CERTAIN
    needed = _by_degree(statement, personal=personal or statement.composed)
    # That someone asked is a sign that the answer matters.
    return min(needed, _LIKELY / 2) if statement.composed else needed


def _is_no_fact(statement: Statement) -> bool:
    frame = statement.frame
    if frame.has("secret") or frame.subject in {"you", "it"} or not (substance(frame.tokens) or frame.ended):
        return True
    if frame.tokens[0].has("since") and any_has(frame.tokens[1:2], "self", "my"):
        return True
    if frame.tokens[0].has("instead"):
        return True
    # "The scales said 97 kg" quotes nobody.
    cites = frame.subject == "thing" and any_has(frame.rest[:1], "reported") and not frame.has("kind:number", "date")
    return cites or any_has(frame.topic + frame.who, "fiction")


def _by_degree(statement: Statement, *, personal: bool) -> float:
    frame = statement.frame
    changes = bool(statement.cues & {"change", "now"}) or frame.ended
    if frame.has("product", "kind:meat", *NEEDS) and not frame.remark:
        stated = frame.tense == "present" and (
            personal or frame.equates or (frame.subject == "dropped" and frame.has(*FINITE))
        )
        if changes or stated:
            return _ALL_BUT_CERTAIN
    if frame.equates and "change" in statement.cues and frame.objects and not frame.has("article", "shoptalk"):
        return _ALL_BUT_CERTAIN
    outright = "change" in statement.cues or frame.ended
    if outright and frame.subject in {"self", "dropped"} and not frame.has("article", "anaphor"):
        return _LIKELY / 2
    if personal or (changes and frame.subject == "dropped"):
        fleeting = frame.has("passing") or (frame.tense == "future" and not statement.dates)
        said = substance(frame.tokens)
        thin = len(said) < 2 and not frame.attribute and all(t.has("known") and not t.kinds for t in said)
        return _OPEN if (fleeting or thin) and not statement.cues else _LIKELY
    if len(terms(substance(frame.tokens))) < 2 and not (
        changes or frame.attribute or frame.has("habit", "kind:occupation", "kind:status", *NEEDS)
    ):
        return _OPEN if frame.subject == "dropped" and frame.has(*FINITE) else NEVER
    if frame.equates and (changes or any(token.kinds for token in frame.rest)):
        return _LIKELY
    spoken = frame.verb or frame.attribute or (frame.subject == "dropped" and frame.has(*FINITE))
    return _OPEN if changes or spoken or frame.equates or frame.has("habit", *NEEDS) else _DOUBTFUL
