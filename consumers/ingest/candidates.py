"""Chooses the few facts that a new one is judged against, so that a turn's cost does not grow with a user's history."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from nightfold.consolidator.kinship import are_kin, kin_of
from nightfold.consolidator.vetoes import are_comparable
from nightfold.consumers.draft import Draft
from nightfold.language.encoders.base import Encoder, Vectors
from nightfold.schemas.memories import LinkType, Status
from nightfold.schemas.stored import StoredMemory, attribute_tag
from nightfold.storage.store import Selection

MOST_CANDIDATES = 8
_FETCHED, _NEAREST_IN_TIME, _MOST_HOPS = 24, 2, 32
# On the default model's scale. The lower bar is for a shared attribute or word, or a request to forget.
_LEAST_COSINE, _LEAST_WITH_A_SIGN, _CLOSE = 0.35, 0.2, 0.7

Candidate = tuple[StoredMemory, float]
"""A fact, and its cosine to the new one."""


def is_near(one: StoredMemory, two: StoredMemory, cosine: float) -> bool:
    if one.attribute != two.attribute and not (one.forgets or two.forgets) and any(map(_is_kept_value, (one, two))):
        return False
    if cosine >= _LEAST_COSINE or are_kin(one, two):
        return True
    alike = one.attribute is not None and one.attribute == two.attribute
    return cosine >= _LEAST_WITH_A_SIGN and (alike or one.forgets or two.forgets or _share_a_word(one, two))


def _is_kept_value(fact: StoredMemory) -> bool:
    """A policy's pattern made it, and only that rule says what follows it: no phone number ends an order number."""
    return bool(fact.claim and fact.claim.kept and fact.claim.value)


def _share_a_word(one: StoredMemory, two: StoredMemory) -> bool:
    return bool(one.claim and two.claim and any(len(term) > 1 for term in set(one.claim.terms) & set(two.claim.terms)))


def find_candidates(
    draft: Draft,
    facts: Sequence[StoredMemory],
    unwritten: Mapping[str, Vectors],
    new: Collection[str],
    encoder: Encoder,
) -> Iterator[list[StoredMemory]]:
    """Each fact's candidates. Of later facts, only those that are not `new` and so will not ask for themselves.

    `unwritten` has the vectors that the store may not have yet, in the order in which their facts were said.
    """
    pool, matrix = list(draft.get(unwritten).values()), np.stack(list(unwritten.values()))
    places = {row.id: place for place, row in enumerate(pool)}
    own_tags = np.array([attribute_tag(row.subject, row.attribute or "") for row in pool])
    ends, is_new = np.array([_end(draft, row) for row in pool]), np.array([row.id in new for row in pool])
    found = [_stored_cosines(draft, unwritten[fact.id], encoder) for fact in facts]
    draft.get({row_id for cosines in found for row_id in cosines})
    for fact, stored in zip(facts, found, strict=True):
        tags, place = (
            [attribute_tag(fact.subject, name) for name in kin_of(fact)],
            places[fact.id],
        )
        fresh = encoder.calibrated(np.vecdot(matrix, unwritten[fact.id]))
        offered = ~is_new | (np.arange(len(pool)) < place)
        current = offered & (ends >= fact.stated_at.timestamp())
        close = np.flatnonzero(((fresh >= _CLOSE) | np.isin(own_tags, tags)) & current)
        middle = int(np.searchsorted(close, place))
        nearest = np.argsort(-fresh - current * (fresh >= _LEAST_COSINE) - 3 * offered, kind="stable")[:_FETCHED]
        cosines = {row.id: 0.0 for row in _stored_around(draft, fact, tags)}
        cosines |= {row_id: cosine for row_id, cosine in stored.items() if row_id not in unwritten}
        for other in *nearest, *close[max(middle - MOST_CANDIDATES, 0) : middle + MOST_CANDIDATES]:
            cosines[pool[other].id] = float(fresh[other])
        near = _with_successors(draft, fact, [(row, cosines[row.id]) for row in draft.get(cosines).values()])
        earlier = [(row, cosine) for row, cosine in near if row.order < fact.order and are_comparable(row, fact)]
        later = [
            (r, cosine) for r, cosine in near if r.order > fact.order and r.id not in new and are_comparable(fact, r)
        ]
        yield [*_best(draft, fact, earlier), *_best(draft, fact, later)]


