"""The pipeline's status, for people and for Prometheus."""

from math import nan

from nightfold.engine.backends import Backends
from nightfold.engine.incidents import Incidents, describe_incidents
from nightfold.engine.inline_worker import InlineWorker
from nightfold.engine.runs import Runs
from nightfold.schemas.base import utc_now
from nightfold.schemas.errors import NightfoldError
from nightfold.schemas.reports import OWN_FAULT, DeadLetter, PipelineStatus
from nightfold.storage.ledger_tables import Extraction, LedgerTable

_LETTERS_LOOKED_AT = 20
_WITHHELD = "not shown to an API key"


class Health:
    def __init__(self, backends: Backends, worker: InlineWorker, runs: Runs, incidents: Incidents) -> None:
        self._backends, self._worker, self._runs, self._incidents = backends, worker, runs, incidents

    def status(self) -> PipelineStatus:
        backends = self._backends
        status = PipelineStatus(healthy=False, log=backends.log.describe(), store=backends.base_store.describe())
        for examine in self._examine_log, self._examine_store, self._examine_incidents:
            try:
                examine(status)
            except NightfoldError as error:
                status.problems.append(str(error))
        if trouble := self._worker.trouble:
            status.problems.append(str(trouble))
        status.problems = list(dict.fromkeys(status.problems))
        status.healthy = not status.problems
        return status

    def tenant_status(self, tenant: str, *, operator: bool) -> PipelineStatus:
        """All share the lag. Only the operator sees addresses and problems, which may quote another tenant."""

        def own(total: int, table: LedgerTable[DeadLetter] | LedgerTable[Extraction]) -> int:
            return total and sum(item.tenant == tenant for item in table.find())

        status, tables = self.status(), self._backends.tables
        status.last_consolidation = status.last_consolidation and self._runs.last_finished(tenant)
        if not operator:
            status.log = status.store = _WITHHELD
            if status.problems:
                status.problems = ["Something needs attention. `nightfold status` on the server says what."]
            status.dead_letters = own(status.dead_letters, tables.dead_letters)
            status.pending_extractions = own(status.pending_extractions, tables.extractions)
            status.failed_extractions = own(status.failed_extractions, tables.failed_extractions)
        return status

    def metrics(self) -> bytes:
        """In Prometheus's text format."""
        from prometheus_client import generate_latest

        from nightfold.schemas import metrics

        status = self.status()
        metrics.HEALTHY.set(status.healthy)
        metrics.LAG.set(nan if status.lag is None else status.lag)
        metrics.OLDEST_PENDING.set(nan if status.oldest_pending_seconds is None else status.oldest_pending_seconds)
        metrics.INCIDENTS.set(len(status.incidents))
        metrics.DEAD_LETTERS.set(status.dead_letters)
        metrics.FAILED_EXTRACTIONS.set(status.failed_extractions)
        if status.last_consolidation:
            metrics.LAST_CONSOLIDATION.set(status.last_consolidation.timestamp())
        return generate_latest(metrics.REGISTRY)

    def _examine_log(self, status: PipelineStatus) -> None:
        backlog = self._backends.log.backlog()
        status.lag, status.workers = backlog.pending, backlog.workers
        age = max((utc_now() - backlog.oldest_at).total_seconds(), 0) if backlog.oldest_at else 0
        status.oldest_pending_seconds = round(age, 3)
        if backlog.pending and backlog.workers == 0:
            status.problems.append(
                f"{backlog.pending:,} records are pending and no worker runs. Start `nightfold worker`."
            )
        elif age > self._backends.settings.stuck_after:
            remedy = "Read the workers' logs." if backlog.workers else "Run `nightfold worker` on this folder."
            status.problems.append(f"The oldest pending record has waited {age:,.0f} s. {remedy}")

    def _examine_store(self, status: PipelineStatus) -> None:
        tables = self._backends.tables
        header = tables.header.get("header")
        status.embedding_model = header.embedding_model if header else None
        status.dead_letters = tables.dead_letters.count()
        status.pending_extractions = tables.extractions.count()
        status.failed_extractions = tables.failed_extractions.count()
        status.last_consolidation = self._runs.last_finished()
        for letter in tables.dead_letters.find(descending=True, limit=_LETTERS_LOOKED_AT):
            if letter.reason.startswith(OWN_FAULT):
                status.problems.append(f"A dead letter is no fault of its sender's: {letter.reason}")
                break
        for failure in tables.failed_extractions.find(descending=True, limit=1):
            status.problems.append(
                f"The LLM failed on {status.failed_extractions:,} turns, lastly with: {failure.error} "
                "`nightfold rebuild --failed` tries them again."
            )
        for waiting in tables.extractions.find(limit=1):
            if (age := (utc_now() - waiting.at).total_seconds()) > self._backends.settings.stuck_after:
                status.problems.append(
                    f"A turn has waited {age:,.0f} s for the LLM. Check NIGHTFOLD_LLM_URL on the workers."
                )
        self._backends.editions.for_reading()

    def _examine_incidents(self, status: PipelineStatus) -> None:
        reachable = status.lag is not None
        status.incidents = self._incidents.current() if reachable else self._incidents.recorded()
        status.problems += describe_incidents(status.incidents)
