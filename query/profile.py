"""Who a user is now: their lasting facts, in the order in which one would introduce them."""

from collections.abc import Iterable

from nightfold.language.block_tags import CLOSING, OPENING
from nightfold.query.block.severity import Severity, severity_of
from nightfold.query.block.template import last_said, memory_line, one_line
from nightfold.schemas.claims import THE_USER, Attribute, Kept, MemoryType
from nightfold.schemas.events import Role
from nightfold.schemas.memories import LinkType
from nightfold.schemas.profile import Profile
from nightfold.schemas.stored import StoredMemory

_HEADINGS = ("Constraints", "About the user", "Preferences", "Other people", "On file")
_SECTIONS: dict[str, int] = {MemoryType.USER_CONSTRAINT: 0, MemoryType.USER_PROFILE: 1, MemoryType.USER_PREFERENCE: 2}
_FIRST = (
    Attribute.NAME,
    Attribute.AGE,
    Attribute.RESIDENCE,
    Attribute.ADDRESS,
    Attribute.OCCUPATION,
    Attribute.EMPLOYER,
    Attribute.LANGUAGE,
    Attribute.CONTACT,
    Attribute.SUBSCRIPTION,
)


def profile_of(facts: Iterable[StoredMemory], limit: int) -> Profile:
    """`facts` are current. Of more than `limit`, the pinned, the often said and the recent stay."""
    current = list(facts)
    lasting = sorted(filter(is_lasting, current), key=_importance)
    # The assistant repeats an order number, and one line is enough.
    entries = {_entry(fact): fact for fact in sorted(lasting, key=lambda fact: fact.role == Role.USER)}
    lasting = [fact for fact in lasting if entries[_entry(fact)] is fact]
    chosen = [fact for place, fact in enumerate(lasting) if place < limit or fact.type == MemoryType.USER_CONSTRAINT]
    # Where the user speaks without a name, those who have one are other people.
    own_chats = {f.session_id for f in current if f.session_id and f.role == Role.USER and not f.speaker}
    places = {
        fact.id: _HEADINGS.index("Other people")
        if fact.speaker and fact.session_id in own_chats and not _is_need(fact)
        else _section(fact)
        for fact in chosen
    }
    chosen.sort(key=lambda fact: (places[fact.id], _rank(fact), last_said(fact)))
    sections = [[_line(fact) for fact in chosen if places[fact.id] == place] for place in range(len(_HEADINGS))]
    text = "\n\n".join(
        "\n".join([f"{name}:", *lines]) for name, lines in zip(_HEADINGS, sections, strict=True) if lines
    )
    return Profile(
        facts=[fact.public() for fact in chosen],
        text=text and f"{OPENING}\n{text}\n{CLOSING}",
        truncated=len(chosen) < len(lasting),
    )


def is_lasting(fact: StoredMemory) -> bool:
    return fact.type in _SECTIONS or _is_on_file(fact)


def _is_need(fact: StoredMemory) -> bool:
    return fact.type == MemoryType.USER_CONSTRAINT and severity_of(fact) > Severity.RULE


def _is_on_file(fact: StoredMemory) -> bool:
    """A policy keeps it as one of many, such as an order number."""
    return bool(fact.claim and fact.claim.kept == Kept.MANY) and fact.type != MemoryType.USER_CONSTRAINT


def _entry(fact: StoredMemory) -> tuple[str | None, ...]:
    return (fact.project, fact.attribute, fact.value) if _is_on_file(fact) and fact.value else (fact.id,)


def _section(fact: StoredMemory) -> int:
    if _is_on_file(fact):
        return _HEADINGS.index("On file")
    is_own = fact.subject in (None, THE_USER, fact.speaker)
    return (
        _SECTIONS[fact.type or ""]
        if is_own or fact.type == MemoryType.USER_CONSTRAINT
        else _HEADINGS.index("Other people")
    )


def _rank(fact: StoredMemory) -> int:
    return _FIRST.index(fact.attribute) if fact.attribute in _FIRST else len(_FIRST)


def _importance(fact: StoredMemory) -> tuple[bool, bool, bool, bool, int, float]:
    basic = fact.attribute in _FIRST and _section(fact) == 1
    unasked = not (fact.pinned or fact.key)
    return (
        fact.type != MemoryType.USER_CONSTRAINT,
        unasked,
        not basic,
        _section(fact) >= _HEADINGS.index("Other people"),
        -len(fact.sources),
        -last_said(fact).timestamp(),
    )


def _line(fact: StoredMemory) -> str:
    source = f"said in {fact.session_id}" if fact.session_id else "said" if fact.event_ids else "noted"
    notes = [f"{source} via {fact.agent_id}" if fact.agent_id else source]
    notes += [f"project {fact.project}"] * bool(fact.project)
    notes += ["may have changed"] * bool(fact.linked(LinkType.OUTDATED_BY))
    return f"{memory_line(fact)} ({one_line('; '.join(notes))})"
