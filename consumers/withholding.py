"""Keeps what the policy's `never` names out of turns and facts."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial
from itertools import compress

from nightfold.consumers.draft import Draft
from nightfold.consumers.facts import remove_facts
from nightfold.consumers.forgetting import forget_earlier_readings, move_span
from nightfold.consumers.policy import forbidden_in, is_kept_identifier
from nightfold.consumers.toolkit import Toolkit
from nightfold.consumers.traces import facts_in, touches
from nightfold.language.cuts import WITHHELD, cut, moved
from nightfold.language.dates import resolve_dates
from nightfold.producers.prepare import clean_metadata
from nightfold.schemas.memories import Action
from nightfold.schemas.stored import StoredMemory, evidence_tag


def withhold_from_turns(kit: Toolkit, draft: Draft, turns: Sequence[StoredMemory], at: datetime, by: str) -> None:
    for turn, spans in zip(turns, forbidden_in(kit, draft.scope.tenant, [turn.text for turn in turns]), strict=True):
        _clean_metadata(kit, draft, turn)
        if not spans:
            continue
        facts = facts_in(draft, [turn])
        _remove(draft, [fact for fact in facts if touches(fact, spans) and not fact.authored], at, by)
        for fact in facts:
            move_span(fact, spans, WITHHELD)
            forget_earlier_readings(fact)
            draft.save(fact)
        turn.text, turn.spoken = cut(turn.text, spans, WITHHELD), turn.spoken and moved(turn.spoken, spans, WITHHELD)
        turn.dates = resolve_dates(turn.text, turn.valid_from.date())
        # A recording holds the same words.
        recordings = [item for item in turn.attachments if not item.media_type.startswith("image/")]
        turn.attachments = [item for item in turn.attachments if item not in recordings]
        if digests := [item.digest for item in recordings]:
            draft.after.append(partial(kit.blobs().delete, draft.scope, digests))
        turn.cuts.append(by)
        turn.note(at, Action.UPDATED, "the policy withholds some of its words", by)
        draft.delete(draft.tagged([evidence_tag(turn.id)]))
        draft.save(turn, reworded=True)


def withhold_facts(kit: Toolkit, draft: Draft, facts: Sequence[StoredMemory], at: datetime, by: str) -> None:
    """A fact goes whole. Of its history, only the earlier wordings that are forbidden do."""
    tenant = draft.scope.tenant
    entries = [(fact, entry) for fact in facts for entry in fact.history if entry.previous_text]
    earlier = forbidden_in(kit, tenant, [entry.previous_text or "" for _, entry in entries])
    for fact, entry in compress(entries, earlier):
        entry.previous_text, fact.before_rebuild = None, None
        draft.save(fact)
    for fact in facts:
        _clean_metadata(kit, draft, fact)
    worded = [fact for fact in facts if not is_kept_identifier(kit, fact)]
    _remove(draft, list(compress(worded, forbidden_in(kit, tenant, [fact.text for fact in worded]))), at, by)


def _clean_metadata(kit: Toolkit, draft: Draft, row: StoredMemory) -> None:
    policy = kit.settings.policies.of(row.tenant)
    if policy.never.patterns and (cleaned := clean_metadata(row.metadata, policy)) != row.metadata:
        row.metadata = cleaned
        draft.save(row)


def _remove(draft: Draft, facts: Sequence[StoredMemory], at: datetime, by: str) -> None:
    remove_facts(draft, facts, at, by)
    draft.delete(draft.tagged([evidence_tag(fact.id) for fact in facts]))
