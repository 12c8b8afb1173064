"""Has repeats reinforce and updates supersede as they are written.

Only facts that bear on each other, directly or through others, can change each other's state. So settling those
around a new fact gives what settling the whole scope would, at a cost that does not grow with it.
"""

import heapq
from collections import Counter
from datetime import datetime

from nightfold.consolidator.planning import settle_slots
from nightfold.consolidator.timeline import bears_on
from nightfold.consumers.draft import Draft
from nightfold.language.priority import giving_way
from nightfold.schemas.stored import StoredMemory

# Of the facts that share one word, those nearest in time. Their rarer words still bring the others together.
_MOST_PER_TERM = 64


def settle_draft(draft: Draft, at: datetime, by: str) -> None:
    seeds, draft.unsettled = draft.unsettled, []
    facts = draft.get({seed.id for seed in seeds})
    frontier, expanded = [*seeds, *facts.values()], set[tuple[str, str]]()
    copies = Counter[str]()
    while frontier:
        draft.load_terms({tag for fact in frontier for tag in fact.term_tags()})
        found = draft.get({i for fact in frontier for i in _linked(fact)} - facts.keys())
        for fact in giving_way(frontier):
            # The copies in a long run of repeats would all find what the survivor and the new ones find.
            if fact.claim and (fact.id, fact.claim.text) not in expanded and _stands_out(fact, copies):
                expanded.add((fact.id, fact.claim.text))
                others = (row for row in _nominees(draft, fact) if row.id not in facts and row.id not in found)
                found |= {row.id: row for row in others if bears_on(fact, row)}
        facts |= found
        frontier = list(found.values())
    draft.save(*settle_slots(facts.values(), at, by))
    draft.retire_wholes((fact for fact in facts.values() if fact.status != "active"), at, by)


def _stands_out(fact: StoredMemory, copies: Counter[str]) -> bool:
    copies[fact.text] += fact.status == "merged"
    return fact.status != "merged" or copies[fact.text] <= _MOST_PER_TERM


def _linked(fact: StoredMemory) -> list[str]:
    return [link.target for link in fact.links if link.type != "part_of"] + [s.fact_id for s in fact.sources]


def _nominees(draft: Draft, fact: StoredMemory) -> list[StoredMemory]:
    rows, ids = draft.known.rows, set[str]()
    for tag in fact.term_tags():
        sharing = draft.known.tagged([tag]) - draft.deleted
        if len(sharing) > _MOST_PER_TERM:
            sharing = set(
                heapq.nsmallest(_MOST_PER_TERM, sharing, key=lambda i: (abs(rows[i].stated_at - fact.stated_at), i))
            )
        ids |= sharing
    return [rows[row_id] for row_id in ids]
