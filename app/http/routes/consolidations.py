"""Consolidation runs."""

from typing import Annotated

from fastapi import Body, Path, Query, Response

from nightfold.http.bodies import ReportPage
from nightfold.http.caller import Access, Caller, Cursor, PageSize
from nightfold.http.operations import Operations
from nightfold.http.paging import page_of
from nightfold.http.responses import model_response
from nightfold.schemas.base import Id
from nightfold.schemas.edits import RunRequest
from nightfold.schemas.errors import ForbiddenError, NotFoundError
from nightfold.schemas.keys import Rights
from nightfold.schemas.reports import Effects, Report

operation = Operations("Consolidations", "Merge, supersede, decay and prune: preview, run, undo.")
RunId = Annotated[Id, Path()]
# How far back the tenant's runs are searched for those of one user.
_RUNS_SEARCHED = 1000


def _may_see(caller: Access, run_id: str) -> bool:
    """A key that is bound to a user sees the runs that covered that user and nobody else."""
    return caller.only_user is None or caller.engine.runs.covers_only(caller.scope(caller.only_user), run_id)


def _visible(caller: Access, run_id: str) -> str:
    if not _may_see(caller, run_id):
        raise NotFoundError("There is no run with this id that covered only this key's user.")
    return run_id


@operation(
    "POST /v1/consolidations",
    Rights.ADMIN,
    unbound_key=True,
    status=202,
    response_model=Report,
    response_description="Started. Read the `Location` until `pending` is 0.",
    responses={200: {"model": Report, "description": "Finished, or only a preview."}},
)
def consolidate(
    caller: Caller,
    request: Annotated[RunRequest | None, Body(examples=[{"user_id": "emma", "dry_run": True}])] = None,
    wait: Annotated[bool, Query(description="Answer only when the run is applied.")] = False,
) -> Response:
    """Start a run for one user or the whole tenant. With `dry_run` nothing changes."""
    request = request or RunRequest()
    if request.user_id is not None:
        caller.scope(request.user_id)
    elif caller.only_user is not None:
        raise ForbiddenError("This API key is bound to one user: name that user in `user_id`.")
    # A run is shown to such a key only once it is applied, so there would be nothing to poll.
    report = caller.engine.runs.consolidate(caller.tenant, request, wait=wait or caller.only_user is not None)
    if report.pending:
        return model_response(report, 202, {"Location": f"/v1/consolidations/{report.run_id}"})
    return model_response(report)


@operation("GET /v1/consolidations", Rights.READ, waits=True, unbound_key=True)
def list_consolidations(caller: Caller, cursor: Cursor = None, limit: PageSize = 20) -> ReportPage:
    """Newest first, with counts and without the changes."""

    def newest(count: int) -> list[Report]:
        runs = caller.engine.runs.latest(caller.tenant, count if caller.only_user is None else _RUNS_SEARCHED)
        return [run for run in runs if _may_see(caller, run.run_id)]

    items, next_cursor = page_of(newest, lambda run: run.run_id, cursor, limit)
    return ReportPage(items=items, next_cursor=next_cursor)


@operation("GET /v1/consolidations/{run_id}", Rights.READ, unbound_key=True)
def get_consolidation(caller: Caller, run_id: RunId) -> Report:
    """A run, with what it changed and why."""
    return caller.engine.runs.get(caller.tenant, _visible(caller, run_id))


@operation("POST /v1/consolidations/{run_id}/undo", Rights.ADMIN, unbound_key=True)
def undo_consolidation(caller: Caller, run_id: RunId) -> Report:
    """Take back a run's merges, supersessions and prunes. That holds until new evidence arrives."""
    return caller.engine.runs.undo(caller.tenant, _visible(caller, run_id))


@operation("GET /v1/consolidations/{run_id}/undo/preview", Rights.ADMIN, unbound_key=True)
def preview_undo(caller: Caller, run_id: RunId) -> Effects:
    """What undoing the run would change. Nothing is changed."""
    return caller.engine.runs.preview_undo(caller.tenant, _visible(caller, run_id))
