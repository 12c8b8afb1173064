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
from nightfold.language.blocks import FORGOTTEN
from nightfold.language.dates import resolve_dates
from nightfold.schemas.commands import Forget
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
    draft.set_outcome(item, "stored", counts=stone.counts)


def carry_out(kit: Toolkit, draft: Draft, stone: Tombstone, by: str) -> None:
    for episode in draft.get(stone.spans).values():
        _cut_turn(episode, stone, by)
        draft.save(episode, reworded=True)
        draft.same_pictures.add(episode.id)
        for fact in facts_in(draft, [episode]):
            _move_span(fact, stone, episode.id)
            _forget_earlier_readings(fact)
            draft.save(fact)
    doomed = list(draft.get(stone.memory_ids).values())
    remove_facts(draft, [row for row in doomed if row.kind == "fact"], stone.at, by)
    draft.delete(doomed)
    draft.new_epoch = True
    if stone.attachments:
        draft.after.append(partial(kit.blobs().delete, draft.scope, stone.attachments))


def _cut_turn(episode: StoredMemory, stone: Tombstone, by: str) -> None:
    # A padded cut can be made twice, but only as long as no other has moved the text.
    if stone.memory_id not in episode.cuts and not (stone.padded and episode.cuts):
        spans = stone.spans[episode.id]
        for start, end in sorted(spans, reverse=True):
            fitting = FORGOTTEN if end - start >= len(FORGOTTEN) else "…"
            mark = fitting.ljust(end - start) if stone.padded else FORGOTTEN
            episode.text = episode.text[:start] + mark + episode.text[end:]
        if not stone.padded:
            episode.spoken = episode.spoken and _moved(episode.spoken, spans)
            episode.cuts.append(stone.memory_id)
    episode.dates = resolve_dates(episode.text, episode.valid_from.date())
    episode.attachments = [item for item in episode.attachments if item.digest not in stone.attachments]
    if not is_redacted(episode):
        episode.note(stone.at, "redacted", "some of its words were forgotten", by)


def _move_span(fact: StoredMemory, stone: Tombstone, turn_id: str) -> None:
    if not stone.padded and stone.memory_id not in fact.cuts:
        fact.cuts.append(stone.memory_id)
        for source in fact.own_sources():
            if source.span:
                source.span = _moved(source.span[0], stone.spans[turn_id]), _moved(source.span[1], stone.spans[turn_id])
                fact.claim = fact.claim and fact.claim.model_copy(update={"span": source.span})


def _moved(place: int, cuts: Sequence[tuple[int, int]]) -> int:
    return place + sum(len(FORGOTTEN) - (min(end, place) - start) for start, end in cuts if start < place)


def _forget_earlier_readings(fact: StoredMemory) -> None:
    """They may have reached into the forgotten words."""
    if not fact.authored:
        for entry in fact.history:
            entry.previous_text = None
        fact.before_rebuild = None
