"""The policy's `never` rules: finds what may not be stored, and cuts it from turns and facts."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import compress

from nightfold.consumers.dependencies import Dependencies
from nightfold.consumers.draft import Draft
from nightfold.consumers.ingest.facts import (
    cut_from_turn,
    facts_in,
    forget_earlier_readings,
    move_span,
    remove_facts,
    touches,
)
from nightfold.consumers.ingest.policy_keep import FILLER, labelled, matches
from nightfold.extraction.topics import sentences_on
from nightfold.language.cuts import WITHHELD, Span, joined
from nightfold.language.dates import resolve_dates
from nightfold.producers.prepare import clean_metadata, forbidden_matches
from nightfold.schemas.errors import InvalidInputError
from nightfold.schemas.memories import Action
from nightfold.schemas.policy import Policy
from nightfold.schemas.stored import StoredMemory, evidence_tag

_IDENTIFIER = re.compile(r"(?=.*\d)[!-~]+")


def forbidden_in(deps: Dependencies, tenant: str, texts: Sequence[str]) -> list[list[Span]]:
    """For each text, the matches of `never`'s patterns, and the sentences on its topics."""
    policy = deps.settings.policies.of(tenant)
    spans = [forbidden_matches(text, policy) for text in texts]
    if policy.never.topics:
        found = sentences_on(deps.reader.tagger, policy.never.topics, texts)
        for text, own, on_topic in zip(texts, spans, found, strict=True):
            own += _around_identifiers(policy, text, on_topic)
    return [joined(own) for own in spans]


def _around_identifiers(policy: Policy, text: str, spans: Sequence[Span]) -> Iterator[Span]:
    """An order number is mostly said in a sentence about payment, and tells nothing about that by itself."""
    values = (found for rule in policy.keep.values() for found in matches(rule, text) if spans)
    kept = joined(span for span, value in values if _IDENTIFIER.fullmatch(value or ""))
    for start, end in spans:
        edges = [start, *(edge for span in kept if start <= span[0] and span[1] <= end for edge in span), end]
        for first, last in zip(edges[::2], edges[1::2], strict=True):
            if not FILLER.fullmatch(words := text[first:last]):
                yield last - len(words.lstrip()), first + len(words.rstrip())


def is_kept_identifier(deps: Dependencies, fact: StoredMemory) -> bool:
    """It holds only a rule's name and a value that the rule keeps, so it is on no topic."""
    policy, name, value = deps.settings.policies.of(fact.tenant), fact.attribute or "", fact.value or ""
    bare = name in policy.keep and fact.text == labelled(name, value, fact.speaker)
    return bool(bare and _IDENTIFIER.fullmatch(value)) and not forbidden_matches(fact.text, policy)


def refuse_forbidden(deps: Dependencies, tenant: str, text: str) -> None:
    if forbidden_in(deps, tenant, [text])[0]:
        topics = " or ".join(deps.settings.policies.of(tenant).never.topics) or "what its patterns match"
        raise InvalidInputError(
            f"The policy keeps nothing about {topics}, so this was not stored. Leave that part out."
        )


def withhold_from_turns(deps: Dependencies, draft: Draft, turns: Sequence[StoredMemory], at: datetime, by: str) -> None:
    for turn, spans in zip(turns, forbidden_in(deps, draft.scope.tenant, [turn.text for turn in turns]), strict=True):
        _clean_metadata(deps, draft, turn)
        if not spans:
            continue
        facts = facts_in(draft, [turn])
        _remove(draft, [fact for fact in facts if touches(fact, spans) and not fact.authored], at, by)
        for fact in facts:
            move_span(fact, spans, WITHHELD)
            forget_earlier_readings(fact)
            draft.save(fact)
        cut_from_turn(turn, spans, WITHHELD)
        turn.dates = resolve_dates(turn.text, turn.valid_from.date())
        # A recording holds the same words.
        recordings = [item for item in turn.attachments if not item.media_type.startswith("image/")]
        turn.attachments = [item for item in turn.attachments if item not in recordings]
        draft.changes.deleted_attachments += [item.digest for item in recordings]
        turn.cuts.append(by)
        turn.note(at, Action.UPDATED, "the policy withholds some of its words", by)
        draft.delete(draft.tagged([evidence_tag(turn.id)]))
        draft.save(turn, reworded=True)


def withhold_facts(deps: Dependencies, draft: Draft, facts: Sequence[StoredMemory], at: datetime, by: str) -> None:
    """A fact goes whole. Of its history, only the earlier wordings that are forbidden do."""
    tenant = draft.scope.tenant
    entries = [(fact, entry) for fact in facts for entry in fact.history if entry.previous_text]
    earlier = forbidden_in(deps, tenant, [entry.previous_text or "" for _, entry in entries])
    for fact, entry in compress(entries, earlier):
        entry.previous_text, fact.before_rebuild = None, None
        draft.save(fact)
    for fact in facts:
        _clean_metadata(deps, draft, fact)
    worded = [fact for fact in facts if not is_kept_identifier(deps, fact)]
    _remove(draft, list(compress(worded, forbidden_in(deps, tenant, [fact.text for fact in worded]))), at, by)


def _clean_metadata(deps: Dependencies, draft: Draft, row: StoredMemory) -> None:
    policy = deps.settings.policies.of(row.tenant)
    if policy.never.patterns and (cleaned := clean_metadata(row.metadata, policy)) != row.metadata:
        row.metadata = cleaned
        draft.save(row)


def _remove(draft: Draft, facts: Sequence[StoredMemory], at: datetime, by: str) -> None:
    remove_facts(draft, facts, at, by)
    draft.delete(draft.tagged([evidence_tag(fact.id) for fact in facts]))
