"""The long-running processes."""

import logging
import signal
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from nightfold.cli.session import Session, command
from nightfold.cli.tree import RUN, app
from nightfold.schemas.errors import NightfoldError

logger = logging.getLogger(__name__)

MetricsPort = Annotated[int | None, typer.Option(help="Serve /metrics, /healthz and /readyz on this port.")]
_RETRY_SECONDS = 60.0


def _log_as_daemon(session: Session) -> None:
    from nightfold.cli.logs import configure_logging

    configure_logging(session.settings.log_level, session.settings.log_format)


def _on_termination(stop: Callable[[], None]) -> None:
    for number in signal.SIGTERM, signal.SIGINT:
        # The interrupted thread may hold a lock that stopping needs.
        signal.signal(number, lambda *_: threading.Thread(target=stop, daemon=True).start())


@command(app, "serve", panel=RUN, example="serve --port 8420", without="url json")
def serve(
    session: Session,
    host: Annotated[str | None, typer.Option(help="Beyond loopback it needs an API key.")] = None,
    port: Annotated[int | None, typer.Option(help="8420 unless set.")] = None,
) -> None:
    """Serve the HTTP API and the web console."""
    from nightfold.http import server

    session.override(host=host, port=port)
    _log_as_daemon(session)

    def announce(link: str) -> None:
        url, _, key = link.partition("/#key=")
        # Anything but a terminal is a log, which is kept, shipped and read by others.
        private = key and not sys.stderr.isatty()
        fields = {"url": url, "key_file": session.engine.folder / "serve.key"} if private else {"url": link}
        logger.info("Serving the API and the console", extra=fields)

    server.serve(session.engine, announce)


@command(app, "worker", panel=RUN, example="worker --metrics-port 9420", without="url tenant json")
def worker(session: Session, metrics_port: MetricsPort = None) -> None:
    """Apply the log to the store. Run up to one for each partition."""
    from nightfold.consumers.worker import Worker
    from nightfold.engine.monitoring import serve_probes

    session.override(metrics_port=metrics_port)
    _log_as_daemon(session)
    engine, started = session.engine, threading.Event()
    loop = Worker(engine.toolkit())
    _on_termination(loop.stop)
    serve_probes(engine, lambda: started.is_set() and not loop.trouble and not loop.halted)
    # What is wrong at the start is mostly a setting, so it fails at once. Later outages are waited out.
    engine.editions.for_reading()
    engine.log.committed()
    # Before joining the group, which would otherwise wait for the model's download.
    engine.encoder()
    started.set()
    logger.info("Worker started", extra={"log": engine.log.describe(), "store": engine.base_store.describe()})
    loop.run()
    logger.info("Worker stopped")


@command(
    app,
    "consolidator",
    panel=RUN,
    example='consolidator --cron "0 3 * * *" --timezone Europe/Berlin',
    without="url tenant json",
)
def consolidator(
    session: Session,
    cron: Annotated[str | None, typer.Option(help="Five crontab fields. 03:00 each night unless set.")] = None,
    timezone: Annotated[str | None, typer.Option(help="The schedule's zone. UTC unless set.")] = None,
    metrics_port: MetricsPort = None,
) -> None:
    """Consolidate every tenant on a schedule."""
    from nightfold.cli.output import run_counts
    from nightfold.consolidator.schedule import cron_trigger, run_on_schedule
    from nightfold.engine.monitoring import serve_probes

    session.override(consolidate_cron=cron, consolidate_timezone=timezone, metrics_port=metrics_port)
    _log_as_daemon(session)
    settings, engine, stop, failing = session.settings, session.engine, threading.Event(), threading.Event()
    trigger = cron_trigger(settings.consolidate_cron, settings.consolidate_timezone)
    _on_termination(stop.set)
    serve_probes(engine, lambda: not failing.is_set())
    engine.editions.for_reading()
    engine.log.committed()

    def leave_if_stopping(done: int, total: int) -> None:
        if stop.is_set() and done < total:
            raise NightfoldError("The consolidator is stopping. The workers finish the run from the log.")

    def consolidate(run_id: str) -> None:
        while not stop.is_set():
            try:
                for report in engine.consolidation.consolidate_all(run_id, leave_if_stopping):
                    logger.info(
                        "Consolidated", extra={"run": run_id, "users": report.scopes, "did": run_counts(report)}
                    )
                return failing.clear()
            except NightfoldError as error:
                logger.error("A run is not finished", extra={"run": run_id, "reason": str(error)})
                failing.set()
                stop.wait(_RETRY_SECONDS)
        return None

    logger.info(
        "Consolidator started", extra={"cron": settings.consolidate_cron, "zone": settings.consolidate_timezone}
    )
    run_on_schedule(trigger, consolidate, stop)


@command(app, "mcp", panel=RUN, example="mcp --data ~/memory --user emma", without="json")
def mcp(
    session: Session,
    user: Annotated[str, typer.Option("--user", "-u", help="Whose memories.", envvar="NIGHTFOLD_USER")] = "default",
    project: Annotated[
        str | None,
        typer.Option("--project", "-p", help="Keep to this project, or with auto to this repository."),
    ] = None,
    http: Annotated[
        bool, typer.Option("--http", help="Streamable HTTP in place of standard input and output.")
    ] = False,
    host: Annotated[str, typer.Option(help="A loopback address, with --http.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="With --http.")] = 8421,
) -> None:
    """Offer memory as tools over the Model Context Protocol."""
    from nightfold.integrations.mcp import serve
    from nightfold.integrations.projects import project_named

    session.hosted = True
    project = project and project_named(project, Path.cwd(), session.settings.data)
    serve(session.memory, user, project=project, http=http, host=host, port=port)
