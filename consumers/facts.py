"""Makes a turn's stored facts agree with what extraction now reads in it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime

from nightfold.consolidator.decay import strength
from nightfold.consolidator.merging import collect_absorbed
from nightfold.consolidator.timeline import claim_of
from nightfold.consumers.draft import Draft
from nightfold.consumers.toolkit import Toolkit
from nightfold.language.priority import giving_way
from nightfold.schemas.base import digest
from nightfold.schemas.claims import Claim
from nightfold.schemas.memories import Source
from nightfold.schemas.stored import StoredMemory, event_tag

_FROM_CLAIM = ("text", "type", "language", "subject", "attribute", "value", "polarity", "confidence", "dates")


def take_claim(fact: StoredMemory, claim: Claim) -> None:
    fact.claim = claim
    for name in _FROM_CLAIM:
        setattr(fact, name, getattr(claim, name))


def store_facts(
    kit: Toolkit, draft: Draft, extracted: Sequence[tuple[StoredMemory, Sequence[Claim]]], at: datetime, by: str | None
) -> None:
    """`by` names the command that had stored turns read again, if one did."""
    earlier: defaultdict[str | None, dict[str, StoredMemory]] = defaultdict(dict)
    for fact in draft.tagged([event_tag(episode.event_ids[0]) for episode, _ in extracted]):
        earlier[fact.own_sources()[0].event_id][fact.id] = fact
    made = [(episode, facts_of(episode, claims)) for episode, claims in extracted]
    forgotten = kit.shelves.tombstones.get_many([fact.id for _, facts in made for fact in facts])
    stale = []
    for episode, facts in giving_way(made):
        old, cause = earlier[episode.event_ids[0]], by or episode.event_ids[0]
        for fact in facts:
            if fact.id in forgotten:
                continue
            if same := old.pop(fact.id, None) or _pop_overlapping(old, fact, {new.id for new in facts}):
                _reread(draft, same, fact, at, cause)
            else:
                fact.strength = strength(fact, kit.settings.retention_of(fact), at)
                fact.note(at, "created", "extracted from a turn", cause)
                draft.save(fact, reworded=True)
                draft.unsettle(fact)
        stale += [fact for fact in old.values() if not fact.authored and not fact.pinned]
    if stale:
        remove_facts(draft, stale, at, by or made[0][0].event_ids[0])


def family(draft: Draft, facts: Iterable[StoredMemory]) -> dict[str, StoredMemory]:
    """These facts, their survivors, and everything that was merged into those."""
    members: dict[str, StoredMemory] = {}
    found = list(facts)
    while found:
        members.update((fact.id, fact) for fact in found)
        related = {i for fact in found for i in (*fact.linked("merged_into"), *(s.fact_id for s in fact.sources))}
        found = list(draft.get(related - members.keys()).values())
    return members


def remove_facts(draft: Draft, doomed: Sequence[StoredMemory], at: datetime, by: str) -> None:
    """Delete just these. What was merged into them stands again, and their survivors lose their evidence."""
    doomed_ids = {fact.id for fact in doomed}
    rest = [fact for fact in family(draft, doomed).values() if fact.id not in doomed_ids]
    for fact in rest:
        if not doomed_ids.isdisjoint(fact.linked("merged_into")):
            fact.status, fact.swept = "active", False
            fact.relink("merged_into")
            fact.note(at, "restored", "the fact that it was merged into is gone", by)
            draft.save(fact)
        draft.unsettle(fact)
    draft.save(*collect_absorbed(rest, at, by))
    draft.retire_wholes(doomed, at, by)
    draft.delete(doomed)


def facts_of(episode: StoredMemory, claims: Sequence[Claim]) -> list[StoredMemory]:
    facts, seen = [], Counter[tuple[int, int]]()
    for claim in claims:
        seen[claim.span] += 1
        fact_id = digest(episode.id, claim.span, seen[claim.span])
        fact = StoredMemory(
            id=fact_id,
            tenant=episode.tenant,
            user_id=episode.user_id,
            text=claim.text,
            kind="fact",
            event_ids=list(episode.event_ids),
            created_at=episode.created_at,
            stated_at=episode.valid_from,
            valid_from=episode.valid_from,
            metadata=episode.metadata,
            session_id=episode.session_id,
            agent_id=episode.agent_id,
            role=episode.role,
            speaker=episode.speaker,
            sources=[Source(fact_id=fact_id, at=episode.valid_from, event_id=episode.event_ids[0], span=claim.span)],
        )
        take_claim(fact, claim)
        facts.append(fact)
    return facts


def _pop_overlapping(old: dict[str, StoredMemory], fact: StoredMemory, taken: set[str]) -> StoredMemory | None:
    """A newer extractor may cut the same words differently. The fact keeps its id, pin and counts."""
    start, end = claim_of(fact).span
    for other in old.values():
        span = other.own_sources()[0].span
        if other.id not in taken and span and span[0] < end and start < span[1]:
            return old.pop(other.id)
    return None


def _reread(draft: Draft, fact: StoredMemory, reading: StoredMemory, at: datetime, by: str) -> None:
    draft.unsettle(fact)
    claim = claim_of(reading)
    if fact.authored or fact.claim == claim:
        return
    if fact.text != claim.text:
        fact.note(at, "updated", "its turn was read again", by, fact.text)
        draft.retire_wholes([fact], at, by)
    if not claim.slot and not fact.swept and fact.status in ("merged", "superseded"):
        fact.status, fact.valid_until, fact.links = "active", None, []
    take_claim(fact, claim)
    fact.own_sources()[0].span = claim.span
    draft.save(fact, reworded=True)
    draft.unsettle(fact)
