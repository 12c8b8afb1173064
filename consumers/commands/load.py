"""Stores exported memories as they were. Nothing is read or judged again, so edits and statuses hold."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timedelta

from nightfold.consolidator.judge import VERSION
from nightfold.consumers.decoding import Item
from nightfold.consumers.dependencies import Dependencies
from nightfold.consumers.draft import Draft
from nightfold.consumers.ingest.facts import CLAIM_FIELDS
from nightfold.consumers.ingest.policy_never import withhold_facts, withhold_from_turns
from nightfold.producers.exported import clean_memory, remembered_id
from nightfold.schemas.claims import Claim
from nightfold.schemas.commands import Load
from nightfold.schemas.memories import Action, Kind, LinkType
from nightfold.schemas.receipts import OutcomeStatus
from nightfold.schemas.reports import ExportedMemory
from nightfold.schemas.stored import Judgement, Relation, StoredMemory, attachment_tag, episode_id

_TICK = timedelta(microseconds=1)


def load(deps: Dependencies, draft: Draft, item: Item, command: Load) -> None:
    """What the store holds or has forgotten is newer than any export, and stays so."""
    memories = [clean_memory(memory, draft.scope, deps.settings) for memory in command.memories]
    ids = {row_id for memory in memories for row_id in (memory.id, remembered_id(memory), *_turn_ids(memory))}
    # Rows of this very record are those of a delivery that was cut off.
    known = {row.id for row in draft.get(ids).values() if row.position != item.position}
    forgotten = {
        i for i, tombstone in deps.tables.tombstones.get_many(ids).items() if tombstone.scope_key == draft.scope.key
    }
    erasure = deps.tables.erasures.get(draft.scope.key)
    rows, skipped, ties = [], [], Counter[datetime]()
    for memory in memories:
        names = {memory.id, remembered_id(memory)}
        if names & known or forgotten & {*names, *_turn_ids(memory)}:
            skipped.append(memory)
            continue
        row = _row(memory, item.position)
        # An older row would be taken for one that the erasure missed.
        row.created_at = max(row.created_at, erasure.at) if erasure else row.created_at
        if kept_until := deps.settings.policies.of(row.tenant).expiry(row.stated_at):
            row.expires_at = min(kept_until, row.expires_at or kept_until)
        if row.kind == Kind.EPISODE:
            row.stated_at += _TICK * ties[row.valid_from]
            ties[row.valid_from] += 1
        elif row.kind == Kind.FACT:
            _restore_fact(deps, draft, row)
        draft.save(row, reworded=True)
        rows.append(row)
    withhold_from_turns(deps, draft, [row for row in rows if row.kind == Kind.EPISODE], item.at, command.id)
    withhold_facts(deps, draft, [row for row in rows if row.kind != Kind.EPISODE], item.at, command.id)
    _drop_attachments(draft, skipped)
    draft.state.due = 0
    draft.set_outcome(
        item,
        OutcomeStatus.STORED,
        counts={OutcomeStatus.STORED: len(memories) - len(skipped), OutcomeStatus.DUPLICATE: len(skipped)},
    )


def _turn_ids(memory: ExportedMemory) -> list[str]:
    return [episode_id(memory.scope, source.event_id) for source in memory.own_sources() if source.event_id]


def _row(memory: ExportedMemory, position: str) -> StoredMemory:
    """With what the worker keeps to itself, as far as the history tells it."""
    said_at = next((source.at for source in memory.own_sources()), memory.valid_from)
    row = StoredMemory(**dict(memory), stated_at=said_at, position=position)
    for entry in row.history:
        row.authored |= entry.reason in ("remembered by a caller", "its key was written again")
        row.authored |= entry.reason == "edited by a caller" and entry.previous_text is not None
        row.held_at = entry.at if entry.reason == "restored by a caller" else row.held_at
        row.archived_at = entry.at if entry.action == Action.ARCHIVED == row.status else row.archived_at
    return row


def _restore_fact(deps: Dependencies, draft: Draft, fact: StoredMemory) -> None:
    """Its judge stays 0, under which a status stands without the judgements that led to it."""
    span = (0, len(fact.text))
    for source in fact.own_sources():
        if source.event_id and source.span:
            turns = draft.get([episode_id(fact.scope, source.event_id)]).values()
            span = source.span = next((_found(fact.words, turn.text, source.span) for turn in turns), source.span)
    terms = deps.reader.describe(fact.text, fact.stated_at, fact.speaker).terms
    stated = {name: value for name in CLAIM_FIELDS if (value := getattr(fact, name)) is not None}
    fact.claim = Claim(**stated, span=span, terms=terms)
    for newer in fact.linked(LinkType.OUTDATED_BY):
        fact.judgements.append(Judgement(other=newer, relation=Relation.PROBABLY_REPLACES, chance=0, judge=VERSION))
        fact.judge = VERSION


def _found(words: str, turn: str, span: tuple[int, int]) -> tuple[int, int]:
    """A secret that was cut from the turn only now has moved the words after it."""
    start = turn.find(words)
    return span if start < 0 or words in turn[slice(*span)] else (start, start + len(words))


def _drop_attachments(draft: Draft, skipped: Iterable[ExportedMemory]) -> None:
    """Those of a forgotten memory were uploaded again with the export."""
    digests = {item.digest for memory in skipped for item in memory.attachments}
    held = {item.digest for row in draft.tagged(list(map(attachment_tag, digests))) for item in row.attachments}
    draft.changes.deleted_attachments += sorted(digests - held)
