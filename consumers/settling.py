"""Has repeats reinforce and updates supersede as they are written.

Only facts that are joined by judgements can change each other's state, and nothing said later changes what had ended
by then. So settling the few around a change gives what settling the whole scope would.
"""

from collections.abc import Iterable
from datetime import datetime

from nightfold.consolidator.evidence import take_sources
from nightfold.consolidator.statuses import may_merge, merge
from nightfold.consolidator.timeline import settle, worth
from nightfold.consolidator.vetoes import is_repeat
from nightfold.consumers.conflicts import link_conflicts
from nightfold.consumers.draft import Draft
from nightfold.consumers.withdrawing import withdraw_turns_of
from nightfold.schemas.memories import LinkType, Status
from nightfold.schemas.stored import Relation, StoredMemory


def settle_draft(draft: Draft, at: datetime, by: str) -> None:
    seeds, draft.unsettled = draft.unsettled, []
    if not seeds or _merge_repeat(draft, seeds, at, by):
        return
    facts = _surroundings(draft, seeds)
    draft.save(*settle(facts, at, by))
    link_conflicts(draft, facts, seeds, at, by)
    withdraw_turns_of(draft, facts.values(), at, by)
    draft.retire_wholes((fact for fact in facts.values() if fact.status != Status.ACTIVE), at, by)


def _merge_repeat(draft: Draft, seeds: list[StoredMemory], at: datetime, by: str) -> bool:
    """The newest repeat of an undisputed fact changes only the two, so its earlier copies need not be gone through."""
    ids = {seed.id for seed in seeds}
    if len(ids) > 1 or not (found := draft.get(ids)) or draft.judges_of(ids):
        return False
    (copy,) = found.values()
    if copy.links or len(copy.sources) > 1 or [j.relation for j in copy.judgements] != [Relation.SAME]:
        return False
    survivor = draft.get([copy.judgements[0].other]).get(copy.judgements[0].other)
    if (
        not survivor
        or survivor.linked(LinkType.CONFLICTS_WITH)
        or (survivor.status, copy.status) != (Status.ACTIVE, Status.ACTIVE)
    ):
        return False
    is_newest = survivor.sources[-1].at < copy.stated_at and all(seed.text == copy.text for seed in seeds)
    if not (is_newest and is_repeat(survivor, copy) and worth(survivor) > worth(copy) and may_merge(copy, survivor)):
        return False
    merge(copy, survivor, at, by)
    take_sources(survivor, [*survivor.sources, *copy.sources], at, by)
    draft.save(copy, survivor)
    draft.retire_wholes([copy], at, by)
    return True


def _surroundings(draft: Draft, seeds: list[StoredMemory]) -> dict[str, StoredMemory]:
    facts = draft.get({seed.id for seed in seeds})
    # A request to forget reaches facts that were replaced long before.
    asked = {j.other for fact in facts.values() for j in fact.judgements if j.relation is Relation.FORGETS}
    reached = draft.survivors([*facts.values(), *draft.get(asked).values()]).values()
    since = min(fact.stated_at for fact in (*seeds, *reached))
    frontier, passed = [*seeds, *facts.values()], set(facts)
    while frontier:
        found = draft.get(_joined(draft, frontier) - passed)
        passed |= found.keys()
        survivors = draft.survivors(found.values())
        frontier = [fact for fact in found.values() if (survivors[fact.id].valid_until or since) >= since]
        facts |= {fact.id: fact for fact in frontier}
    return facts


def _joined(draft: Draft, facts: Iterable[StoredMemory]) -> set[str]:
    """A doubt changes no status, and so leads no further."""
    ids, joined = set[str](), set[str]()
    for fact in facts:
        ids.add(fact.id)
        joined.update(j.other for j in fact.judgements if j.relation is not Relation.PROBABLY_REPLACES)
        joined.update(link.target for link in fact.links if link.type in (LinkType.MERGED_INTO, LinkType.SUPERSEDED_BY))
        joined.update(source.fact_id for source in fact.sources)
    for holder in draft.judges_of(ids):
        if any(j.other in ids and j.relation is not Relation.PROBABLY_REPLACES for j in holder.judgements):
            joined.add(holder.id)
    return joined
