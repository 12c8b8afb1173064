"""Makes a turn's stored facts agree with what extraction now reads in it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime

from nightfold.consolidator import statuses
from nightfold.consolidator.decay import strength
from nightfold.consolidator.judge import VERSION
from nightfold.consolidator.timeline import is_fixed
from nightfold.consolidator.vetoes import is_allergy
from nightfold.consumers.dependencies import Dependencies
from nightfold.consumers.draft import Draft
from nightfold.consumers.ingest.judgements import discard_judgements
from nightfold.language.cuts import Span, cut, moved
from nightfold.schemas.base import digest
from nightfold.schemas.claims import Claim, Request
from nightfold.schemas.memories import Action, Kind, LinkType, Source, Status
from nightfold.schemas.stored import Relation, StoredMemory, event_tag
from nightfold.storage.store import Selection

CLAIM_FIELDS = ("text", "type", "language", "subject", "attribute", "value", "polarity", "confidence", "dates")


def take_claim(fact: StoredMemory, claim: Claim) -> None:
    fact.claim = claim
    for name in CLAIM_FIELDS:
        setattr(fact, name, getattr(claim, name))


def store_facts(
    deps: Dependencies,
    draft: Draft,
    extracted: Sequence[tuple[StoredMemory, Sequence[Claim]]],
    at: datetime,
    by: str | None,
) -> None:
    """`by` names the command that had stored turns read again, if one did."""
    earlier: defaultdict[str | None, dict[str, StoredMemory]] = defaultdict(dict)
    for fact in draft.tagged([event_tag(episode.event_ids[0]) for episode, _ in extracted]):
        earlier[fact.own_sources()[0].event_id][fact.id] = fact
    made = [(episode, facts_of(episode, claims)) for episode, claims in extracted]
    forgotten = deps.tables.tombstones.get_many([fact.id for _, facts in made for fact in facts])
    stale = []
    for episode, facts in made:
        old, cause = earlier[episode.event_ids[0]], by or episode.event_ids[0]
        if (for_today := [fact.order[1] for fact in facts if fact.temporary]) != episode.for_today:
            episode.for_today = for_today
            draft.save(episode)
        for fact in facts:
            if fact.id in forgotten:
                continue
            if same := old.pop(fact.id, None) or _pop_overlapping(old, fact, {new.id for new in facts}):
                _reread(draft, same, fact, at, cause)
            else:
                fact.strength = strength(fact, deps.settings.retention_of(fact), at)
                fact.note(at, Action.CREATED, "extracted from a turn", cause)
                if fact.forgets:
                    statuses.withdraw(fact, at, "it only asks to forget other facts", cause)
                draft.save(fact, reworded=True)
                draft.judge_later(fact)
        stale += [fact for fact in old.values() if not _is_protected(fact, episode, draft)]
    if stale and draft.run_id:
        _drop_facts(draft, stale, at, draft.run_id)
    elif stale:
        remove_facts(draft, stale, at, by or made[0][0].event_ids[0])


def cut_from_turn(episode: StoredMemory, spans: Sequence[Span], mark: str) -> None:
    episode.text = cut(episode.text, spans, mark)
    episode.spoken = episode.spoken and moved(episode.spoken, spans, mark)
    episode.for_today = [(moved(start, spans, mark), moved(end, spans, mark)) for start, end in episode.for_today]


def _is_protected(fact: StoredMemory, episode: StoredMemory, draft: Draft) -> bool:
    """From a reader that does not find it. No rebuild takes an allergy, or what a caller has restored."""
    if fact.authored or fact.pinned or fact.forgets:
        return True
    return bool(draft.run_id and (fact.held_at or (is_allergy(fact) and episode.request != Request.PRIVATE)))


def family(draft: Draft, facts: Iterable[StoredMemory]) -> dict[str, StoredMemory]:
    """These facts, their survivors, and everything that was merged into those."""
    members: dict[str, StoredMemory] = {}
    found = list(facts)
    while found:
        members.update((fact.id, fact) for fact in found)
        related = {
            i for fact in found for i in (*fact.linked(LinkType.MERGED_INTO), *(s.fact_id for s in fact.sources))
        }
        found = list(draft.get(related - members.keys()).values())
    return members


def remove_facts(draft: Draft, doomed: Sequence[StoredMemory], at: datetime, by: str) -> None:
    """Delete just these. What they hid stands again, and their survivors lose their evidence."""
    _release(draft, doomed, at, by)
    draft.delete(doomed)


def judge_again(draft: Draft, fact: StoredMemory) -> None:
    discard_judgements(draft, fact, *Relation)
    draft.judge_later(fact)


def _drop_facts(draft: Draft, facts: Sequence[StoredMemory], at: datetime, by: str) -> None:
    _release(draft, facts, at, by)
    for fact in facts:
        draft.reconcile_later(fact)
        statuses.drop(fact, at, by)
        draft.save(fact)


def _release(draft: Draft, leaving: Sequence[StoredMemory], at: datetime, by: str) -> None:
    """Reconciling frees what a judgement hid. What a run or the rules hid must be freed here."""
    if not leaving:
        return
    ids = {fact.id for fact in leaving}
    replaced = draft.stored(Selection(kinds=[Kind.FACT], statuses=[Status.SUPERSEDED]))
    relatives = [fact for fact in family(draft, leaving).values() if fact.id not in ids]
    for fact in *relatives, *replaced:
        holder = next(
            (i for i in fact.linked(LinkType.MERGED_INTO) + fact.linked(LinkType.SUPERSEDED_BY) if i in ids), None
        )
        if holder is None or fact.id in ids:
            continue
        if fact.status == Status.MERGED and draft.rows[holder].status == Status.WITHDRAWN:
            statuses.withdraw(fact, at, "its speaker asked to forget it", by)
        elif is_fixed(fact):
            statuses.reinstate(fact, at, "the fact that took its place is gone", by)
        draft.save(fact)
        draft.judge_later(fact)
    for fact in relatives:
        draft.reconcile_later(fact)
    draft.retire_derived(leaving, at, by)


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
            kind=Kind.FACT,
            event_ids=list(episode.event_ids),
            created_at=episode.created_at,
            stated_at=episode.valid_from,
            valid_from=episode.valid_from,
            metadata=episode.metadata,
            session_id=episode.session_id,
            agent_id=episode.agent_id,
            project=episode.project,
            undated=episode.undated,
            role=episode.role,
            speaker=episode.speaker,
            sources=[Source(fact_id=fact_id, at=episode.valid_from, event_id=episode.event_ids[0], span=claim.span)],
        )
        take_claim(fact, claim)
        fact.expires_at, fact.temporary = episode.expires_at, claim.for_today
        if claim.for_today:
            fact.expires_at = min(episode.end_of_day, episode.expires_at or episode.end_of_day)
        facts.append(fact)
    return facts


def _pop_overlapping(old: dict[str, StoredMemory], fact: StoredMemory, taken: set[str]) -> StoredMemory | None:
    """A newer extractor may cut the same words differently. The fact keeps its id, pin and counts."""
    start, end = fact.order[1]
    for other in old.values():
        span = other.own_sources()[0].span
        if other.id not in taken and other.forgets == fact.forgets and span and span[0] < end and start < span[1]:
            return old.pop(other.id)
    return None


def _reread(draft: Draft, fact: StoredMemory, reading: StoredMemory, at: datetime, by: str) -> None:
    draft.reconcile_later(fact)
    assert reading.claim
    demotes_allergy = draft.run_id and is_allergy(fact) and not (is_allergy(reading) and reading.type == fact.type)
    if fact.authored or (fact.pinned and fact.text != reading.text) or demotes_allergy:
        return
    if fact.dropped:
        statuses.reinstate(fact, at, "the reader finds it in its turn again", by)
    elif fact.claim == reading.claim and fact.judge != VERSION and not draft.run_id:
        return
    if fact.claim != reading.claim:
        if fact.text != reading.text:
            fact.note(at, Action.UPDATED, "its turn was read again", by, fact.text)
            draft.retire_derived([fact], at, by)
        take_claim(fact, reading.claim)
        fact.own_sources()[0].span = reading.claim.span
        draft.save(fact, reworded=True)
    judge_again(draft, fact)


def facts_in(draft: Draft, turns: Iterable[StoredMemory]) -> list[StoredMemory]:
    return draft.tagged([event_tag(event_id) for turn in turns for event_id in turn.event_ids])


def touches(fact: StoredMemory, spans: Sequence[Span]) -> bool:
    own = (source.span for source in fact.own_sources() if source.span)
    return any(start < last and first < end for first, last in own for start, end in spans)


def move_span(fact: StoredMemory, cuts: Sequence[Span], mark: str) -> None:
    for source in fact.own_sources():
        if source.span:
            source.span = moved(source.span[0], cuts, mark), moved(source.span[1], cuts, mark)
            fact.claim = fact.claim and fact.claim.model_copy(update={"span": source.span})


def forget_earlier_readings(fact: StoredMemory) -> None:
    """They may have reached into the words that are cut."""
    if not fact.authored:
        for entry in fact.history:
            entry.previous_text = None
        fact.before_rebuild = None
