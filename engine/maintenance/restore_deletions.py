"""Takes what was forgotten or erased out of a backup's rows, before any of them is written."""

from collections.abc import Mapping, Sequence

from nightfold.consolidator.statuses import DERIVED
from nightfold.consumers.commands.erase import enforce_removals
from nightfold.consumers.draft import Draft
from nightfold.consumers.indexing import index_rows
from nightfold.consumers.ingest.facts import remove_facts
from nightfold.consumers.ingest.reconciliation import reconcile
from nightfold.engine.backends import Backends
from nightfold.language.encoders.base import Vectors
from nightfold.schemas.base import utc_now
from nightfold.schemas.stored import StoredMemory, episode_id
from nightfold.storage.ledger_tables import Tombstone
from nightfold.storage.store import Record, Selection, Space

_BY = "restore"


def apply_removals(
    backends: Backends, draft: Draft, incoming: Mapping[str, Record], stones: Sequence[Tombstone]
) -> tuple[list[Record], set[str]]:
    """The rows to write, and the attachments that must not come back. The draft deletes the rows that must not.

    The target's own rows are judged too, since the backup may know of a removal that the target does not.
    """
    draft.save(*(record.memory for record in incoming.values()))
    draft.stored(Selection())
    before = {row.id: row.model_copy(deep=True) for row in draft.rows.values()}
    enforce_removals(backends.tables, draft, _BY)
    _remove_dependants(draft, stones)
    if draft.changes.deleted:
        reconcile(draft, utc_now(), _BY)
    for stone in stones:
        for episode in draft.get(stone.spans).values():
            episode.attachments = [item for item in episode.attachments if item.digest not in stone.attachments]

    rows = draft.get(before).values()
    changed = [row for row in rows if row.id in incoming or row != before[row.id]]
    records = {row.id: incoming.get(row.id) or Record(row) for row in changed}
    # The old vector and terms would still give the forgotten words away.
    if blanked := [row for row in changed if row.text != before[row.id].text]:
        pictures = _pictures(draft, incoming, blanked)
        records |= {record.memory.id: record for record in index_rows(blanked, backends.encoder(), pictures)}
    cited = {item.digest for row in before.values() for item in row.attachments}
    cited.update(digest for stone in stones for digest in stone.attachments)
    return list(records.values()), cited - {item.digest for row in rows for item in row.attachments}


def _remove_dependants(draft: Draft, stones: Sequence[Tombstone]) -> None:
    """A tombstone lists what its store held at the time. An older backup may hold more from the same words."""
    ordered = sorted(stones, key=lambda stone: stone.at)
    gone = {memory_id: stone.at for stone in ordered for memory_id in stone.memory_ids}
    for fact in draft.get(list(draft.rows)).values():
        turns = [episode_id(draft.scope, source.event_id) for source in fact.own_sources() if source.event_id]
        if times := [gone[turn] for turn in turns if turn in gone]:
            gone[fact.id] = max(times)
            remove_facts(draft, [fact], gone[fact.id], _BY)
    touched = {episode: stone.at for stone in ordered for episode in stone.spans} | gone
    wholes = [row for row in draft.rows.values() if row.kind in DERIVED]
    draft.delete([w for w in wholes if any(part in touched and w.created_at <= touched[part] for part in w.evidence)])


def _pictures(draft: Draft, incoming: Mapping[str, Record], rows: Sequence[StoredMemory]) -> dict[str, Vectors]:
    wanted = {row.id for row in rows if row.attachments}
    stored = draft.store.scan(draft.scope, vectors=True) if wanted - incoming.keys() else ()
    records = {record.memory.id: record for record in stored if record.memory.id in wanted} | dict(incoming)
    return {key: vectors[Space.IMAGE] for key in wanted if Space.IMAGE in (vectors := records[key].vectors or {})}
