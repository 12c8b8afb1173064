"""The sweep: folds facts that say the same in other words, which their slots did not bring together."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime

import numpy as np

from nightfold.consolidator.judge import LEAST_COSINE, Judge, words_of
from nightfold.consolidator.neighbours import near_pairs
from nightfold.consolidator.timeline import claim_of, gather_evidence, is_held, worth
from nightfold.language.encoders.base import Vectors
from nightfold.schemas.stored import StoredMemory


def sweep(
    facts: Mapping[str, StoredMemory],
    vectors: Mapping[str, Vectors],
    judge: Judge,
    at: datetime,
    run_id: str,
) -> list[StoredMemory]:
    """Mark duplicates as swept into their survivors, in place, and return them."""
    # A run does not change who is on this list, so a second run is offered the same pairs.
    rows = [f for f in facts.values() if f.id in vectors and not f.key and (f.status != "merged" or f.swept)]
    if len(rows) < 2:
        return []
    rows.sort(key=lambda fact: fact.id)
    nominees: defaultdict[str, list[tuple[StoredMemory, float]]] = defaultdict(list)
    for pair, cosine in sorted(
        near_pairs(np.stack([vectors[f.id] for f in rows]), judge.calibrated, LEAST_COSINE).items()
    ):
        lesser, greater = sorted((rows[pair[0]], rows[pair[1]]), key=_precedence)
        nominees[greater.id].append((lesser, cosine))

    def also_covers(survivor: StoredMemory, copy_id: str) -> bool:
        if copy_id not in facts or copy_id not in vectors or not facts[copy_id].swept:
            return True
        cosine = judge.calibrated(vectors[survivor.id][None] @ vectors[copy_id])[0]
        return judge.covers(survivor, facts[copy_id], float(cosine))

    folded = []
    for survivor in sorted((facts[fact_id] for fact_id in nominees), key=_precedence, reverse=True):
        for fact, cosine in nominees[survivor.id]:
            if not (_may_fold(fact, survivor) and judge.covers(survivor, fact, cosine)):
                continue
            # No chains: A like B and B like C does not make A like C.
            if all(also_covers(survivor, source.fact_id) for source in fact.absorbed):
                fact.status, fact.swept = "merged", True
                fact.relink("merged_into", [survivor.id])
                fact.note(at, "merged", f"means the same as {survivor.id} (similarity {cosine:.2f})", run_id)
                folded.append(fact)
    return folded


def collect_absorbed(facts: Iterable[StoredMemory], at: datetime, by: str) -> list[StoredMemory]:
    """Give each survivor the evidence that the links say it has, and return those that changed.

    `facts` must hold whole families: each survivor with everything that was merged into it.
    """
    facts = list(facts)
    copies: defaultdict[str, list[StoredMemory]] = defaultdict(list)
    for fact in facts:
        for target in fact.linked("merged_into"):
            copies[target].append(fact)
    changed = []

    def collect(fact: StoredMemory) -> None:
        for copy in copies[fact.id]:
            collect(copy)
        before = fact.absorbed, fact.sources
        fact.absorbed = [source for copy in copies[fact.id] if copy.swept for source in copy.sources]
        fact.absorbed.sort(key=lambda source: (source.at, source.fact_id))
        gather_evidence(fact, copies[fact.id])
        if len(fact.sources) > len(before[1]):
            fact.note(at, "reinforced", f"said {len(fact.sources)} times", by)
        if (fact.absorbed, fact.sources) != before:
            changed.append(fact)

    for fact in facts:
        if fact.status != "merged" and (copies[fact.id] or len(fact.sources) > 1):
            collect(fact)
    return changed


def _precedence(fact: StoredMemory) -> tuple[bool, int, tuple[bool, bool, float, float, str]]:
    """The fuller wording survives, unless a later value can replace only the other: it must not lose its heir."""
    return claim_of(fact).exclusive, len(words_of(fact).words), worth(fact)


def _may_fold(fact: StoredMemory, survivor: StoredMemory) -> bool:
    if fact.status != "active" or survivor.status != "active" or fact.linked("conflicts_with"):
        return False
    if is_held(fact, survivor) or is_held(survivor, fact):
        return False
    if (fact.pinned and not survivor.pinned) or (fact.type == "user_constraint" != survivor.type):
        return False
    return not claim_of(fact).exclusive or claim_of(fact).slot == claim_of(survivor).slot
