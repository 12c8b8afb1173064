"""Applies what callers ask for by name: remember, update, restore and recall counts."""

from datetime import datetime, timedelta
from itertools import dropwhile

from nightfold.consolidator import statuses
from nightfold.consolidator.decay import strength
from nightfold.consumers.decoding import Item, no_later
from nightfold.consumers.dependencies import Dependencies
from nightfold.consumers.draft import Draft
from nightfold.consumers.ingest.attachments import transcripts
from nightfold.consumers.ingest.episodes import turns_in_context
from nightfold.consumers.ingest.extraction import extract
from nightfold.consumers.ingest.facts import family, take_claim
from nightfold.consumers.ingest.judgements import discard_judgements
from nightfold.consumers.ingest.policy_never import refuse_forbidden
from nightfold.consumers.ingest.withdrawal import restore_turn, turns_of
from nightfold.language.cuts import same_words
from nightfold.producers.prepare import clean_fact, clean_metadata, clean_text
from nightfold.schemas.claims import Claim, MemoryType, Request
from nightfold.schemas.commands import Recalled, Remember, Restore, Update
from nightfold.schemas.errors import ConflictError, InvalidInputError
from nightfold.schemas.memories import Action, Kind, LinkType, Source, Status
from nightfold.schemas.receipts import OutcomeStatus
from nightfold.schemas.stored import Judgement, Relation, StoredMemory

# A key that is overwritten all day is state, not a story.
_MOST_KEYED_HISTORY = 100


def remember(deps: Dependencies, draft: Draft, item: Item, command: Remember) -> None:
    new, memory_id = clean_fact(command.fact, command.tenant, deps.settings), command.memory_id
    old = draft.get([memory_id]).get(memory_id)
    if old and _has_seen(old, command.id):
        if not new.attachments and not same_words(_text_given(old, command.id), new.text):
            raise ConflictError("This idempotency_key was used before, for another text. Give a new one.")
        draft.reconcile_later(old)
        if old.position != item.position:
            draft.set_outcome(item, OutcomeStatus.DUPLICATE)
        return
    if not new.key and deps.tables.tombstones.get(memory_id):
        draft.set_outcome(item, OutcomeStatus.DUPLICATE)
        return
    said_at = no_later(new.timestamp, item.at)
    text = "\n".join([new.text, *transcripts(deps, draft.scope, new.attachments)])
    refuse_forbidden(deps, command.tenant, text)
    lives_until = item.at + timedelta(seconds=new.ttl) if new.ttl else None
    fact = StoredMemory(
        id=memory_id,
        tenant=command.tenant,
        user_id=command.user_id,
        text=text,
        kind=Kind.FACT,
        key=new.key,
        created_at=item.at,
        stated_at=said_at,
        valid_from=said_at,
        pinned=bool(old and old.pinned) if new.pinned is None else new.pinned,
        project=new.project,
        agent_id=new.agent_id,
        undated=new.undated,
        expires_at=min(
            filter(None, [lives_until, deps.settings.policies.of(command.tenant).expiry(said_at)]), default=None
        ),
        temporary=lives_until is not None,
        metadata=new.metadata,
        sources=[Source(fact_id=memory_id, at=said_at)],
        attachments=new.attachments,
        position=item.position,
        authored=True,
    )
    take_claim(fact, _read(deps, fact, text, new.type))
    fact.strength = strength(fact, deps.settings.retention_of(fact), item.at)
    if old:
        fact.created_at, fact.history = old.created_at, old.history[-_MOST_KEYED_HISTORY:]
        fact.access_count, fact.last_accessed_at = old.access_count, old.last_accessed_at
        fact.note(item.at, Action.UPDATED, "its key was written again", command.id, old.text)
    else:
        fact.note(item.at, Action.CREATED, "remembered by a caller", command.id)
    draft.save(fact, reworded=True)
    draft.judge_later(fact)


def update(deps: Dependencies, draft: Draft, item: Item, command: Update) -> None:
    row, edit = draft.require(command.memory_id), command.edit
    if edit.text is not None or edit.type is not None:
        _check_editable(row)
    if row.kind not in (Kind.FACT, Kind.EPISODE):
        raise InvalidInputError(f"A {row.kind} is made from its evidence. Edit or pin that.")
    draft.reconcile_later(row)
    if _has_seen(row, command.id):
        return
    policy = deps.settings.policies.of(command.tenant)
    if edit.ttl and not row.temporary:
        raise InvalidInputError("This memory has no time to live to renew. Remember it with one.")
    given = clean_metadata(edit.metadata or {}, policy)
    metadata = {name: value for name, value in (row.metadata | given).items() if given.get(name, name) is not None}
    deps.settings.check_metadata(metadata)
    text = row.text if edit.text is None else clean_text(edit.text, policy)
    if text != row.text:
        refuse_forbidden(deps, command.tenant, text)
    if edit.ttl:
        ends = item.at + timedelta(seconds=edit.ttl)
        row.expires_at = min(ends, policy.expiry(row.stated_at) or ends)
        draft.state.due = min(draft.state.due, int(row.expires_at.timestamp()))
    # Every read may renew a fact, which is no part of its story.
    if edit.model_dump(exclude_none=True).keys() != {"ttl"}:
        row.note(item.at, Action.UPDATED, "edited by a caller", command.id, row.text if text != row.text else None)
    if text != row.text:
        _reword(deps, draft, row, text, item.at, command.id)
    if edit.type is not None:
        row.type, row.authored = edit.type, True
    if edit.metadata is not None:
        row.metadata = metadata
    if edit.pinned is not None:
        row.pinned = edit.pinned
    draft.save(row)


