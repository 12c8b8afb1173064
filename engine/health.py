"""Whether the pipeline moves, and what it has set aside."""

from itertools import islice

from nightfold.engine import incidents
from nightfold.engine.backends import Backends
from nightfold.engine.pipeline import Pipeline
from nightfold.engine.runs import Runs
from nightfold.schemas.base import Scope, digest, utc_now
from nightfold.schemas.errors import NightfoldError, NotFoundError
from nightfold.schemas.receipts import Receipt
from nightfold.schemas.reports import OWN_FAULT, DeadLetter, PipelineStatus
from nightfold.storage.log import Outgoing
from nightfold.storage.shelves import Extraction, Shelf

_LETTERS_LOOKED_AT = 20
_WITHHELD = "not shown to an API key"


def pipeline_status(backends: Backends, pipeline: Pipeline, runs: Runs) -> PipelineStatus:
    status = PipelineStatus(healthy=False, log=backends.log.describe(), store=backends.base_store.describe())
    for examine in _examine_log, _examine_store, _examine_past:
        try:
            examine(status, backends, runs)
        except NightfoldError as error:
            status.problems.append(str(error))
    if trouble := pipeline.inline.trouble:
        status.problems.append(str(trouble))
    status.problems = list(dict.fromkeys(status.problems))
    status.healthy = not status.problems
    return status


def _examine_log(status: PipelineStatus, backends: Backends, runs: Runs) -> None:
    backlog = backends.log.backlog()
    status.lag, status.workers = backlog.pending, backlog.workers
    age = max((utc_now() - backlog.oldest_at).total_seconds(), 0) if backlog.oldest_at else 0
    status.oldest_pending_seconds = round(age, 3)
    if backlog.pending and backlog.workers == 0:
        status.problems.append(f"{backlog.pending:,} records are pending and no worker runs. Start `nightfold worker`.")
    elif age > backends.settings.stuck_after:
        remedy = "Read the workers' logs." if backlog.workers else "Run `nightfold worker` on this folder."
        status.problems.append(f"The oldest pending record has waited {age:,.0f} s. {remedy}")


def _examine_store(status: PipelineStatus, backends: Backends, runs: Runs) -> None:
    shelves = backends.shelves
    header = shelves.header.get("header")
    status.embedding_model = header.embedding_model if header else None
    status.dead_letters = shelves.dead_letters.count()
    status.pending_extractions = shelves.extractions.count()
    status.failed_extractions = shelves.failed_extractions.count()
    status.last_consolidation = runs.last_finished()
    for letter in shelves.dead_letters.find(descending=True, limit=_LETTERS_LOOKED_AT):
        if letter.reason.startswith(OWN_FAULT):
            status.problems.append(f"A dead letter is no fault of its sender's: {letter.reason}")
            break
    for failure in shelves.failed_extractions.find(descending=True, limit=1):
        status.problems.append(
            f"The LLM failed on {status.failed_extractions:,} turns, lastly with: {failure.error} "
            "`nightfold rebuild --failed` tries them again."
        )
    for waiting in shelves.extractions.find(limit=1):
        if (age := (utc_now() - waiting.at).total_seconds()) > backends.settings.stuck_after:
            status.problems.append(
                f"A turn has waited {age:,.0f} s for the LLM. Check NIGHTFOLD_LLM_URL on the workers."
            )
    backends.editions.for_reading()


def _examine_past(status: PipelineStatus, backends: Backends, runs: Runs) -> None:
    reachable = status.lag is not None
    status.incidents = incidents.current(backends) if reachable else incidents.recorded(backends)
    status.problems += incidents.worded(status.incidents)


def seen_by_tenant(status: PipelineStatus, backends: Backends, tenant: str) -> PipelineStatus:
    """All share the lag. Addresses are the operator's, and so are problems, which may quote another tenant."""

    def own(total: int, shelf: Shelf[DeadLetter] | Shelf[Extraction]) -> int:
        return total and sum(item.tenant == tenant for item in shelf.find())

    shelves = backends.shelves
    update = {
        "log": _WITHHELD,
        "store": _WITHHELD,
        "problems": []
        if status.healthy
        else ["Something needs attention. `nightfold status` on the server says what."],
        "dead_letters": own(status.dead_letters, shelves.dead_letters),
        "pending_extractions": own(status.pending_extractions, shelves.extractions),
        "failed_extractions": own(status.failed_extractions, shelves.failed_extractions),
    }
    return status.model_copy(update=update)


def dead_letters(backends: Backends, tenant: str | None, limit: int) -> list[DeadLetter]:
    letters = backends.shelves.dead_letters.find(descending=True)
    return list(islice((letter for letter in letters if tenant in (None, letter.tenant)), limit))


def discard(backends: Backends, tenant: str | None, letter_id: str) -> None:
    backends.shelves.dead_letters.remove([_letter(backends, tenant, letter_id)])


def _letter(backends: Backends, tenant: str | None, letter_id: str) -> DeadLetter:
    letter = backends.shelves.dead_letters.get(letter_id)
    if letter is None or tenant not in (None, letter.tenant):
        raise NotFoundError(f"There is no dead letter {letter_id!r}. `nightfold dead-letters list` shows them.")
    return letter


def retry(backends: Backends, pipeline: Pipeline, tenant: str | None, letter_id: str) -> Receipt:
    """Publish it again as it is. If it still fails, it becomes a new dead letter."""
    letter = _letter(backends, tenant, letter_id)
    scope = Scope(letter.tenant or "", letter.user_id or letter.id)
    record = Outgoing(scope.user_id, letter.payload.encode(), letter.headers)
    receipt = pipeline.publisher.append([record], [(scope, letter.event_id or letter.id)])
    # An event without an id is named after its place in the log.
    receipt.tickets[0].event_id = letter.event_id or digest(str(receipt.tickets[0].position))
    backends.shelves.dead_letters.remove([letter])
    # A record that names no user has no scope in which its outcome could be read.
    return receipt if letter.user_id else Receipt()
