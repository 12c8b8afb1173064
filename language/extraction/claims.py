"""Turns a statement that is to be kept into a claim."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Literal

from nightfold.language.extraction.attributes import named_place
from nightfold.language.extraction.frame import Frame
from nightfold.language.extraction.gist import Gist, gist_of
from nightfold.language.extraction.heads import Verdict
from nightfold.language.extraction.pair import SINGLE_VALUED
from nightfold.language.extraction.parsing import may_be_remark
from nightfold.language.extraction.rewording import said
from nightfold.language.extraction.statement import Statement
from nightfold.language.extraction.tokens import NEEDS, Token, any_has, substance, terms
from nightfold.schemas.claims import Claim, Leaning, MemoryType

_SURE_OF_PLACE, _DOUBTS_MOVE, _SUSPECTS_REMARK = 0.6, 0.2, 0.5
# In log-odds.
_TELLS_OF_A_CHANGE, _MAY_UPDATE = -0.5, -2
_LONG_AGO = timedelta(days=400)


def claim_of(
    statement: Statement, verdict: Verdict, speaker: str | None, lean: Leaning, unclaimed: Sequence[Token]
) -> Claim:
    frame = statement.frame
    _consult_head(frame, verdict.chances)
    prefers_style = frame.attribute == "like" and frame.has("style")
    if (statement.instruction and frame.attribute != "nickname") or prefers_style:
        frame.attribute, frame.tense, frame.topic = "instruction", "present", []
    if _is_history(statement):
        frame.tense = "past"
    elif (
        frame.tense == "past" and lean.update > _TELLS_OF_A_CHANGE and not (frame.has("former") or statement.in_passing)
    ):
        frame.tense = "present"  # "Took the account to Starling" tells where it is now.
    tail, owner = statement.trailing(), speaker or "user"
    may_update = statement.cues or lean.update > _MAY_UPDATE
    context_words = terms(substance(unclaimed)) if may_update else []
    gist = gist_of(statement, tail.frame.tokens if tail else [], context_words)
    attribute = [*(token.word for token in frame.topic), *gist.special]
    if not attribute and frame.has("kind:condition", "kind:medication"):
        attribute = ["medical"]
    value = frame.value or [token for token in frame.rest if token.terms and token not in (frame.head, frame.verb)]
    return Claim(
        text=statement.text + statement.tail,
        span=statement.span,
        language=statement.words.code,
        type=evident_type(statement) or verdict.type,
        subject=" ".join(token.word for token in frame.who) or (None if statement.impersonal else owner),
        attribute=" ".join(attribute) or frame.attribute or (frame.verb.word if frame.verb else None),
        value=said(statement.text, sorted(value, key=lambda token: token.start)) or None,
        polarity=frame.polarity,
        tense=frame.tense,
        cue=_cue(statement),
        exclusive=frame.attribute in SINGLE_VALUED or (frame.equates and "several" not in gist.traits),
        dates=list(dict.fromkeys(statement.dates + (tail.dates if tail else []))),
        slot=f"{owner.casefold()}|{_shelf(frame, gist)}",
        terms=gist.nominations(compounds=bool(statement.words.grammar.get("compounds"))),
        gist=gist.dump(),
        leaning=lean,
    )


def _consult_head(frame: Frame, chances: dict[str, float]) -> None:
    """Only the meaning tells "moved to Ghent" from "moved to Plane", or finds a home that no rule describes."""
    if chances["remark"] > _SUSPECTS_REMARK and may_be_remark(frame) and not any_has(frame.topic, "role", "partner"):
        frame.remark = True
    elif frame.attribute == "residence" and frame.head and frame.head.has("mover"):
        # Any move is an event too, so that label tells nothing here.
        needed = _SURE_OF_PLACE if len(frame.objects) > len(frame.value) and frame.has("purpose") else _DOUBTS_MOVE
        if chances["residence"] < needed * (1 - chances["user_event"]) and frame.tense == "present":
            frame.attribute, frame.head, frame.value = None, None, []
    elif frame.attribute in {None, "own"} and frame.subject in {"self", "dropped"} and not frame.has("temporary"):
        attribute = max("residence", "employer", key=chances.__getitem__)
        if chances[attribute] >= _SURE_OF_PLACE and (value := named_place(frame, attribute)):
            frame.attribute, frame.value, frame.inferred = attribute, value, True


def evident_type(statement: Statement) -> MemoryType | None:
    """The type where the structure tells it. A constraint enters every context, so the head never names one."""
    frame = statement.frame
    if statement.instruction or _is_constraint(frame):
        return "user_constraint"
    if frame.attribute == "like" or frame.has("favourite"):
        return "user_preference"
    return "user_profile" if frame.attribute in SINGLE_VALUED and frame.tense != "future" else None


def _is_constraint(frame: Frame) -> bool:
    if frame.tense != "present":
        return False
    if frame.attribute in {"like", "instruction"}:
        return frame.has("style")
    if frame.attribute == "allergy":
        return frame.polarity
    if frame.has("allergen") and (frame.has("reaction") or (not frame.polarity and frame.has("auxiliary"))):
        return True
    if frame.subject == "thing":
        return any_has(frame.topic, "kind:medication", "kind:condition") and frame.has("my")
    if not frame.polarity:
        return bool(frame.verb and frame.verb.has("consume")) and not frame.attribute
    plain = frame.attribute in {None, "own", "use"} and (not frame.verb or frame.verb.has("usage", "suffer"))
    return plain and frame.has(*NEEDS) and len(frame.objects) <= 5


def _is_history(statement: Statement) -> bool:
    """Whether a home or job is dated long ago: "I moved to Bergen in 2009" does not say where the speaker lives."""
    if statement.frame.attribute not in {"residence", "employer", "occupation"} or statement.frame.has("since"):
        return False
    return bool(statement.dates) and all(days.last < statement.today - _LONG_AGO for days in statement.dates)


def _shelf(frame: Frame, gist: Gist) -> str:
    """Updates cross attributes ("I use vim", "switched from vim to helix"), so standing facts share one slot."""
    if "impersonal" in gist.traits:
        return " ".join(sorted(gist.topic or gist.words))
    return "past" if frame.tense == "past" and "former" not in gist.traits else "standing"


def _cue(statement: Statement) -> Literal["change", "correction", "addition"] | None:
    if "addition" in statement.cues and not statement.replaces and not statement.frame.has("mover"):
        return "addition"
    if "correction" in statement.cues:
        return "correction"
    return "change" if statement.cues or statement.frame.ended else None