def _stored_cosines(draft: Draft, vector: Vectors, encoder: Encoder) -> dict[str, float]:
    if draft.state.empty:
        return {}
    found = draft.store.candidates(draft.scope, draft.state.revision, vector=vector, limit=_FETCHED, facts_only=True)
    cosines = encoder.calibrated(np.array(list(found.vector.values()), np.float32)).tolist()
    return {i: cosine for i, cosine in zip(found.vector, cosines, strict=True) if cosine >= _LEAST_WITH_A_SIGN}


def _stored_around(draft: Draft, fact: StoredMemory, tags: list[str]) -> list[StoredMemory]:
    if not tags or draft.state.empty:
        return []
    place = fact.stated_at, fact.id
    return [
        *draft.stored(Selection(tags=tags, statuses=[Status.ACTIVE], newest_first=True, limit=MOST_CANDIDATES)),
        *draft.stored(Selection(tags=tags, before=place, newest_first=True, limit=_NEAREST_IN_TIME)),
        *draft.stored(Selection(tags=tags, after=place, limit=_NEAREST_IN_TIME)),
    ]


def _with_successors(draft: Draft, fact: StoredMemory, candidates: list[Candidate]) -> list[Candidate]:
    near = {row.id: (row, cosine) for row, cosine in candidates if is_near(fact, row, cosine)}
    for row, cosine in list(near.values()):
        successor = _successor(draft, row, fact)
        near.setdefault(successor.id, (successor, cosine))
    return list(near.values())


def _best(draft: Draft, fact: StoredMemory, candidates: list[Candidate]) -> list[StoredMemory]:
    """Of the facts on one side of it in time."""
    ended = {row.id for row, _ in candidates if had_ended(draft, row, fact)}
    # Of many values of one thing, those next to it in time matter, however alike the others are.
    close = [row for row, cosine in candidates if row.id not in ended and (cosine >= _CLOSE or are_kin(fact, row))]
    ranked = sorted(close, key=lambda row: (abs(row.stated_at - fact.stated_at), row.order))[:_NEAREST_IN_TIME]
    ranked += [row for row, _ in sorted(candidates, key=lambda item: (item[0].id in ended, -item[1], item[0].order))]
    # Copies of one wording cost one judgement.
    wordings = set(list(dict.fromkeys(row.text for row in ranked))[:MOST_CANDIDATES])
    wanted = (
        row for row in ranked if row.text in wordings and not (row.text == fact.text and row.status == Status.MERGED)
    )
    return list({row.id: row for row in wanted}.values())[:_FETCHED]


def _successor(draft: Draft, row: StoredMemory, fact: StoredMemory) -> StoredMemory:
    """What stood in the row's place when the fact was said."""
    for _ in range(_MOST_HOPS):
        targets = row.linked(LinkType.MERGED_INTO) + (
            row.linked(LinkType.SUPERSEDED_BY) if had_ended(draft, row, fact) else []
        )
        if not (found := draft.get(targets)):
            break
        row = found[targets[0]]
    return row


def had_ended(draft: Draft, row: StoredMemory, fact: StoredMemory) -> bool:
    """Whether the row was replaced before the fact was said."""
    return _end(draft, row) < fact.stated_at.timestamp()


def _end(draft: Draft, row: StoredMemory) -> float:
    until = (draft.survivors([row])[row.id] if row.status == Status.MERGED else row).valid_until
    return until.timestamp() if until else math.inf
