"""Has the workers read the stored turns and judge the facts again, as a run that can be previewed and undone."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from uuid import uuid4

from nightfold.consumers.commands.rebuild import change_of, is_due, read_and_judge, save_fields
from nightfold.consumers.draft import Draft
from nightfold.consumers.ingest.episodes import SPEAKING_ROLES
from nightfold.consumers.ingest.judgements import judge_and_reconcile
from nightfold.engine.local import Engine
from nightfold.engine.pipeline import Progress
from nightfold.engine.runs import summed
from nightfold.schemas.base import Scope, utc_now
from nightfold.schemas.commands import Rebuild
from nightfold.schemas.errors import InvalidInputError
from nightfold.schemas.memories import Kind
from nightfold.schemas.reports import MOST_CHANGES, Change, Report
from nightfold.schemas.stored import StoredMemory, episode_id
from nightfold.storage.ledger_tables import Run, RunPart, tenant_key
from nightfold.storage.paging import batched
from nightfold.storage.store import Selection

_TOO_OLD = "it is past max_age_days: the next consolidation deletes it"


def rebuild(
    engine: Engine,
    tenant: str | None,
    user_id: str | None = None,
    *,
    failed_only: bool = False,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> Report:
    """Each tenant gets a run of the same id. One batch is in the log at a time, so live turns do not wait long."""
    if dry_run and engine.settings.llm_url:
        raise InvalidInputError(
            "A preview cannot wait for the LLM. Unset NIGHTFOLD_LLM_URL to preview the reader, or rebuild and undo."
        )
    failed: defaultdict[Scope, list[str]] = defaultdict(list)
    for job in engine.backends.tables.failed_extractions.find() if failed_only else ():
        failed[job.scope].append(episode_id(job.scope, job.event_id))
    states = engine.backends.tables.scopes.find(owner=tenant and tenant_key(tenant))
    scopes = [Scope(tenant, user_id)] if tenant and user_id else [state.scope for state in states if not state.empty]
    run = Run(tenant="", run_id=uuid4().hex[:16], at=utc_now(), scopes=len(scopes), rebuild=True)
    if not dry_run:
        users = Counter(scope.tenant for scope in scopes)
        engine.backends.tables.runs.put(
            *(run.model_copy(update={"tenant": t, "scopes": count}) for t, count in users.items())
        )
    parts = []
    for done, scope in enumerate(scopes):
        turns = failed[scope] if failed_only else _turns(engine, scope)
        job_of_scope = (_Preview if dry_run else _Rebuild)(engine, scope, run)
        for read in job_of_scope.run(turns, with_facts=not failed_only):
            if progress:
                progress(done * len(turns) + read, len(scopes) * len(turns))
        parts.append(job_of_scope.finish(len(turns)))
    return summed(run, parts, dry_run)


def _turns(engine: Engine, scope: Scope) -> list[str]:
    """The ids of the turns to read again: those of users and assistants, or under a policy all."""
    rows = engine.backends.store.find(scope, Selection(kinds=[Kind.EPISODE]))
    return [row.id for row in rows if row.role in SPEAKING_ROLES or engine.settings.policy or row.expires_at]


class _Rebuild:
    def __init__(self, engine: Engine, scope: Scope, run: Run) -> None:
        self._engine, self._scope, self._run = engine, scope, run
        self._before: dict[str, StoredMemory] = {}

    def run(self, turns: Sequence[str], *, with_facts: bool) -> Iterator[int]:
        """Yields how many turns are read."""
        # First of all, so that a rebuild which is cut off can be undone too.
        self._record(Report(run_id=self._run.run_id, at=self._run.at, rebuild=True))
        size, policy = self._engine.settings.batch_size, self._engine.settings.policy
        self._before = {
            row.id: row
            for row in self._engine.backends.store.find(self._scope, Selection(kinds=[Kind.EPISODE, Kind.FACT]))
        }
        policed = [row.id for row in self._before.values() if row.kind == Kind.FACT and (policy or row.expires_at)]
        for batch in batched(policed if with_facts else (), size):
            self._apply(self._command(policed_ids=batch))
        for start in range(0, len(turns), size):
            self._apply(self._command(episode_ids=turns[start : start + size]))
            yield min(start + size, len(turns))
        left = [row.id for row in self._rows() if row.kind == Kind.FACT and is_due(row)] if with_facts else []
        for batch in batched(left, size):
            self._apply(self._command(fact_ids=batch))

    def finish(self, turns: int) -> Report:
        rows = {row.id: row for row in self._rows()}
        changes = list(filter(None, (change_of(row, self._run.run_id) for row in rows.values())))
        # What cannot be undone comes first.
        changes[:0] = sorted(self._withheld(rows), key=lambda change: change.reason == _TOO_OLD)
        changes.sort(key=lambda change: change.action in ("added", "reworded"))
        counts = Counter(change.action for change in changes)
        report = Report.model_validate(
            {**counts, "run_id": self._run.run_id, "at": self._run.at, "rebuild": True, "scopes": 1, "turns": turns}
        )
        report.changes = changes[:MOST_CHANGES]
        self._record(report)
        # Only now: a stored report keeps no text.
        for change in report.changes:
            if change.action == "withheld":
                change.text, left = self._before[change.memory_id].text, rows.get(change.memory_id)
                change.target_text = left.text if left and left.text != change.text else None
                continue
            change.text = rows[change.memory_id].text
            change.target_text = rows[change.target_id].text if change.target_id in rows else None
            earlier = [e.previous_text for e in rows[change.memory_id].history if e.by == self._run.run_id]
            if change.action == "reworded" and any(earlier):
                change.reason = f"was: {next(filter(None, earlier))}"
        return report

    def _withheld(self, rows: Mapping[str, StoredMemory]) -> Iterator[Change]:
        """A deleted fact keeps no snapshot, so these are told by comparing."""
        for old in self._before.values() if self._engine.settings.policy else ():
            change = partial(Change, user_id=old.user_id, memory_id=old.id, kind=old.kind, action="withheld")
            if (new := rows.get(old.id)) is None:
                yield change(reason="deleted for good")
            elif self._run.run_id in new.cuts:
                yield change(reason="some of its words are cut for good")
            elif new.has_expired(self._run.at) and not old.has_expired(self._run.at):
                yield change(reason=_TOO_OLD)

    def _command(self, **ids: Sequence[str]) -> Rebuild:
        return Rebuild.model_validate({**self._scope._asdict(), **ids, "run_id": self._run.run_id})

    def _apply(self, command: Rebuild) -> None:
        self._engine.pipeline.execute(command)

    def _rows(self) -> Iterable[StoredMemory]:
        return self._engine.backends.store.find(self._scope, Selection(kinds=[Kind.EPISODE, Kind.FACT]))

    def _record(self, report: Report) -> None:
        self._engine.backends.tables.run_parts.put(RunPart(**self._scope._asdict(), report=report))


class _Preview(_Rebuild):
    """The worker's own steps, on a draft that is never written."""

    def __init__(self, engine: Engine, scope: Scope, run: Run) -> None:
        super().__init__(engine, scope, run)
        self._deps = engine.backends.worker_dependencies()
        self._draft = Draft(engine.backends.store, engine.backends.tables.state(scope))

    def _apply(self, command: Rebuild) -> None:
        draft, at = self._draft, self._run.at
        read_and_judge(self._deps, draft, command, at)
        judge_and_reconcile(self._deps, [(draft, at, self._run.run_id)])

    def _rows(self) -> Iterable[StoredMemory]:
        if self._draft.run_id:
            save_fields(self._draft)
        self._draft.stored(Selection(kinds=[Kind.EPISODE, Kind.FACT]))
        return self._draft.get(self._draft.rows).values()

    def _record(self, report: Report) -> None:
        """A preview leaves no trace."""
