"""Who a user is now: their lasting facts, in the order in which one would introduce them."""

from collections.abc import Iterable

from nightfold.language.blocks import CLOSING, OPENING
from nightfold.query.template import last_said, memory_line, one_line
from nightfold.schemas.memories import Memory
from nightfold.schemas.steering import Profile

_HEADINGS = ("Constraints", "About the user", "Preferences", "Other people")
_SECTIONS = {"user_constraint": 0, "user_profile": 1, "user_preference": 2}
_FIRST = ("name", "age", "residence", "address", "occupation", "employer", "language", "contact", "subscription")


def profile_of(facts: Iterable[Memory], limit: int) -> Profile:
    """`facts` are current. Of more than `limit`, the pinned, the often said and the recent stay."""
    lasting = sorted((fact for fact in facts if fact.type in _SECTIONS), key=_importance)
    chosen = [fact for place, fact in enumerate(lasting) if place < limit or fact.type == "user_constraint"]
    chosen.sort(key=lambda fact: (_section(fact), _rank(fact), last_said(fact)))
    sections = [[_line(fact) for fact in chosen if _section(fact) == place] for place in range(len(_HEADINGS))]
    text = "\n\n".join(
        "\n".join([f"{name}:", *lines]) for name, lines in zip(_HEADINGS, sections, strict=True) if lines
    )
    return Profile(facts=chosen, text=text and f"{OPENING}\n{text}\n{CLOSING}", truncated=len(chosen) < len(lasting))


def _section(fact: Memory) -> int:
    is_own = fact.subject in (None, "user", fact.speaker)
    return _SECTIONS[fact.type or ""] if is_own or fact.type == "user_constraint" else len(_HEADINGS) - 1


def _rank(fact: Memory) -> int:
    return _FIRST.index(fact.attribute) if fact.attribute in _FIRST else len(_FIRST)


def _importance(fact: Memory) -> tuple[bool, bool, bool, bool, int, float]:
    basic = fact.attribute in _FIRST and _section(fact) == 1
    unasked = not (fact.pinned or fact.key)
    return (
        fact.type != "user_constraint",
        unasked,
        not basic,
        _section(fact) == 3,
        -len(fact.sources),
        -last_said(fact).timestamp(),
    )


def _line(fact: Memory) -> str:
    source = f"said in {fact.session_id}" if fact.session_id else "said" if fact.event_ids else "noted"
    notes = [f"{source} via {fact.agent_id}" if fact.agent_id else source]
    notes += ["may have changed"] * bool(fact.linked("outdated_by"))
    return f"{memory_line(fact)} ({one_line('; '.join(notes))})"
