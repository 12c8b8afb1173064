"""Merges the duplicates that were not merged as they were written."""

from collections.abc import Callable, Mapping
from datetime import datetime

import numpy as np

from nightfold.consolidator import statuses, vetoes
from nightfold.consolidator.judge import VERSION, Judge, Pair
from nightfold.consolidator.neighbours import near_pairs
from nightfold.consolidator.timeline import survivor_rank
from nightfold.language.encoders.base import Encoder, Vectors
from nightfold.schemas.memories import LinkType, Status
from nightfold.schemas.stored import Relation, StoredMemory

# On the default model's scale, which `Encoder.calibrated` maps other models onto.
_LEAST_COSINE = 0.75


def merge_duplicates(
    facts: Mapping[str, StoredMemory],
    vectors: Mapping[str, Vectors],
    models: Callable[[], tuple[Encoder, Judge]],
    at: datetime,
    run_id: str,
) -> list[StoredMemory]:
    """Mark duplicates as swept into their survivors, in place, and return them."""
    # A run does not change who is on this list, so a second run is offered the same pairs.
    rows = [f for f in facts.values() if f.id in vectors and not f.key and (statuses.is_current(f) or f.swept)]
    if len(rows) < 2:
        return []
    rows.sort(key=lambda fact: fact.id)
    encoder, judge = models()
    near = near_pairs(np.stack([vectors[fact.id] for fact in rows]), encoder.calibrated, _LEAST_COSINE)
    pairs = [
        (min(pair, key=survivor_rank), max(pair, key=survivor_rank))
        for pair in ((rows[i], rows[j]) for i, j in sorted(near))
    ]
    pairs = [pair for pair in pairs if _may_fold(*pair) and vetoes.may_be_same(*pair)]
    same = [pair for pair, is_same in zip(pairs, _are_same(judge, pairs), strict=True) if is_same]
    folded, taken_in = [], dict[str, list[StoredMemory]]()
    for fact in facts.values():
        if fact.swept:
            taken_in.setdefault(fact.linked(LinkType.MERGED_INTO)[0], []).append(fact)
    for copy, survivor in sorted(same, key=lambda pair: survivor_rank(pair[1]), reverse=True):
        # No chains: A like B and B like C does not make A like C.
        if _may_fold(copy, survivor) and all(_are_same(judge, [(far, survivor) for far in taken_in.get(copy.id, ())])):
            statuses.merge(copy, survivor, at, run_id, swept=True)
            folded.append(copy)
    return folded


def _are_same(judge: Judge, pairs: list[Pair]) -> list[bool]:
    in_order = [(one, two) if one.order < two.order else (two, one) for one, two in pairs]
    return [bool(judgement and judgement.relation is Relation.SAME) for judgement in judge.judge(in_order)]


def _may_fold(copy: StoredMemory, survivor: StoredMemory) -> bool:
    if copy.status != Status.ACTIVE or survivor.status != Status.ACTIVE or copy.linked(LinkType.CONFLICTS_WITH):
        return False
    # What an older judge left apart stays so until a rebuild.
    return VERSION in (copy.judge, survivor.judge) and statuses.may_merge(copy, survivor)
