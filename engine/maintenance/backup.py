"""Writes everything that the store holds to one file, while workers and searches go on."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from nightfold.engine.backends import Backends
from nightfold.engine.local import Engine
from nightfold.engine.maintenance import archive, lease
from nightfold.engine.pipeline import Progress
from nightfold.schemas.base import Output, utc_now
from nightfold.schemas.errors import IncompatibleError, InvalidInputError, NotFoundError, SetupError, UnavailableError
from nightfold.storage import feed
from nightfold.storage.header import FORMAT
from nightfold.storage.ledger_tables import Header, ScopeState
from nightfold.storage.paging import batched
from nightfold.storage.store import Record, Store

# How often a user who is being written to is read again, for what came in meanwhile.
_CATCH_UPS = 3


class BackupSummary(Output):
    path: Path
    users: int = 0
    memories: int = 0
    attachments: int = 0
    pending: int | None = None
    """Records that were still in the log, and so are not in the backup. None if the log was out of reach."""


def backup(engine: Engine, path: Path, *, overwrite: bool = False, progress: Progress | None = None) -> BackupSummary:
    """Holds all that was stored when it began, whichever model this process is set to. Progress counts users."""
    backends = engine.backends
    _check(backends, path, overwrite)
    tables, summary = backends.tables, BackupSummary(path=path)
    header = tables.header.get("header")
    if header and header.format > FORMAT:
        raise IncompatibleError("The store was written by a newer Nightfold. Upgrade this one to back it up.")
    with suppress(UnavailableError, SetupError):
        summary.pending = backends.log.backlog().pending
    store, total = backends.base_store.edition(_edition(header)), tables.scopes.count()
    # Before the rows, so that a restored store never counts a record as applied whose rows it lacks.
    checkpoints = list(store.ledger.find(tables.checkpoints.name))
    with archive.writing(path, archive.Head(created_at=utc_now(), header=header)) as out:
        for done, section in enumerate(_sections(backends), 1):
            _write_user(backends, store, section, out, summary)
            if progress:
                progress(done, max(done, total))
        # Last, so that it holds the tombstone of whatever was removed after its rows had been written here.
        for document in checkpoints:
            out.document(tables.checkpoints.name, document)
        own = tables.header, tables.scopes, tables.checkpoints, tables.incidents, tables.outboxes
        apart = {*(table.name for table in own), lease.TABLE, feed.TABLE}
        for table in store.ledger.table_names():
            if table not in apart:
                for document in store.ledger.find(table):
                    out.document(table, document)
        if _edition(tables.header.get("header")) != _edition(header):
            raise UnavailableError("A reindex replaced the rows during the backup. Run it again.")
    return summary


def _check(backends: Backends, path: Path, overwrite: bool) -> None:
    if path.is_dir():
        raise InvalidInputError(f"{path} is a folder. Name a file, such as {path / 'backup.jsonl.gz'}.")
    if path.exists() and not (overwrite and path.is_file()):
        raise InvalidInputError(f"{path} exists. Name another file, or ask to overwrite it.")
    # A mistyped folder or prefix must not pass for a good backup.
    if (
        not backends.base_store.ledger.count(backends.tables.scopes.name)
        and not backends.base_store.ledger.table_names()
    ):
        raise NotFoundError(f"There is nothing to back up in {backends.base_store.describe()}. Check the settings.")


def _edition(header: Header | None) -> int:
    return header.edition if header else 1


def _sections(backends: Backends) -> Iterator[archive.Section]:
    for states in batched(backends.tables.scopes.find()):
        erasures = backends.tables.erasures.get_many([state.key for state in states])
        for state in states:
            erasure = erasures.get(state.key)
            yield archive.Section(state=state, erased_by=erasure.command_ids if erasure else [])


def _write_user(
    backends: Backends, store: Store, section: archive.Section, out: archive.Writer, summary: BackupSummary
) -> None:
    """The state was read before the rows, so its watermark never claims a record whose rows are missing."""
    scope, ids = section.state.scope, set()
    out.section(section)
    if section.state.hashed:
        return
    for record in _records(backends, store, section.state):
        out.record(record)
        ids.add(record.memory.id)
    for digest in backends.blobs.digests(scope):
        with suppress(NotFoundError):  # Forgotten since it was listed.
            out.blob(digest, backends.blobs.get(scope, digest))
            summary.attachments += 1
    summary.users += bool(ids)
    summary.memories += len(ids)


def _records(backends: Backends, store: Store, state: ScopeState) -> Iterator[Record]:
    """A row may come twice, and the later one counts: a merge is then caught on both of its sides."""
    after, version = 0, state.version
    for _ in range(1 + _CATCH_UPS):
        yield from store.scan(state.scope, after_version=after, vectors=True)
        after, version = version, backends.tables.state(state.scope).version
        if after == version:
            return
