"""Gives each survivor of a merge the sources of all that was merged into it."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from nightfold.consolidator import statuses
from nightfold.schemas.memories import Action, LinkType, Source, Status
from nightfold.schemas.stored import StoredMemory


def gather_sources(facts: Iterable[StoredMemory], at: datetime, by: str) -> list[StoredMemory]:
    """Return those that changed. `facts` must hold whole families: each survivor with all its copies."""
    facts = list(facts)
    copies: defaultdict[str, list[StoredMemory]] = defaultdict(list)
    for fact in facts:
        for target in fact.linked(LinkType.MERGED_INTO):
            copies[target].append(fact)
    changed = []

    def gather(fact: StoredMemory) -> None:
        if not copies[fact.id] and len(fact.sources) <= 1:
            return
        for copy in copies[fact.id]:
            gather(copy)
        sources = fact.own_sources() + [source for copy in copies[fact.id] for source in copy.sources]
        sources.sort(key=lambda source: (source.at, source.fact_id))
        if [source.fact_id for source in sources] != [source.fact_id for source in fact.sources]:
            take_sources(fact, sources, at, by)
            changed.append(fact)

    for fact in facts:
        if fact.status != Status.MERGED:
            gather(fact)
    return changed


def take_sources(fact: StoredMemory, sources: list[Source], at: datetime, by: str) -> None:
    if len(sources) > len(fact.sources):
        _reinforce(fact, len(sources), at, by)
    fact.sources, fact.valid_from = sources, sources[0].at
    fact.event_ids = list(dict.fromkeys(source.event_id for source in sources if source.event_id))


def _reinforce(fact: StoredMemory, times: int, at: datetime, by: str) -> None:
    # The sources tell when it was said. The history needs only the latest count.
    if fact.history and fact.history[-1].action == Action.REINFORCED:
        del fact.history[-1]
    fact.note(at, Action.REINFORCED, f"said {times} times", by)
    if fact.status == Status.ARCHIVED:
        statuses.reinstate(fact, at, "said again", by)
