"""One consolidation of one scope, as a pure plan."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime

from nightfold.consolidator import decay, statuses
from nightfold.consolidator.composites import composites
from nightfold.consolidator.deduplication import merge_duplicates
from nightfold.consolidator.derived import derive
from nightfold.consolidator.judge import Judge
from nightfold.consolidator.patterns import patterns
from nightfold.consolidator.plan import Plan
from nightfold.consolidator.sources import gather_sources
from nightfold.language.encoders.base import Encoder, Vectors
from nightfold.schemas.events import Role
from nightfold.schemas.memories import Kind, LinkType, Status
from nightfold.schemas.settings.pipeline import PipelineSettings
from nightfold.schemas.stored import SavedFields, StoredMemory
from nightfold.storage.store import Record, Space


def plan_run(
    plan: Plan, records: Iterable[Record], settings: PipelineSettings, models: Callable[[], tuple[Encoder, Judge]]
) -> Plan:
    """Updates were reconciled as they were written. No run judges them again."""
    vectors: dict[str, Vectors] = {}
    terms: dict[str, str] = {}
    for record in records:
        row = plan.rows[record.memory.id] = record.memory
        if row.kind == Kind.FACT and record.vectors and Space.TEXT in record.vectors:
            vectors[row.id] = record.vectors[Space.TEXT][0]
        elif row.kind == Kind.EPISODE and row.role == Role.USER:
            terms[row.id] = " ".join(record.terms)
    _expire(plan)
    _purge(plan, settings)
    _unlink_deleted(plan)
    facts = {row.id: row for row in plan.of_kind(Kind.FACT)}
    plan.save(*merge_duplicates(facts, vectors, models, plan.at, plan.run_id))
    plan.save(*gather_sources(facts.values(), plan.at, plan.run_id))
    _decay_and_prune(plan, settings)
    turns = ((row, terms[row.id].split()) for row in plan.of_kind(Kind.EPISODE) if row.id in terms and _is_active(row))
    derive(plan, [*composites(filter(_is_active, facts.values())), *patterns(turns)])
    plan.due = min((time for row in plan.rows.values() for time in _times_due(row, settings) if time), default=None)
    return plan


def _is_active(row: StoredMemory) -> bool:
    return row.status == Status.ACTIVE


def _expire(plan: Plan) -> None:
    """What was only meant for a while takes nothing with it: whatever it hid comes back."""
    for row in [row for row in plan.rows.values() if row.expires_at and row.expires_at <= plan.at]:
        plan.delete(row)
    for row in plan.rows.values() if plan.changes.deleted else ():
        if not plan.changes.deleted.keys().isdisjoint(_hiders(row)):
            statuses.reinstate(row, plan.at, "the fact in its place has expired", plan.run_id)
            plan.save(row)


def _purge(plan: Plan, settings: PipelineSettings) -> None:
    followers: defaultdict[str, list[StoredMemory]] = defaultdict(list)
    over = []
    for row in plan.rows.values():
        for target in _hiders(row):
            followers[target].append(row)
        if (ends := decay.purge_time(row, settings.retention_of(row))) and ends <= plan.at:
            over.append(row)
    # What a purged fact replaced goes with it, or the older value would become current again.
    for row in over:
        plan.delete(row)
        over += followers[row.id]


def _hiders(row: StoredMemory) -> list[str]:
    return row.linked(LinkType.MERGED_INTO) + row.linked(LinkType.SUPERSEDED_BY)


def _unlink_deleted(plan: Plan) -> None:
    for row in plan.of_kind(Kind.FACT) if plan.changes.deleted else ():
        if (links := [link for link in row.links if link.target not in plan.changes.deleted]) != row.links:
            row.links = links
            plan.save(row)


def _decay_and_prune(plan: Plan, settings: PipelineSettings) -> None:
    for row in filter(_is_active, plan.of_kind(Kind.EPISODE, Kind.FACT)):
        rule = settings.retention_of(row)
        strength = decay.strength(row, rule, plan.now)
        if abs(strength - row.strength) >= decay.STRENGTH_STEP:
            plan.decayed += strength < row.strength
            row.before_run = SavedFields(run_id=plan.run_id, fields={"strength": row.strength})
            row.strength = strength
            plan.save(row)
        if (idle_at := decay.archive_time(row, rule)) and idle_at < plan.now:
            days = (plan.now - row.created_at).days
            statuses.archive(row, plan.at, f"stored {days} days ago, recalled {row.access_count} times", plan.run_id)
            plan.save(row)


def _times_due(row: StoredMemory, settings: PipelineSettings) -> Sequence[datetime | None]:
    if row.kind not in (Kind.EPISODE, Kind.FACT):
        return [row.expires_at]
    rule = settings.retention_of(row)
    if _is_active(row):
        return [row.expires_at, decay.next_step(row, rule), decay.archive_time(row, rule)]
    return [row.expires_at, decay.purge_time(row, rule)]