def restore(deps: Dependencies, draft: Draft, item: Item, command: Restore) -> None:
    make_active(deps, draft, draft.require(command.memory_id), item.at, command.id)


def make_active(deps: Dependencies, draft: Draft, row: StoredMemory, at: datetime, by: str) -> None:
    if row.kind not in (Kind.FACT, Kind.EPISODE):
        raise InvalidInputError(f"A {row.kind} is made from its evidence. Restore that, and consolidate.")
    if row.forgets:
        raise InvalidInputError("This only asks to forget other facts. Restore those.")
    draft.reconcile_later(row)
    if row.status == Status.WITHDRAWN and not row.dropped:
        for turn in turns_of(draft, row) if row.kind == Kind.FACT else [row]:
            _restore_turn(deps, draft, turn, at, by)
    if row.status != Status.ACTIVE:
        # What replaced it may be right after all, so the two stay linked.
        row.judgements += [
            Judgement(other=other, relation=Relation.PROBABLY_REPLACES, chance=0, judge=row.judge)
            for other in row.linked(LinkType.SUPERSEDED_BY)
        ]
        statuses.restore(row, at, "restored by a caller", by)
        draft.save(row)


def _restore_turn(deps: Dependencies, draft: Draft, turn: StoredMemory, at: datetime, by: str) -> None:
    restore_turn(draft, turn, at, by)
    if turn.request == Request.PRIVATE:
        turn.request = None
        extract(deps, [(draft, turns_in_context(draft, [turn], fresh=False), at)], by)


def recalled(deps: Dependencies, draft: Draft, item: Item, command: Recalled) -> None:
    for row in draft.get(command.counts).values():
        if row.recalled_by != command.id:
            row.access_count += command.counts[row.id]
            row.last_accessed_at, row.recalled_by = item.at, command.id
            row.strength = strength(row, deps.settings.retention_of(row), item.at)
            if row.status == Status.ARCHIVED and row.kind not in statuses.DERIVED:
                statuses.reinstate(row, item.at, "it was recalled", command.id)
                draft.state.due = 0
            row.before_run = row.before_run if row.kind in statuses.DERIVED else None
            draft.save(row)
            # Its next step of decay may now come before the one that the scope is waiting for.
            draft.state.due = min(draft.state.due, int((item.at + timedelta(days=7)).timestamp()))


def _has_seen(row: StoredMemory, command_id: str) -> bool:
    return any(entry.by == command_id and entry.action in (Action.CREATED, Action.UPDATED) for entry in row.history)


def _text_given(row: StoredMemory, command_id: str) -> str:
    """As that command left it, whatever came after."""
    later = list(dropwhile(lambda entry: entry.by != command_id, row.history))[1:]
    return next((entry.previous_text for entry in later if entry.previous_text), row.text)


def _read(deps: Dependencies, fact: StoredMemory, text: str, memory_type: MemoryType | None) -> Claim:
    claim = deps.reader.describe(text, fact.stated_at, fact.speaker)
    return claim.model_copy(update={"type": memory_type or claim.type})


def _check_editable(row: StoredMemory) -> None:
    if row.kind == Kind.EPISODE:
        raise InvalidInputError("An episode is what was said, and keeps its words. Edit its fact, or forget it.")
    if row.status == Status.MERGED:
        raise InvalidInputError(f"This fact was merged into {row.linked(LinkType.MERGED_INTO)[0]}. Edit that one.")


def _reword(deps: Dependencies, draft: Draft, fact: StoredMemory, text: str, at: datetime, by: str) -> None:
    """It keeps its place: what it replaced stays replaced."""
    for copy in family(draft, [fact]).values():
        # Its copies still have the old words, and would otherwise come back as facts of their own.
        if copy.linked(LinkType.MERGED_INTO) == [fact.id]:
            statuses.merge(copy, fact, at, by, swept=True)
            draft.save(copy)
    discard_judgements(draft, fact, Relation.SAME, Relation.PROBABLY_REPLACES)
    kept_type = fact.type
    take_claim(fact, _read(deps, fact, text, None).model_copy(update={"span": fact.order[1]}))
    if fact.type != MemoryType.USER_CONSTRAINT:
        fact.type = kept_type
    fact.authored = True
    draft.retire_derived([fact], at, by)
    draft.changes.same_pictures.add(fact.id)
    draft.save(fact, reworded=True)
    if statuses.is_current(fact):
        draft.judge_later(fact)
