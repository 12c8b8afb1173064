"""The current facts on one person or topic, side by side in their own words."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from nightfold.consolidator.derived import Derived
from nightfold.language.analyzer import analyze
from nightfold.schemas.claims import MemoryType
from nightfold.schemas.memories import Kind
from nightfold.schemas.stored import StoredMemory

_FEWEST_FACTS = 3
_MOST_FACTS = 24
_MOST_OF_A_SORT = 50
_TYPE_ORDER = (MemoryType.USER_CONSTRAINT, MemoryType.USER_PROFILE, MemoryType.USER_PREFERENCE)
_WORD = re.compile(r"[^\W\u3400-\u9fff]+")


def composites(active_facts: Iterable[StoredMemory]) -> list[Derived]:
    people: defaultdict[tuple[str, ...], list[StoredMemory]] = defaultdict(list)
    topics: defaultdict[tuple[str, ...], list[StoredMemory]] = defaultdict(list)
    for fact in active_facts:
        if fact.key or fact.temporary:
            continue
        project = [fact.project] if fact.project else []
        if fact.subject:
            people["person", fact.subject, *project].append(fact)
        for term in set(fact.claim.terms if fact.claim else ()):
            # One Chinese character or a number is no topic.
            if len(term) > 1 and not term.isdigit():
                topics["topic", fact.subject or "", term, *project].append(fact)
    made: dict[frozenset[str], Derived] = {}
    for groups in people, topics:
        large = [(name, facts) for name, facts in groups.items() if len(facts) >= _FEWEST_FACTS]
        for name, facts in sorted(large, key=lambda group: (-len(group[1]), group[0]))[:_MOST_OF_A_SORT]:
            chosen = sorted(sorted(facts, key=_importance)[:_MOST_FACTS], key=lambda f: (f.valid_from, f.id))
            topic = _spelling(name[2], chosen) if groups is topics else None
            text = "\n".join(f"- {fact.text}" for fact in chosen)
            composite = Derived(Kind.COMPOSITE, name, text, chosen, name[1] or None, topic)
            made.setdefault(frozenset(fact.id for fact in chosen), composite)
    return list(made.values())


def _importance(fact: StoredMemory) -> tuple[int, float, str]:
    rank = _TYPE_ORDER.index(fact.type) if fact.type in _TYPE_ORDER else len(_TYPE_ORDER)
    return rank, -fact.valid_from.timestamp(), fact.id


def _spelling(term: str, facts: Sequence[StoredMemory]) -> str:
    """The word that people wrote, where the term is only its stem."""
    words = [word for fact in facts for word in _WORD.findall(fact.text)]
    written = Counter(word for word in words if word.lower().startswith(term[:2]) and term in analyze(word))
    return written.most_common(1)[0][0] if written else term
