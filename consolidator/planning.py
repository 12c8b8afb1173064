"""One consolidation of one scope, as a pure plan."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime

from nightfold.consolidator import decay, statuses
from nightfold.consolidator.composites import composites
from nightfold.consolidator.deriving import derive
from nightfold.consolidator.evidence import gather_evidence
from nightfold.consolidator.judge import Judge
from nightfold.consolidator.merging import sweep
from nightfold.consolidator.patterns import patterns
from nightfold.consolidator.plan import Plan
from nightfold.language.encoders.base import Encoder, Vectors
from nightfold.language.priority import giving_way
from nightfold.schemas.settings.pipeline import PipelineSettings
from nightfold.schemas.stored import WORKING, Snapshot, StoredMemory
from nightfold.storage.store import Record


def plan_run(
    plan: Plan, records: Iterable[Record], settings: PipelineSettings, models: Callable[[], tuple[Encoder, Judge]]
) -> Plan:
    """Updates were settled as they were written. No run judges them again."""
    vectors: dict[str, Vectors] = {}
    terms: dict[str, str] = {}
    for record in giving_way(records):
        row = plan.rows[record.memory.id] = record.memory
        if row.kind == "fact" and record.vectors and "text" in record.vectors:
            vectors[row.id] = record.vectors["text"][0]
        elif row.kind == "episode" and row.role == "user":
            terms[row.id] = " ".join(record.terms)
    _purge(plan, settings)
    facts = {row.id: row for row in plan.of_kind("fact")}
    plan.touch(sweep(facts, vectors, models, plan.at, plan.run_id))
    plan.touch(gather_evidence(facts.values(), plan.at, plan.run_id))
    _decay_and_prune(plan, settings)
    turns = ((row, terms[row.id].split()) for row in plan.of_kind("episode") if row.id in terms and _is_active(row))
    derive(plan, [*composites(filter(_is_active, facts.values())), *patterns(turns)])
    plan.due = min((time for row in plan.rows.values() for time in _times_due(row, settings) if time), default=None)
    return plan


def _is_active(row: StoredMemory) -> bool:
    return row.status == "active"


def _purge(plan: Plan, settings: PipelineSettings) -> None:
    followers: defaultdict[str, list[StoredMemory]] = defaultdict(list)
    over = []
    for row in plan.rows.values():
        for target in row.linked("merged_into") + row.linked("superseded_by"):
            followers[target].append(row)
        ends = row.expires_at if row.kind == WORKING else decay.purge_time(row, settings.retention_of(row))
        if ends and ends <= plan.at:
            over.append(row)
    # What a purged fact replaced goes with it, or the older value would become current again.
    for row in over:
        plan.delete(row)
        over += followers[row.id]
    for rival in filter(None, (plan.rows.get(i) for row in over for i in row.linked("conflicts_with"))):
        rival.links = [link for link in rival.links if link.target not in plan.deleted]
        plan.touch([rival])


def _decay_and_prune(plan: Plan, settings: PipelineSettings) -> None:
    for row in filter(_is_active, plan.of_kind("episode", "fact")):
        rule = settings.retention_of(row)
        strength = decay.strength(row, rule, plan.now)
        if abs(strength - row.strength) >= decay.STRENGTH_STEP:
            plan.decayed += strength < row.strength
            row.before_run = Snapshot(run_id=plan.run_id, fields={"strength": row.strength})
            row.strength = strength
            plan.touch([row])
        if (idle_at := decay.archive_time(row, rule)) and idle_at < plan.now:
            days = (plan.now - row.created_at).days
            statuses.archive(row, plan.at, f"stored {days} days ago, recalled {row.access_count} times", plan.run_id)
            plan.touch([row])


def _times_due(row: StoredMemory, settings: PipelineSettings) -> Sequence[datetime | None]:
    if row.kind not in ("episode", "fact"):
        return [row.expires_at]
    rule = settings.retention_of(row)
    return (
        [decay.next_step(row, rule), decay.archive_time(row, rule)]
        if _is_active(row)
        else [decay.purge_time(row, rule)]
    )
