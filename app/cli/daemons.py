"""The long-running processes."""

import logging
import signal
import sys
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nightfold.cli.groups import RUN, app
from nightfold.cli.session import Session, command

if TYPE_CHECKING:
    from nightfold.engine.daemons import ConsolidatorDaemon, WorkerDaemon

logger = logging.getLogger(__name__)

MetricsPort = Annotated[int | None, typer.Option(help="Serve /metrics, /healthz and /readyz on this port.")]


def _log_as_daemon(session: Session) -> None:
    from nightfold.cli.logs import configure_logging

    configure_logging(session.settings.log_level, session.settings.log_format)


def _run(session: Session, kind: "type[WorkerDaemon | ConsolidatorDaemon]") -> None:
    from nightfold.http.probe_server import serve_probes

    _log_as_daemon(session)
    daemon = kind(session.engine())
    for number in signal.SIGTERM, signal.SIGINT:
        # The interrupted thread may hold a lock that stopping needs.
        signal.signal(number, lambda *_: threading.Thread(target=daemon.stop, daemon=True).start())
    serve_probes(session.engine(), daemon.is_ready)
    daemon.run()


@command(app, "serve", panel=RUN, example="serve --port 8420", without="url json", makes_store=True)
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
        fields = {"url": url, "key_file": session.engine().folder / "serve.key"} if private else {"url": link}
        logger.info("Serving the API and the console", extra=fields)

    server.serve(session.engine(), announce)


@command(app, "worker", panel=RUN, example="worker --metrics-port 9420", without="url tenant json", makes_store=True)
def worker(session: Session, metrics_port: MetricsPort = None) -> None:
    """Apply the log to the store. Run up to one for each partition."""
    from nightfold.engine.daemons import WorkerDaemon

    session.override(metrics_port=metrics_port)
    _run(session, WorkerDaemon)


@command(
    app,
    "consolidator",
    panel=RUN,
    example='consolidator --cron "0 3 * * *" --timezone Europe/Berlin',
    without="url tenant json",
    makes_store=True,
)
def consolidator(
    session: Session,
    cron: Annotated[str | None, typer.Option(help="Five crontab fields. 03:00 each night unless set.")] = None,
    timezone: Annotated[str | None, typer.Option(help="The schedule's zone. UTC unless set.")] = None,
    metrics_port: MetricsPort = None,
) -> None:
    """Consolidate every tenant on a schedule."""
    from nightfold.engine.daemons import ConsolidatorDaemon

    session.override(consolidate_cron=cron, consolidate_timezone=timezone, metrics_port=metrics_port)
    _run(session, ConsolidatorDaemon)


@command(app, "mcp", panel=RUN, example="mcp --data ~/memory --user emma", without="json", makes_store=True)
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
    serve(session.client(), user, project=project, http=http, host=host, port=port)
