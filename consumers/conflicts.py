"""Links current facts of which one probably replaces the other, or would but for a veto."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime

from nightfold.consolidator.statuses import is_current, is_held
from nightfold.consumers.draft import Draft
from nightfold.schemas.memories import Action, LinkType
from nightfold.schemas.stored import Relation, StoredMemory

_AT_ODDS = (Relation.REPLACES, Relation.PROBABLY_REPLACES)


def link_conflicts(
    draft: Draft, settled: Mapping[str, StoredMemory], seeds: Sequence[StoredMemory], at: datetime, by: str
) -> None:
    """Bring both ends of each of the settled facts' links up to date. `seeds` may be deleted by now."""
    holders = {fact.id: fact for fact in (*settled.values(), *draft.judges_of(settled))}.values()
    judged = [(fact.id, j.other) for fact in holders for j in fact.judgements if j.relation in _AT_ODDS]
    judged = [pair for pair in judged if pair[0] in settled or pair[1] in settled]
    linked = [
        (fact.id, other) for fact in (*seeds, *settled.values()) for other in fact.linked(LinkType.CONFLICTS_WITH)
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
    decided = settled.keys() | draft.deleted
    for fact in draft.get({*rivals, *(row_id for pair in linked for row_id in pair)}).values():
        others = [] if fact.id in settled else [i for i in fact.linked(LinkType.CONFLICTS_WITH) if i not in decided]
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
