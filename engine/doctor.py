"""Checks a set-up by using each part of it once, and says what to change or to ask for."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Literal

from pydantic import Field

from nightfold.engine.backends import Backends
from nightfold.engine.incidents import Incidents, describe_incidents
from nightfold.schemas.base import Output, Scope, utc_now
from nightfold.schemas.errors import NightfoldError, SetupError
from nightfold.schemas.reports import PipelineStatus
from nightfold.schemas.settings.combined import Settings
from nightfold.storage.folders import check_writable, holds_store, make_folder
from nightfold.storage.sqlite.database import check_integrity
from nightfold.storage.store import Document

_LITTLE_ROOM = 2**30
_SAMPLE = "I live in Lisbon."


class Finding(Output):
    subject: str
    status: Literal["ok", "warning", "failed", "note"]
    message: str
    commands: list[str] = Field(default_factory=list)
    """Shell commands for whoever runs the servers."""


def examine(settings: Settings) -> list[Finding]:
    """Like any first use, this downloads the model, and creates topics and collections where it may."""
    if _is_new(settings):
        return _before_first_use(settings)
    with closing(Backends(settings)) as backends:
        findings = [
            finding
            for subject, check in _checks(settings).items()
            for finding in _attempt(subject, partial(check, backends))
        ]
        if not any(finding.status == "failed" and finding.subject in ("log", "store") for finding in findings):
            findings += _attempt("incidents", partial(_incidents, backends))
    return findings + list(_kafka_needs(settings) if settings.kafka_servers else ())


def examine_service(ask_status: Callable[[], PipelineStatus]) -> list[Finding]:
    """Checks a remote service by its status."""

    def check() -> Iterator[Finding]:
        problems = ask_status().problems
        yield _ok("service", "It answers. Run `nightfold doctor` with its settings to check its back ends.")
        yield from (_warning("service", problem) for problem in problems)

    return _attempt("service", check)


def _is_new(settings: Settings) -> bool:
    """Whether a store could be made in the folder, and has not been."""
    if settings.kafka_servers or settings.weaviate_url:
        return False
    folder = settings.data.expanduser()
    try:
        check_writable(folder)
        return not holds_store(folder)
    except (SetupError, OSError):
        return False  # The checks name the fault.


def _before_first_use(settings: Settings) -> list[Finding]:
    """Checks in a scratch folder, so that a mistyped path gets no store that a later `erase` would trust."""
    missing = f"There is no store in {settings.data}. If you expected one, check --data; `add` and `ingest` make one."
    findings = [_warning("folder", missing)]
    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(Backends(settings.model_copy(update={"data": Path(scratch)}))) as backends,
    ):
        findings += _attempt("model", partial(_model, backends))
        findings += _attempt("attachments", partial(_attachments, backends))
    return findings


def _checks(settings: Settings) -> dict[str, Callable[[Backends], Iterator[Finding]]]:
    folder = {} if settings.kafka_servers and settings.weaviate_url else {"folder": _folder}
    log = _kafka if settings.kafka_servers else _file_log
    return folder | {"model": _model, "log": log, "store": _store, "attachments": _attachments}


def _attempt(subject: str, check: Callable[[], Iterator[Finding]]) -> list[Finding]:
    findings: list[Finding] = []
    try:
        findings.extend(check())
    except NightfoldError as error:
        findings.append(Finding(subject=subject, status="failed", message=str(error)))
    return findings


def _ok(subject: str, message: str) -> Finding:
    return Finding(subject=subject, status="ok", message=message)


def _warning(subject: str, message: str) -> Finding:
    return Finding(subject=subject, status="warning", message=message)


def _folder(backends: Backends) -> Iterator[Finding]:
    try:
        make_folder(backends.folder)
        with tempfile.TemporaryFile(dir=backends.folder, buffering=0) as probe:
            probe.write(b"nightfold")
    except OSError as error:
        raise SetupError(
            f"Cannot write to {backends.folder}: {error.strerror}. Choose another with --data or NIGHTFOLD_DATA."
        ) from error
    free = shutil.disk_usage(backends.folder).free
    if free < _LITTLE_ROOM:
        yield _warning("folder", f"{backends.folder} has only {free / 2**20:,.0f} MiB free. A full disk stops writes.")
    else:
        yield _ok("folder", f"{backends.folder} is writable, with {free / 2**30:,.0f} GiB free.")


def _model(backends: Backends) -> Iterator[Finding]:
    deps, encoder = backends.worker_dependencies(), backends.encoder()
    claim = deps.reader.describe(_SAMPLE, utc_now())
    deps.judge.chances([(_SAMPLE, _SAMPLE)])
    yield _ok("model", f"{encoder.name} gives {len(encoder.query(_SAMPLE))} dimensions, and finds a {claim.type}.")


def _file_log(backends: Backends) -> Iterator[Finding]:
    check_integrity(backends.folder / "log.db")
    yield _ok("log", f"{backends.log.describe()} has {backends.log.backlog().pending:,} records pending.")
    if backends.settings.weaviate_url:
        yield _warning("log", "Weaviate is shared but the log is this folder's: no other folder may write to it.")


def _kafka(backends: Backends) -> Iterator[Finding]:
    from nightfold.storage.kafka.access import topic_commands
    from nightfold.storage.kafka.log import KafkaLog

    log, settings = backends.log, backends.settings
    assert isinstance(log, KafkaLog)
    layout, backlog, stay = log.layout(), log.backlog(), log.retention()
    kept = "for ever" if stay is None else f"for up to {stay.total_seconds() / 86_400:.3g} days"
    yield _ok(
        "log",
        f"{log.describe()}: users on {layout.homes} of {len(layout.topic.leaders)} partitions, "
        f"replication factor {layout.topic.replicas}, records kept {kept}, {backlog.pending:,} pending.",
    )
    warnings = {
        "This client may not publish: it lacks Write on the topic.": "WRITE" not in layout.topic.rights,
        "This client cannot be a worker: it lacks Read on the topic.": "READ" not in layout.topic.rights,
        "No worker is running. Start `nightfold worker`.": not backlog.workers,
        "Erased users' events stay in Kafka for ever. Set retention.ms on the topic.": stay is None,
        "The topic's max.message.bytes is too small for the largest event. Raise it, or lower "
        "NIGHTFOLD_MAX_EVENT_BYTES.": layout.max_record_bytes <= settings.max_event_bytes,
        "Kafka is shared but the store is this folder's: all workers must use it.": not settings.weaviate_url,
    }
    yield from (_warning("log", message) for message, applies in warnings.items() if applies)
    try:
        for right in "WRITE", "READ":
            feed = log.feed.topic(right)
        yield _ok("changes", f"The change feed is the topic {feed.name}.")
    except SetupError as error:
        missing = f"All else works, but there is no change feed. {error}"
        yield Finding(subject="changes", status="warning", message=missing, commands=topic_commands(settings)[-1:])


def _store(backends: Backends) -> Iterator[Finding]:
    if not backends.settings.weaviate_url:
        check_integrity(backends.folder / "store.db")
    store = backends.editions.for_writing()
    # Only a write shows a key without rights, a full disk or, while the store is empty, a wrong gRPC address.
    store.ledger.put("doctor", [Document("probe", "{}")])
    store.ledger.delete("doctor", ["probe"])
    yield _ok("store", f"{store.describe()} holds {backends.tables.scopes.count():,} users.")


def _incidents(backends: Backends) -> Iterator[Finding]:
    for problem in describe_incidents(Incidents(backends).current()):
        yield Finding(subject="incidents", status="failed", message=problem)


def _attachments(backends: Backends) -> Iterator[Finding]:
    settings = backends.settings
    backends.blobs.digests(Scope(settings.tenant, "doctor"))
    if settings.kafka_servers and not settings.blob_url:
        yield _warning(
            "attachments",
            f"They are kept in {backends.folder}. Unless every process shares that folder, set NIGHTFOLD_BLOB_URL.",
        )
    else:
        yield _ok("attachments", "Their store can be listed.")


def _kafka_needs(settings: Settings) -> Iterator[Finding]:
    from nightfold.storage.kafka.access import acl_commands, topic_commands

    topics, rights = topic_commands(settings), acl_commands(settings)
    yield Finding(subject="topics", status="note", message="Where Nightfold may not create them:", commands=topics)
    yield Finding(subject="rights", status="note", message="Where Kafka checks rights:", commands=rights)
