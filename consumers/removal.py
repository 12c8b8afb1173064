"""Forgetting one memory, and erasing a user. The tombstone is written first, so that a cut-off removal is finished."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import partial

from nightfold.consolidator.statuses import DERIVED
from nightfold.consumers.draft import Draft
from nightfold.consumers.episodes import is_redacted
from nightfold.consumers.facts import family, remove_facts
from nightfold.consumers.reading import Item
from nightfold.consumers.toolkit import Toolkit
from nightfold.language.blocks import FORGOTTEN
from nightfold.language.dates import resolve_dates
from nightfold.schemas.commands import Erase, Forget, Repair
from nightfold.schemas.stored import StoredMemory, attachment_tag, episode_id, event_tag, evidence_tag
from nightfold.storage.shelves import NEVER, Erasure, Tombstone
from nightfold.storage.store import Selection


def forget(kit: Toolkit, draft: Draft, item: Item, command: Forget) -> None:
    stone = kit.shelves.tombstones.get(command.memory_id)
    if stone is None or stone.at != item.at or stone.scope_key != draft.scope.key:
        stone = _tombstone(draft, draft.require(command.memory_id), item)
        markers = [
            Tombstone(scope_key=stone.scope_key, memory_id=row.id, at=item.at, memory_ids=[row.id])
            for row in draft.get(stone.memory_ids).values()
            if row.id != stone.memory_id and row.kind not in DERIVED
        ]
        draft.before += [partial(kit.shelves.tombstones.put, *markers), partial(kit.shelves.tombstones.put, stone)]
        draft.deleted_is_all = True
    _carry_out(kit, draft, stone, command.id)
    draft.set_outcome(item, "stored", counts=stone.counts)


def _tombstone(draft: Draft, target: StoredMemory, item: Item) -> Tombstone:
    spans: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
    if target.kind == "fact":
        doomed = list((members := family(draft, [target])).values())
        # A request to forget it repeats it.
        judged = draft.get({j.other for fact in doomed for j in fact.judgements}).values()
        doomed += {f.id: f for f in (*judged, *draft.judges_of(members)) if f.forgets and not target.forgets}.values()
        for source in (source for fact in doomed for source in fact.own_sources()):
            if source.event_id and source.span:
                spans[episode_id(draft.scope, source.event_id)].append(source.span)
    else:
        doomed = [target, *draft.tagged([event_tag(event_id) for event_id in target.event_ids])]
    redacted = draft.get(spans)
    # An older reader may have cut the same words differently.
    doomed += [fact for fact in _facts_of(draft, redacted.values()) if fact.dropped and fact not in doomed]
    doomed += draft.tagged([evidence_tag(row.id) for row in (*doomed, *redacted.values())])
    attachments = _unshared_attachments(draft, doomed, redacted.values())
    counts = Counter(row.kind for row in doomed) + Counter(redacted_episode=len(redacted), attachment=len(attachments))
    return Tombstone(
        scope_key=draft.scope.key,
        memory_id=target.id,
        at=item.at,
        memory_ids=[row.id for row in doomed],
        spans=spans,
        attachments=attachments,
        counts=counts,
    )


def _unshared_attachments(
    draft: Draft, doomed: Sequence[StoredMemory], redacted: Collection[StoredMemory]
) -> list[str]:
    """A recording holds the forgotten words too. A picture beside them does not."""
    digests = {item.digest for row in doomed for item in row.attachments}
    digests |= {item.digest for row in redacted for item in row.attachments if not item.media_type.startswith("image/")}
    leaving = {row.id for row in (*doomed, *redacted)}
    holders = [row for row in draft.tagged([attachment_tag(digest) for digest in digests]) if row.id not in leaving]
    return sorted(digests - {item.digest for row in holders for item in row.attachments})


def _carry_out(kit: Toolkit, draft: Draft, stone: Tombstone, by: str) -> None:
    for episode in draft.get(stone.spans).values():
        _blank(episode, stone, by)
        draft.save(episode, reworded=True)
        draft.same_pictures.add(episode.id)
        for fact in _facts_of(draft, [episode]):
            _forget_earlier_readings(draft, fact)
    doomed = list(draft.get(stone.memory_ids).values())
    remove_facts(draft, [row for row in doomed if row.kind == "fact"], stone.at, by)
    draft.delete(doomed)
    draft.new_epoch = True
    if stone.attachments:
        draft.after.append(partial(kit.blobs().delete, draft.scope, stone.attachments))


def _facts_of(draft: Draft, episodes: Iterable[StoredMemory]) -> list[StoredMemory]:
    return draft.tagged([event_tag(event_id) for episode in episodes for event_id in episode.event_ids])


def _forget_earlier_readings(draft: Draft, fact: StoredMemory) -> None:
    """They may have reached into the forgotten words."""
    if not fact.authored and (entries := [entry for entry in fact.history if entry.previous_text]):
        for entry in entries:
            entry.previous_text = None
        fact.before_rebuild = None
        draft.save(fact)


def _blank(episode: StoredMemory, stone: Tombstone, by: str) -> None:
    """The text keeps its length, so that the spans of its other facts stay true."""
    for start, end in stone.spans[episode.id]:
        mark = FORGOTTEN if end - start >= len(FORGOTTEN) else "…"
        episode.text = episode.text[:start] + mark.ljust(end - start)[: end - start] + episode.text[end:]
    episode.dates = resolve_dates(episode.text, episode.valid_from.date())
    episode.attachments = [item for item in episode.attachments if item.digest not in stone.attachments]
    if not is_redacted(episode):
        episode.note(stone.at, "redacted", "a fact in it was forgotten", by)


def erase(kit: Toolkit, draft: Draft, item: Item, command: Erase) -> None:
    shelves, scope = kit.shelves, draft.scope
    earlier = shelves.erasures.get(scope.key)
    if earlier and command.id in earlier.command_ids:
        if earlier.position != item.position:
            # The same command once more must not take what the user has said since.
            draft.set_outcome(item, "duplicate")
            return
        erasure = earlier
    else:
        counts = Counter(row.kind for row in draft.store.find(scope, Selection()))
        counts += Counter(dead_letter=shelves.dead_letters.count(scope.key), attachment=len(kit.blobs().digests(scope)))
        command_ids = [*(earlier.command_ids if earlier else []), command.id]
        erasure = Erasure(
            scope_key=scope.key, at=item.at, position=item.position, command_ids=command_ids, counts=counts
        )
        draft.before.append(partial(shelves.erasures.put, erasure))

    def remove_everything() -> None:
        draft.store.drop(scope)
        kit.blobs().erase(scope, item.at)
        for shelf in shelves.dead_letters, shelves.tombstones, shelves.extractions, shelves.failed_extractions:
            shelf.remove_owned(scope.key)

    draft.after.append(remove_everything)
    draft.new_epoch, draft.state.empty, draft.state.due = True, True, NEVER
    draft.set_outcome(item, "stored", counts=erasure.counts)


def repair(kit: Toolkit, draft: Draft, item: Item, command: Repair) -> None:
    """Undo whatever a worker wrote after it had lost the partition: it may have brought back removed rows."""
    enforce_removals(kit, draft, command.id)


def enforce_removals(kit: Toolkit, draft: Draft, by: str) -> None:
    """Carry out the scope's erasure and all its tombstones once more."""
    erasure = kit.shelves.erasures.get(draft.scope.key)
    for row in draft.stored(Selection()):
        if erasure and row.created_at < erasure.at:
            draft.delete([row])
        elif row.kind == "fact":
            draft.unsettle(row)
    for stone in kit.shelves.tombstones.find(owner=draft.scope.key):
        # A key that was written again since then, or a composite that was made again, is new.
        lasting = [row.id for row in draft.get(stone.memory_ids).values() if row.created_at <= stone.at]
        _carry_out(kit, draft, stone.model_copy(update={"memory_ids": lasting, "attachments": []}), by)
    draft.new_epoch = True
