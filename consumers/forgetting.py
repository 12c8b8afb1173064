"""Forgetting one memory. The tombstone is written first, so that a removal which was cut off is finished."""

from collections.abc import Sequence
from functools import partial

from nightfold.consolidator.statuses import DERIVED
from nightfold.consumers.draft import Draft
from nightfold.consumers.episodes import is_redacted
from nightfold.consumers.facts import remove_facts
from nightfold.consumers.reading import Item
from nightfold.consumers.toolkit import Toolkit
from nightfold.consumers.traces import facts_in, tombstone_for
from nightfold.language.cuts import FORGOTTEN, Span, cut, moved
from nightfold.language.dates import resolve_dates
from nightfold.schemas.commands import Forget
from nightfold.schemas.memories import Action, Kind
from nightfold.schemas.receipts import OutcomeStatus
from nightfold.schemas.stored import StoredMemory
from nightfold.storage.shelves import Tombstone


def forget(kit: Toolkit, draft: Draft, item: Item, command: Forget) -> None:
    stone = kit.shelves.tombstones.get(command.memory_id)
    if stone is None or stone.at != item.at or stone.scope_key != draft.scope.key:
        stone = tombstone_for(draft, draft.require(command.memory_id), item.at)
        markers = [
            Tombstone(scope_key=stone.scope_key, memory_id=row.id, at=item.at, memory_ids=[row.id])
            for row in draft.get(stone.memory_ids).values()
            if row.id != stone.memory_id and row.kind not in DERIVED
        ]
        draft.before += [partial(kit.shelves.tombstones.put, *markers), partial(kit.shelves.tombstones.put, stone)]
        draft.deleted_is_all = True
    carry_out(kit, draft, stone, command.id)
    draft.set_outcome(item, OutcomeStatus.STORED, counts=stone.counts)


def carry_out(kit: Toolkit, draft: Draft, stone: Tombstone, by: str) -> None:
    for episode in draft.get(stone.spans).values():
        _cut_turn(episode, stone, by)
        draft.save(episode, reworded=True)
        draft.same_pictures.add(episode.id)
        for fact in facts_in(draft, [episode]):
            if not stone.padded and stone.memory_id not in fact.cuts:
                move_span(fact, stone.spans[episode.id], FORGOTTEN)
                fact.cuts.append(stone.memory_id)
            forget_earlier_readings(fact)
            draft.save(fact)
    doomed = list(draft.get(stone.memory_ids).values())
    remove_facts(draft, [row for row in doomed if row.kind == Kind.FACT], stone.at, by)
    draft.delete(doomed)
    draft.new_epoch = True
    if stone.attachments:
        draft.after.append(partial(kit.blobs().delete, draft.scope, stone.attachments))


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


def _cut_turn(episode: StoredMemory, stone: Tombstone, by: str) -> None:
    spans = stone.spans[episode.id]
    if not stone.padded and stone.memory_id not in episode.cuts:
        episode.text = cut(episode.text, spans, FORGOTTEN)
        episode.spoken = episode.spoken and moved(episode.spoken, spans, FORGOTTEN)
        episode.cuts.append(stone.memory_id)
    # A padded cut can be made twice, but only as long as no other has moved the text.
    for start, end in spans if stone.padded and not episode.cuts else ():
        mark = FORGOTTEN if end - start >= len(FORGOTTEN) else "…"
        episode.text = episode.text[:start] + mark.ljust(end - start) + episode.text[end:]
    episode.dates = resolve_dates(episode.text, episode.valid_from.date())
    episode.attachments = [item for item in episode.attachments if item.digest not in stone.attachments]
    if not is_redacted(episode):
        episode.note(stone.at, Action.REDACTED, "some of its words were forgotten", by)
