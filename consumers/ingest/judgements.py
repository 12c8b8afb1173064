"""Has the judge compare each new or reworded fact with its candidates, and stores the judgements."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from nightfold.consolidator.judge import VERSION, Pair
from nightfold.consolidator.vetoes import is_contained, is_personal
from nightfold.consumers.dependencies import Dependencies
from nightfold.consumers.draft import Draft
from nightfold.consumers.indexing import chunks_of
from nightfold.consumers.ingest.candidates import find_candidates, had_ended
from nightfold.consumers.ingest.reconciliation import reconcile
from nightfold.language.encoders.base import Vectors
from nightfold.schemas.memories import Kind
from nightfold.schemas.stored import Judgement, Relation, StoredMemory

_MOST_ROUNDS = 4


@dataclass
class _Work:
    draft: Draft
    facts: list[StoredMemory]
    """Those whose candidates are yet to be judged."""
    new: set[str]
    unwritten: dict[str, Vectors] = field(default_factory=dict)
    asked: set[tuple[str, str]] = field(default_factory=set)
    current: dict[str, list[StoredMemory]] = field(default_factory=dict)
    """By fact, the candidates that were taken to be current when it was said."""


def judge_and_reconcile(deps: Dependencies, drafts: Sequence[tuple[Draft, datetime, str]]) -> None:
    """Each draft comes with the time and the cause of its changes. All go to the judge together, to fill the cores.

    Reconciling may show that a candidate had been replaced within this very batch. Its place then goes to another,
    so that a batch ends as its turns would have one by one.
    """
    every = [_work_of(draft) for draft, _, _ in drafts]
    _embed(deps, [work for work in every if work.facts])
    for _ in range(_MOST_ROUNDS):
        _judge(deps, [work for work in every if work.facts])
        for work, (draft, at, by) in zip(every, drafts, strict=True):
            reconcile(draft, at, by)
            work.facts = [f for f in work.facts if any(had_ended(draft, row, f) for row in work.current[f.id])]
        if not any(work.facts for work in every):
            break


def discard_judgements(draft: Draft, fact: StoredMemory, *relations: Relation) -> None:
    """Those of these kinds, on either of their facts."""
    for holder in fact, *draft.judges_of([fact.id]):
        kept = [j for j in holder.judgements if j.relation not in relations or fact.id not in (holder.id, j.other)]
        if kept != holder.judgements:
            draft.reconcile_later(holder)
            holder.judgements = kept
            draft.save(holder)


def _work_of(draft: Draft) -> _Work:
    ids, draft.to_judge = draft.to_judge, set()
    facts = (fact for fact in draft.get(ids).values() if not fact.key)
    return _Work(draft, sorted(facts, key=lambda fact: fact.order), ids)


def _embed(deps: Dependencies, every: Sequence[_Work]) -> None:
    """The facts that the store's index may lack: also those that a delivery which was cut off has written."""
    rows = []
    for work in every:
        ids = work.draft.changes.reworded.union(fact.id for fact in work.draft.to_reconcile)
        rows += [(work, row) for row in work.draft.get(ids).values() if row.kind == Kind.FACT and not row.key]
    if rows:
        rows.sort(key=lambda item: item[1].order)
        vectors = deps.encoder.passages([chunks_of(row, deps.encoder)[0] for _, row in rows])
        for (work, row), vector in zip(rows, vectors, strict=True):
            work.unwritten[row.id] = vector


def _judge(deps: Dependencies, every: Sequence[_Work]) -> None:
    pairs: list[tuple[Draft, StoredMemory, Pair]] = []
    for work in every:
        draft = work.draft
        found = find_candidates(draft, work.facts, work.unwritten, work.new, deps.encoder)
        for fact, candidates in zip(work.facts, found, strict=True):
            work.current[fact.id] = [row for row in candidates if not had_ended(draft, row, fact)]
            for other in candidates:
                pair = (other, fact) if other.order < fact.order else (fact, other)
                if (ids := (pair[0].id, pair[1].id)) not in work.asked and not _is_judged(*pair):
                    work.asked.add(ids)
                    pairs.append((draft, fact, pair))
            fact.judge = VERSION
            draft.save(fact)
    judgements = deps.judge.judge([pair for _, _, pair in pairs]) if pairs else []
    holders: dict[str, tuple[Draft, StoredMemory]] = {}
    for (draft, holder, pair), judgement in zip(pairs, judgements, strict=True):
        if judgement and not _can_wait(pair, judgement):
            judgement.other = pair[holder is pair[0]].id
            holder.judgements.append(judgement)
            holders[holder.id] = draft, holder
    for draft, holder in holders.values():
        draft.save(holder)
        draft.reconcile_later(holder)


def _is_judged(one: StoredMemory, two: StoredMemory) -> bool:
    return any(j.other in (one.id, two.id) for fact in (one, two) for j in fact.judgements)


def _can_wait(pair: Pair, judgement: Judgement) -> bool:
    """Notes that are worded differently are left to the nightly run, whose merges can be previewed and undone."""
    return judgement.relation is Relation.SAME and not is_contained(*pair) and not any(map(is_personal, pair))
