"""Forgets one memory, with its copies, its words in the turn, their echoes and what was made of them.

The tombstone lists all of that and is written first, so that a removal which was cut off is finished.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from itertools import takewhile

from nightfold.consolidator.statuses import DERIVED
from nightfold.consumers.decoding import Item
from nightfold.consumers.dependencies import Dependencies
from nightfold.consumers.draft import Draft
from nightfold.consumers.ingest.episodes import CONTEXT_TURNS, is_redacted
from nightfold.consumers.ingest.facts import (
    cut_from_turn,
    facts_in,
    family,
    forget_earlier_readings,
    move_span,
    remove_facts,
    touches,
)
from nightfold.language.analyzer import analyze
from nightfold.language.cuts import FORGOTTEN, Span, joined
from nightfold.language.dates import resolve_dates
from nightfold.language.detect import HAN
from nightfold.language.mentions import Subject
from nightfold.schemas.commands import Forget
from nightfold.schemas.events import Role
from nightfold.schemas.memories import Action, Kind
from nightfold.schemas.receipts import OutcomeStatus
from nightfold.schemas.stored import StoredMemory, attachment_tag, episode_id, evidence_tag, session_tag
from nightfold.storage.ledger_tables import Tombstone
from nightfold.storage.store import Selection

Spans = dict[str, list[Span]]
"""By episode id."""

_WORD = re.compile(rf"[{HAN}]|[^\W{HAN}]+")


def forget(deps: Dependencies, draft: Draft, item: Item, command: Forget) -> None:
    tombstone = deps.tables.tombstones.get(command.memory_id)
    if tombstone is None or tombstone.at != item.at or tombstone.scope_key != draft.scope.key:
        tombstone = tombstone_for(draft, draft.require(command.memory_id), item.at)
        draft.changes.copy_tombstones = [
            Tombstone(scope_key=tombstone.scope_key, memory_id=row.id, at=item.at, memory_ids=[row.id])
            for row in draft.get(tombstone.memory_ids).values()
            if row.id != tombstone.memory_id and row.kind not in DERIVED
        ]
        draft.changes.tombstone, draft.changes.lists_all_deletions = tombstone, True
    apply_tombstone(draft, tombstone, command.id)
    draft.set_outcome(item, OutcomeStatus.STORED, counts=tombstone.counts)


def apply_tombstone(draft: Draft, tombstone: Tombstone, by: str) -> None:
    for episode in draft.get(tombstone.spans).values():
        _cut_turn(episode, tombstone, by)
        draft.save(episode, reworded=True)
        draft.changes.same_pictures.add(episode.id)
        for fact in facts_in(draft, [episode]):
            if not tombstone.padded and tombstone.memory_id not in fact.cuts:
                move_span(fact, tombstone.spans[episode.id], FORGOTTEN)
                fact.cuts.append(tombstone.memory_id)
            forget_earlier_readings(fact)
            draft.save(fact)
    doomed = list(draft.get(tombstone.memory_ids).values())
    remove_facts(draft, [row for row in doomed if row.kind == Kind.FACT], tombstone.at, by)
    draft.delete(doomed)
    draft.changes.new_epoch = True
    draft.changes.deleted_attachments += tombstone.attachments


def _cut_turn(episode: StoredMemory, tombstone: Tombstone, by: str) -> None:
    spans = tombstone.spans[episode.id]
    if not tombstone.padded and tombstone.memory_id not in episode.cuts:
        cut_from_turn(episode, spans, FORGOTTEN)
        episode.cuts.append(tombstone.memory_id)
    # A padded cut can be made twice, but only as long as no other has moved the text.
    for start, end in spans if tombstone.padded and not episode.cuts else ():
        mark = FORGOTTEN if end - start >= len(FORGOTTEN) else "…"
        episode.text = episode.text[:start] + mark.ljust(end - start) + episode.text[end:]
    episode.dates = resolve_dates(episode.text, episode.valid_from.date())
    episode.attachments = [item for item in episode.attachments if item.digest not in tombstone.attachments]
    if not is_redacted(episode):
        episode.note(tombstone.at, Action.REDACTED, "some of its words were forgotten", by)


def tombstone_for(draft: Draft, target: StoredMemory, at: datetime) -> Tombstone:
    spans: Spans = defaultdict(list)
    if target.kind == Kind.FACT:
        doomed = _copies(draft, target)
        for fact in doomed:
            for turn in turns_of_its_own(draft, fact):
                spans[turn.id] += _own_words(draft, turn, fact, doomed)
        said = [(turn, fact.words) for fact in doomed for turn in turns_of_its_own(draft, fact)]
    else:
        doomed = [target, *(facts := facts_in(draft, [target]))]
        said = [(target, fact.words) for fact in facts] or [(target, target.text)] * (target.kind == Kind.EPISODE)
    for turn, words in said:
        subject = Subject(words)
        following = _following(draft, turn)
        for reply in takewhile(lambda row: row.role != Role.USER, following) if turn.role == Role.USER else ():
            if echoes := subject.echoes_in(reply.text):
                spans[reply.id] += echoes
                doomed += [fact for fact in facts_in(draft, [reply]) if touches(fact, echoes) and not fact.authored]
        gone = Subject(turn.text) if turn is target else subject
        doomed += [fact for row in (turn, *following) for fact in facts_in(draft, [row]) if _borrows(fact, row, gone)]
    spans = {turn_id: joined(found) for turn_id, found in spans.items() if found}
    redacted = draft.get(spans).values()
    # An older reader may have cut the same words differently.
    doomed += [fact for fact in facts_in(draft, redacted) if fact.dropped]
    doomed += draft.tagged([evidence_tag(row.id) for row in (*doomed, *redacted)])
    doomed = list({row.id: row for row in doomed}.values())
    attachments = unshared_attachments(draft, doomed, redacted)
    counts = Counter(row.kind for row in doomed) + Counter(redacted_episode=len(redacted), attachment=len(attachments))
    return Tombstone(
        scope_key=draft.scope.key,
        memory_id=target.id,
        at=at,
        memory_ids=[row.id for row in doomed],
        spans=spans,
        padded=False,
        attachments=attachments,
        counts=counts,
    )


def turns_of_its_own(draft: Draft, fact: StoredMemory) -> list[StoredMemory]:
    ids = [episode_id(draft.scope, source.event_id) for source in fact.own_sources() if source.event_id]
    return list(draft.get(ids).values())


def unshared_attachments(draft: Draft, doomed: Sequence[StoredMemory], redacted: Collection[StoredMemory]) -> list[str]:
    """A recording holds the forgotten words too. A picture beside them does not."""
    digests = {item.digest for row in doomed for item in row.attachments}
    digests |= {item.digest for row in redacted for item in row.attachments if not item.media_type.startswith("image/")}
    leaving = {row.id for row in (*doomed, *redacted)}
    holders = [row for row in draft.tagged([attachment_tag(digest) for digest in digests]) if row.id not in leaving]
    return sorted(digests - {item.digest for row in holders for item in row.attachments})


def _copies(draft: Draft, target: StoredMemory) -> list[StoredMemory]:
    """With the requests to forget it, which repeat it. "I have a dog" is no copy of the dog's name."""
    members = family(draft, [target])
    judged = draft.get({j.other for fact in members.values() for j in fact.judgements}).values()
    requests = [fact for fact in (*judged, *draft.judges_of(members)) if fact.forgets and not target.forgets]
    # An edited fact's copies have the words that it had before.
    names = set() if any(entry.previous_text for entry in target.history) else Subject(target.words).names
    return [*(fact for fact in members.values() if fact is target or _has_any(fact, names)), *requests]


