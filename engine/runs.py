"""Consolidation runs over a tenant's users: starting, previewing, reading and undoing them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from uuid import uuid4

from nightfold.engine.backends import Backends
from nightfold.engine.pipeline import Pipeline, Progress
from nightfold.schemas.base import Scope, digest, utc_now
from nightfold.schemas.commands import Consolidate, Undo
from nightfold.schemas.edits import RunRequest
from nightfold.schemas.errors import NotFoundError
from nightfold.schemas.memories import Action
from nightfold.schemas.receipts import Receipt
from nightfold.schemas.reports import COUNTS, MOST_CHANGES, Change, Effects, Report
from nightfold.storage.ledger_tables import Run, seconds, tenant_key

_RUNS_LOOKED_AT = 20


class Runs:
    def __init__(self, backends: Backends, pipeline: Pipeline) -> None:
        self._backends, self._pipeline = backends, pipeline

    def _due(self, tenant: str | None, request: RunRequest) -> list[Scope]:
        """Only the scopes that have changed, or in which something is about to fade or expire."""
        self._backends.editions.for_reading()
        if tenant and request.user_id:
            return [Scope(tenant, request.user_id)]
        latest = seconds(max(request.now or utc_now(), utc_now()))
        states = self._backends.tables.scopes.find(owner=tenant and tenant_key(tenant), max_rank=latest)
        return [state.scope for state in states if not state.empty]

    def consolidate(
        self,
        tenant: str,
        request: RunRequest,
        *,
        wait: bool = True,
        run_id: str | None = None,
        scopes: Sequence[Scope] | None = None,
        progress: Progress | None = None,
    ) -> Report:
        """Without `wait` it returns at once: `get` the run until nothing is pending."""
        scopes = self._due(tenant, request) if scopes is None else scopes
        run = Run(tenant=tenant, run_id=run_id or uuid4().hex[:16], at=utc_now(), scopes=len(scopes), now=request.now)
        if request.dry_run:
            preview = summed(run, (self._preview(s, run, request) for s in scopes), dry_run=True)
            preview.user_id = scopes[0].user_id if len(scopes) == 1 else None
            return self._with_texts(tenant, preview)
        receipt = self._pipeline.send([Consolidate(**s._asdict(), run_id=run.run_id, now=request.now) for s in scopes])
        if not self._backends.tables.runs.get(digest(tenant, run.run_id)):
            self._backends.tables.runs.put(run)
        if wait:
            self._finish(receipt, progress)
        return self.get(tenant, run.run_id)

    def consolidate_all(self, run_id: str | None = None, progress: Progress | None = None) -> list[Report]:
        """Every tenant's users, as the scheduler does. A run that has finished under this id is not made again."""
        by_tenant: defaultdict[str, list[Scope]] = defaultdict(list, {self._backends.settings.tenant: []})
        for scope in self._due(None, RunRequest()):
            by_tenant[scope.tenant].append(scope)
        reports = []
        for tenant, scopes in by_tenant.items():
            known = run_id and self._backends.tables.runs.get(digest(tenant, run_id))
            if not known or self._read(known).pending:
                reports.append(self.consolidate(tenant, RunRequest(), run_id=run_id, scopes=scopes, progress=progress))
        return reports

    def get(self, tenant: str, run_id: str) -> Report:
        return self._with_texts(tenant, self._read(self._run(tenant, run_id)))

    def latest(self, tenant: str | None, limit: int) -> list[Report]:
        runs = list(self._backends.tables.runs.find(owner=tenant and tenant_key(tenant), descending=True, limit=limit))
        return [self._read(run).model_copy(update={"changes": []}) for run in runs]

    def covers_only(self, scope: Scope, run_id: str) -> bool:
        """Whether the run is of this user and nobody else."""
        tables = self._backends.tables
        run = tables.runs.get(digest(scope.tenant, run_id))
        return bool(run and run.scopes == 1 and tables.run_parts.get(digest(scope.tenant, run_id, scope.user_id)))

    def last_finished(self, tenant: str | None = None) -> datetime | None:
        tables = self._backends.tables
        latest = tables.runs.find(owner=tenant and tenant_key(tenant), descending=True, limit=_RUNS_LOOKED_AT)
        runs = (run for run in latest if not run.rebuild)
        return next((r.at for r in runs if tables.run_parts.count(digest(r.tenant, r.run_id)) >= r.scopes), None)

    def undo(self, tenant: str, run_id: str) -> Report:
        commands = self._undo_commands(tenant, run_id)
        restored = sum(counts.get(Action.RESTORED, 0) for counts in self._finish(self._pipeline.send(commands)))
        return Report(run_id=run_id, at=utc_now(), undone=True, scopes=len(commands), restored=restored)

    def preview_undo(self, tenant: str, run_id: str) -> Effects:
        from nightfold.engine.dry_runs import of_undoing

        return of_undoing(self._backends, self._undo_commands(tenant, run_id))

    def _undo_commands(self, tenant: str, run_id: str) -> list[Undo]:
        run = self._run(tenant, run_id)
        return [
            Undo(tenant=tenant, user_id=p.user_id, run_id=run_id)
            for p in self._backends.tables.run_parts.find(owner=digest(tenant, run_id))
            if p.user_id and (p.report.changes or p.report.decayed or run.rebuild)
        ]

    def _finish(self, receipt: Receipt, progress: Progress | None = None) -> list[dict[str, int]]:
        self._pipeline.follow(receipt, progress)
        return self._pipeline.results(receipt)

    def _preview(self, scope: Scope, run: Run, request: RunRequest) -> Report:
        from nightfold.consolidator.consolidate import plan_run
        from nightfold.consolidator.plan import Plan

        backends = self._backends
        plan = Plan(scope, run.run_id, request.now or run.at, run.at)
        records = backends.store.scan(scope, vectors=True)
        plan_run(plan, records, backends.settings, lambda: (backends.encoder(), backends.worker_dependencies().judge))
        report = plan.report()
        for change in report.changes:
            if change.action == Action.COMPOSED:
                change.text = plan.rows[change.memory_id].text
        return report

    def _run(self, tenant: str, run_id: str) -> Run:
        if run := self._backends.tables.runs.get(digest(tenant, run_id)):
            return run
        raise NotFoundError(f"There is no run {run_id!r}. `nightfold runs` lists them; a dry run is not kept.")

    def _read(self, run: Run) -> Report:
        parts = self._backends.tables.run_parts.find(owner=digest(run.tenant, run.run_id))
        if run.scopes != 1:
            return summed(run, (part.report for part in parts))
        # Only the part names its user, since an erasure takes the name out of that.
        part = next(iter(parts), None)
        report = summed(run, [part.report] if part else [])
        report.user_id = (part.user_id or None) if part else None
        return report

    def _with_texts(self, tenant: str, report: Report) -> Report:
        by_user: defaultdict[str, list[Change]] = defaultdict(list)
        for change in report.changes:
            by_user[change.user_id].append(change)
        for user_id, changes in by_user.items():
            ids = {i for change in changes for i in (change.memory_id, change.target_id) if i}
            texts = {row.id: row.text for row in self._backends.store.get(Scope(tenant, user_id), ids).values()}
            for change in changes:
                change.text, change.target_text = (
                    change.text or texts.get(change.memory_id),
                    texts.get(change.target_id or ""),
                )
        return report


def summed(run: Run, parts: Iterable[Report], dry_run: bool = False) -> Report:
    total = Report(run_id=run.run_id, at=run.at, now=run.now, dry_run=dry_run, rebuild=run.rebuild)
    for part in parts:
        for name in ("scopes", "turns", *COUNTS):
            setattr(total, name, getattr(total, name) + getattr(part, name))
        total.changes += part.changes[: MOST_CHANGES - len(total.changes)]
        total.undone |= part.undone
    total.pending = max(run.scopes - total.scopes, 0)
    return total
