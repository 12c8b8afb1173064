"""Merges repeats, supersedes updated facts and links conflicting ones as they are written.

Only facts that are joined by judgements can change each other's state, and nothing said later changes what had ended
by then. So reconciling the few around a change gives what reconciling the whole scope would.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from nightfold.consolidator.sources import take_sources
from nightfold.consolidator.statuses import is_current, is_held, may_merge, merge
from nightfold.consolidator.timeline import apply_judgements, survivor_rank
from nightfold.consolidator.vetoes import is_repeat
from nightfold.consumers.draft import Draft
from nightfold.consumers.ingest.withdrawal import withdraw_turns_of
from nightfold.schemas.memories import Action, LinkType, Status
from nightfold.schemas.stored import Relation, StoredMemory

_CONFLICTING = (Relation.REPLACES, Relation.PROBABLY_REPLACES)


def reconcile(draft: Draft, at: datetime, by: str) -> None:
    seeds, draft.to_reconcile = draft.to_reconcile, []
    if not seeds or _merge_repeat(draft, seeds, at, by):
        return
    facts = _surroundings(draft, seeds)
    draft.save(*apply_judgements(facts, at, by))
    _link_conflicts(draft, facts, seeds, at, by)
    withdraw_turns_of(draft, facts.values(), at, by)
    draft.retire_derived((fact for fact in facts.values() if fact.status != Status.ACTIVE), at, by)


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
    if not (
        is_newest
        and is_repeat(survivor, copy)
        and survivor_rank(survivor) > survivor_rank(copy)
        and may_merge(copy, survivor)
    ):
        return False
    merge(copy, survivor, at, by)
    take_sources(survivor, [*survivor.sources, *copy.sources], at, by)
    draft.save(copy, survivor)
    draft.retire_derived([copy], at, by)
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


def _link_conflicts(
    draft: Draft, reconciled: Mapping[str, StoredMemory], seeds: Sequence[StoredMemory], at: datetime, by: str
) -> None:
    """Bring both ends of each of the reconciled facts' links up to date. `seeds` may be deleted by now."""
    holders = {fact.id: fact for fact in (*reconciled.values(), *draft.judges_of(reconciled))}.values()
    judged = [(fact.id, j.other) for fact in holders for j in fact.judgements if j.relation in _CONFLICTING]
    judged = [pair for pair in judged if pair[0] in reconciled or pair[1] in reconciled]
    linked = [
        (fact.id, other) for fact in (*seeds, *reconciled.values()) for other in fact.linked(LinkType.CONFLICTS_WITH)
    ]
    rows = draft.get({row_id for pair in (*judged, *linked) for row_id in pair})
    # The rules left no judgements, so the links that they made stand for themselves.
    ruled = [fact for fact in rows.values() if not fact.judge]
    judged += [(f.id, i) for f in ruled for i in f.linked(LinkType.CONFLICTS_WITH) if i in rows and not rows[i].judge]
    survivors = draft.survivors(rows.values())
    rivals: defaultdict[str, dict[str, StoredMemory]] = defaultdict(dict)
    for pair in judged:
        if all(row_id in rows for row_id in pair):
            one, two = (survivors[row_id] for row_id in pair)
            if one is not two and is_current(one) and is_current(two):
                rivals[one.id][two.id], rivals[two.id][one.id] = two, one
    decided = reconciled.keys() | draft.changes.deleted.keys()
    for fact in draft.get({*rivals, *(row_id for pair in linked for row_id in pair)}).values():
        others = [] if fact.id in reconciled else [i for i in fact.linked(LinkType.CONFLICTS_WITH) if i not in decided]
        _relink(draft, fact, draft.get(others) | rivals[fact.id], at, by)


def _relink(draft: Draft, fact: StoredMemory, rivals: Mapping[str, StoredMemory], at: datetime, by: str) -> None:
    before = fact.links
    if new := rivals.keys() - set(fact.linked(LinkType.CONFLICTS_WITH)):
        fact.note(at, Action.CONFLICTED, f"disagrees with {min(new)}, and both are kept", by)
    fact.relink(LinkType.CONFLICTS_WITH, rivals)
    newer = (rival for rival in rivals.values() if _last_said(rival) > _last_said(fact) and not is_held(fact, rival))
    fact.relink(LinkType.OUTDATED_BY, (rival.id for rival in newer if fact.judge or rival.judge))
    if fact.links != before:
        draft.save(fact)


def _last_said(fact: StoredMemory) -> datetime:
    return max([fact.stated_at, *(source.at for source in fact.sources[-1:])])
