"""Turns a statement into a claim, and says how much doubt the head has to overcome before it is kept."""

from datetime import date, timedelta
from typing import Literal

from nightfold.language.extraction.clauses import NEEDS, any_has
from nightfold.language.extraction.frames import Frame, named_place
from nightfold.language.extraction.gist import Gist, gist_of, terms
from nightfold.language.extraction.relations import SINGLE_VALUED
from nightfold.language.extraction.rewording import said
from nightfold.language.extraction.statements import Statement
from nightfold.schemas.claims import Claim, MemoryType

CERTAIN, NEVER = 0.0, 1.0

_SURE_OF_ATTRIBUTE, _DOUBTS_ATTRIBUTE = 0.6, 0.15
_ALL_BUT_CERTAIN, _LIKELY, _OPEN, _UNLIKELY = 0.02, 0.25, 0.55, 0.85
_LONG_AGO = timedelta(days=400)


def bar(statement: Statement, *, in_document: bool) -> float:
    """The worth that the head must find in it. The structure alone settles the clear cases."""
    frame = statement.frame
    tokens = frame.tokens
    if statement.forced or statement.instruction:
        return CERTAIN
    content = [token for token in tokens if token.terms and not token.has("vague", "light")]
    if any_has(tokens, "secret") or frame.subject in {"you", "it"} or not (content or frame.ended):
        return NEVER
    personal = frame.subject == "self" or any_has(tokens, "my", "self", "me")
    if in_document and not personal:
        return NEVER
    if frame.subject == "other":
        return NEVER
    if any_has(tokens, "wish", "you", "request") and not any_has(tokens, "allergy", *NEEDS) and not statement.answer:
        return _UNLIKELY if personal else NEVER
    if frame.attribute in {*SINGLE_VALUED, "allergy"} and (personal or frame.subject == "dropped"):
        return CERTAIN
    if statement.replaces or (statement.answer and frame.attribute):
        return CERTAIN
    changes = bool(statement.cues & {"change", "now"}) or frame.ended
    if (
        any_has(tokens, "product", "kind:meat", *NEEDS)
        and frame.subject != "thing"
        and (changes or personal and frame.tense == "present")
    ):
        return _ALL_BUT_CERTAIN
    if personal or statement.answer or (changes and frame.subject == "dropped"):
        return _OPEN if any_has(tokens, "passing") and not statement.cues else _LIKELY
    if len(terms(content)) < 2 and not frame.ended and not statement.cues and not any_has(tokens, *NEEDS):
        return NEVER
    marked = changes or frame.attribute or any_has(tokens, "habit", *NEEDS)
    typed = frame.equates and any(tag.startswith("kind:") or tag == "date" for t in frame.rest for tag in t.tags)
    return _LIKELY if typed else _OPEN if marked or frame.equates or frame.verb else _UNLIKELY


def reconsider(frame: Frame, chances: dict[str, float]) -> None:
    """Let the head tell "moved to Ghent" from "moved to Plane", and find a home or employer that no rule did."""
    if frame.attribute == "residence" and frame.head and frame.head.has("mover") and frame.tense == "present":
        if chances["residence"] < _DOUBTS_ATTRIBUTE:
            frame.attribute, frame.head, frame.value = None, None, []
    elif (
        frame.attribute in {None, "own"}
        and frame.subject in {"self", "dropped"}
        and not any_has(frame.tokens, "temporary")
    ):
        attribute = max(chances, key=chances.__getitem__)
        if chances[attribute] >= _SURE_OF_ATTRIBUTE and (value := named_place(frame, attribute)):
            frame.attribute, frame.value, frame.guessed = attribute, value, True


def evident_type(statement: Statement) -> MemoryType | None:
    """The type where the structure tells it. A constraint enters every context, so no head may name one."""
    frame = statement.frame
    if statement.instruction or _is_constraint(frame):
        return "user_constraint"
    if frame.attribute == "like" or any_has(frame.tokens, "favourite"):
        return "user_preference"
    return "user_profile" if frame.attribute in SINGLE_VALUED and frame.tense != "future" else None


def _is_constraint(frame: Frame) -> bool:
    if (
        frame.tense != "present"
        or frame.subject == "thing"
        and not any_has(frame.topic, *NEEDS)
        and frame.attribute != "allergy"
    ):
        return False
    if frame.attribute in {"like", "instruction"}:
        return any_has(frame.tokens, "style")
    if not frame.polarity:
        return any_has(frame.tokens, "consume") and not frame.attribute
    plain = frame.attribute in {None, "own", "use"} and (not frame.verb or frame.verb.has("usage", "suffer"))
    return frame.attribute == "allergy" or (plain and any_has(frame.tokens, *NEEDS))


def claim_of(statement: Statement, speaker: str | None, today: date) -> Claim:
    frame, words = statement.frame, statement.words
    prefers_style = frame.attribute == "like" and any_has(frame.tokens, "style")
    if (statement.instruction and frame.attribute != "nickname") or prefers_style:
        frame.attribute, frame.tense, frame.topic = "instruction", "present", []
    if frame.attribute in SINGLE_VALUED and _is_history(statement, today):
        frame.tense = "past"
    gist = gist_of(frame, words.tokens(statement.tail), statement.replaces, _traits(statement), words)
    owner = speaker or "user"
    value = frame.value or [token for token in frame.rest if token.terms and token not in (frame.head, frame.verb)]
    return Claim(
        text=statement.text + statement.tail,
        span=statement.span,
        language=words.code,
        subject=" ".join(token.word for token in frame.who) or (None if statement.impersonal else owner),
        attribute=" ".join([*(token.word for token in frame.topic), *gist.attribute])
        or (frame.verb and frame.verb.word)
        or None,
        value=said(statement.text, sorted(value, key=lambda token: token.start)) or None,
        polarity=frame.polarity,
        tense=frame.tense,
        cue=_cue(statement),
        exclusive=frame.attribute in SINGLE_VALUED or (frame.equates and "several" not in gist.traits),
        dates=statement.dates,
        slot=f"{owner.casefold()}|{_shelf(frame, gist)}",
        terms=gist.keys(),
        gist=gist.dump(),
    )


def _is_history(statement: Statement, today: date) -> bool:
    """ "I moved to Bergen in 2009" does not say where the speaker lives today."""
    frame = statement.frame
    if frame.attribute not in {"residence", "employer", "occupation"} or any_has(frame.tokens, "since"):
        return False
    return bool(statement.dates) and all(days.last < today - _LONG_AGO for days in statement.dates)


def _shelf(frame: Frame, gist: Gist) -> str:
    """Updates cross attributes ("I use vim", "switched from vim to helix"), so standing facts share one slot."""
    if "impersonal" in gist.traits:
        return " ".join(sorted(gist.topic or gist.words))
    return "past" if frame.tense == "past" and "former" not in gist.traits else "standing"


def _cue(statement: Statement) -> Literal["change", "correction", "addition"] | None:
    if "addition" in statement.cues and not statement.replaces and not any_has(statement.frame.tokens, "mover"):
        return "addition"
    if "correction" in statement.cues:
        return "correction"
    return "change" if statement.cues or statement.frame.ended else None


def _traits(statement: Statement) -> set[str]:
    traits = {
        "strong": "change" in statement.cues or bool(statement.replaces),
        "corrects": "correction" in statement.cues,
        "apposition": bool(statement.tail),
        "impersonal": statement.impersonal,
    }
    return {name for name, holds in traits.items() if holds}