def _has_any(fact: StoredMemory, names: set[str]) -> bool:
    return not names or not names.isdisjoint(analyze(fact.words))


def _own_words(draft: Draft, turn: StoredMemory, fact: StoredMemory, doomed: Sequence[StoredMemory]) -> list[Span]:
    """The rules made a fact of each item of a list, and gave all of them the one span."""
    spans = [source.span for source in fact.own_sources() if source.span]
    leaving = {row.id for row in doomed}
    sharing = [f for f in facts_in(draft, [turn]) if f.id not in leaving and not f.dropped and touches(f, spans)]
    if not sharing:
        return spans
    own = set(analyze(fact.words)).difference(*(analyze(other.words) for other in sharing))
    words = (word for start, end in spans for word in _WORD.finditer(turn.text, start, end))
    return [word.span() for word in words if not own.isdisjoint(analyze(word[0]))]


def _borrows(fact: StoredMemory, turn: StoredMemory, gone: Subject) -> bool:
    """Whether its words beyond its own span, such as the question to its answer, are among those that go."""
    if fact.authored:
        return False
    own = " ".join(turn.text[slice(*source.span)] for source in fact.own_sources() if source.span)
    # The name of the policy's rule was said by nobody.
    label = (fact.attribute or "").replace("_", " ") if fact.claim and fact.claim.kept else ""
    return not gone.stems.isdisjoint(set(analyze(fact.words)) - set(analyze(f"{own} {label}")))


def _following(draft: Draft, turn: StoredMemory) -> list[StoredMemory]:
    tags, place = [session_tag(turn.session_id)], (turn.stated_at, turn.id)
    return draft.stored(Selection(tags=tags, after=place, limit=CONTEXT_TURNS))
